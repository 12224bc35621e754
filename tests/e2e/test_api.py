"""The generated C++ API and C ABI, as programs use them."""

import numpy as np
import onnx
import pytest
from support import ROOT, cflags, execute, parse, refusal, translate

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
XTENSOR = ["-isystem", ROOT / ".env" / "include"]
PROGRAMS = ROOT / "tests" / "e2e" / "programs"
AWKWARD_TEXT = 'a "quote", a */ comment end, ??/ and a line\nbreak: \u00e9'


def scaler():
    model = parse("g (float[2, 3] x, float gain) => (float[2, 3] y) { y = Mul(x, gain) }")
    onnx.helper.set_model_props(model, {"license": "MIT", "a */ note": AWKWARD_TEXT, "long": "x" * 70000})
    return model


def awkward_names():
    inputs = ["class", "0", "workspace", "a/b", "a.b", "errno", "\u00e9", "size_t", "run", "ingot", "detail"]
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node("Sum", inputs, ["*/ threads\n"])],
        "g",
        [onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1]) for name in inputs],
        [onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1]) for name in ("*/ threads\n", "class")],
    )
    return onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 21)])


def fan():
    """Too many tensors to compare each with each."""
    inputs, outputs = (", ".join(f"float[2] {letter}{i}" for i in range(9)) for letter in "xy")
    return f"g ({inputs}) => ({outputs}) {{ {' '.join(f'y{i} = Neg(x{i})' for i in range(9))} }}"


MODELS = {
    "scaler": (scaler, "--c-executor"),
    "names": (awkward_names,),
    "finder": (
        "g (float[n] x) => (float[n] twice, int64[1, ?] found) { twice = Add(x, x) found = NonZero(x) }",
        *("--dim", "n=1..8"),
    ),
    "counter": (
        "g (float[2] step, float[2] total) => (float[2] before, float[2] next) "
        "{ before = Identity(total) next = Add(total, step) }",
        *("--state", "next=total", "--const", "total=10,20"),
    ),
    "streams": (
        "g (float[2, n] x, float[2, n] sum) => (float[2, n] y, float[2, n] next) "
        "{ next = Add(x, sum) y = Identity(next) }",
        *("--dim", "n=1..3", "--state", "next=sum", "--const", "sum=10"),
    ),
    "mixer": (
        "g (float[4] x) => (float[4] y) { a = Softmax(x) b = Softmax(a) y = Softmax(b) }",
        *("--optimize", "size"),
    ),
    "fan": (fan,),
    "halves": ("g (float16[2] x, bool flip) => (float16[2] y) { n = Neg(x) y = Where(flip, n, x) }",),
    "source": (parse("g () => (int32[2] y) { y = Identity(w) }", w=np.int32([7, 8])),),
}


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    for name, (model, *options) in MODELS.items():
        translate(model, folder, "--name", name, "--c-api", *options)
    return folder


@pytest.mark.parametrize(
    ("compiler", "standard"), [("g++", "20"), pytest.param("clang++", "17", marks=pytest.mark.full)]
)
def test_from_cpp(generated, compiler, standard, tmp_path):
    flags = [
        f"-std=c++{standard}",
        "-fsanitize=address,undefined",
        "-fno-sanitize-recover=all",
        "-pthread",
        *XTENSOR,
        *STRICT,
    ]
    execute(
        compiler, *flags, "-I", generated, *cflags(), "-x", "c++", PROGRAMS / "api.cpp.in", "-o", tmp_path / "program"
    )
    assert execute(tmp_path / "program", encoding="utf-8").stdout == AWKWARD_TEXT


def test_from_c(generated, tmp_path):
    """With no C++ library, neither its headers nor its code."""
    (tmp_path / "models.cpp").write_text("".join(f'#include "{name}.cpp"\n' for name in MODELS))
    bare = ["-std=c++17", "-DINGOT_SCALAR", "-nostdinc++", "-fno-exceptions", "-fno-rtti", *STRICT]
    execute("c++", *bare, "-I", generated, *cflags(), "-c", tmp_path / "models.cpp", "-o", tmp_path / "models.o")
    sources = [tmp_path / "models.o", "-x", "c", PROGRAMS / "api.c.in"]
    execute("cc", "-std=c99", *STRICT, "-I", generated, *sources, "-lm", "-o", tmp_path / "program")
    assert execute(tmp_path / "program", encoding="utf-8").stdout == AWKWARD_TEXT


def errors_of(generated, source):
    command = [
        "c++",
        "-std=c++20",
        "-DINGOT_SCALAR",
        "-fsyntax-only",
        *XTENSOR,
        "-I",
        generated,
        *cflags(),
        "-x",
        "c++",
        "-",
    ]
    return [line for line in execute(*command, input=source, status=1).stderr.splitlines() if "error:" in line]


def misuse(declarations, header="array"):
    return f"""#include <{header}>
        #include "scaler.hpp"
        ingot::Status f(scaler::Model& model, float gain) {{ {declarations}; return model.run(x, gain, y); }}"""


@pytest.mark.parametrize(
    ("declarations", "message"),
    [
        ("std::array<float, 5> x; float y[6]", "wrong number of elements"),
        ("float x[6], y[2][4]", "wrong number of elements"),
        ("double x[6]; float y[6]", "wrong element type"),
        ("float x[6]; const std::array<float, 6> y{}", "must not be const"),
        ("struct {} x; float y[6]", "dense container"),
    ],
)
def test_misuse_gives_one_readable_error(generated, declarations, message):
    (error,) = errors_of(generated, misuse(declarations))
    assert "ingot:" in error and message in error


def test_xtensor_layouts_and_sizes_are_checked(generated):
    source = """#include <xtensor/containers/xfixed.hpp>
        #include <xtensor/containers/xtensor.hpp>
        #include <xtensor/views/xview.hpp>
        #include "scaler.hpp"
        void f(xt::xtensor<float, 2, xt::layout_type::column_major>& columns, xt::xtensor<float, 2>& rows,
               xt::xtensor_fixed<float, xt::xshape<2, 4>>& wide) {
          scaler::Inputs{columns, 1.0F};
          scaler::Inputs{xt::view(rows, xt::all(), xt::range(0, 3)), 1.0F};
          scaler::Outputs{wide};
        }"""
    errors = errors_of(generated, source)
    assert ["row-major" in error for error in errors] == [True, True, False]
    assert "wrong number of elements" in errors[2]


def test_another_release_says_to_regenerate(generated):
    header = (generated / "source.hpp").read_text().replace("INGOT_VERSION == ", "INGOT_VERSION == -")
    assert "generate it again" in errors_of(generated, header)[0]


def test_a_name_that_c_uses_is_refused():
    assert "exp_net" in refusal(scaler, "--name", "exp")
