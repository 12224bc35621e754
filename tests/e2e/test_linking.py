"""Generated code among other code: models of one name, files of other translations, and the system's names."""

import re
import shutil

import numpy as np
import onnx
import pytest
from support import cflags, execute, ingot, parse, random, translate

PLAIN = ["-std=c++17", "-DINGOT_SCALAR", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
RELU = "g (float[4] x) => (float[4] y) { y = Relu(x) }"
USERS = {
    "use.cpp": """#include "net.hpp"
        struct Effect { net::Model model; net::Inputs inputs; net::State state; };
        extern "C" float NAME() {
          static Effect effect;
          float x[2] = {1, 0}, y[2];
          const auto* volatile facts = &net::metadata;
          if (effect.model.run(x, y) != ingot::Status::ok) return -1;
          return y[0] + float((*facts)["number"][0] - '0') * 100;
        }""",
    "use.c": """#include "net.h"
        float NAME(void) {
          static _Alignas(64) unsigned char workspace[NET_WORKSPACE_BYTES + 1];
          float x[2] = {1, 0}, y[2];
          net_state state;
          net_reset(&state);
          if (net_run(workspace, &state, x, y) != INGOT_OK) return -1;
          return y[0] + (NET_METADATA_NUMBER[0] - '0') * 100;
        }""",
}
CALL_BOTH = """#include <stdio.h>
    float first(void), second(void);
    int main(void) { printf("%g %g", first(), second()); }"""
RELOAD = """#include <dlfcn.h>
    #include <stdio.h>
    static float call(const char* library, const char* name) {
      rename(library, "./effect.so");
      void* handle = dlopen("./effect.so", RTLD_NOW);
      float (*function)(void) = (float (*)(void))dlsym(handle, name);
      const float result = function != NULL ? function() : -1;
      dlclose(handle);
      rename("./effect.so", library);
      return result;
    }
    int main(void) { printf("%g ", call("first.so", "first")); printf("%g", call("second.so", "second")); }"""


def translate_numbered(number, folder, *options):
    """Its weights, its initial state and its metadata each give one digit of the users' results."""
    model = parse(
        """g (float[1, 2] x, float[1, 2] h) => (float[1, 2] y, float[1, 2] next) {
            p = MatMul(x, w)  y = Add(p, h)  next = Neg(h)
        }""",
        w=np.float32([[number, 0], [1, 1]]),
    )
    onnx.helper.set_model_props(model, {"number": str(number)})
    translate(model, folder, "--state", "next=h", "--const", f"h={10 * number}", *options)


@pytest.fixture(scope="module", params=["use.cpp", "use.c"])
def namesakes(request, tmp_path_factory):
    """Two models called net, each with its user, as objects and as shared libraries. -O0 leaves every symbol in."""
    root = tmp_path_factory.mktemp("namesakes")
    for name, number in (("first", 2), ("second", 3)):
        folder = root / name
        translate_numbered(number, folder, *["--c-api"] * (request.param == "use.c"))
        (folder / request.param).write_text(USERS[request.param].replace("NAME", name))
        execute("g++", *PLAIN, "-fPIC", *cflags(), "-c", *folder.glob("*.cpp"), cwd=folder)
        if request.param == "use.c":
            execute("gcc", "-fPIC", "-c", "use.c", cwd=folder)
        execute("g++", "-shared", *folder.glob("*.o"), "-o", root / f"{name}.so")
    (root / "both.c").write_text(CALL_BOTH)
    (root / "reload.c").write_text(RELOAD)
    return root


def test_namesakes_in_one_program(namesakes):
    command = ["gcc", "both.c", *sorted(namesakes.glob("*/*.o")), "-lm", "-o", "objects"]
    if (namesakes / "first" / "net.h").exists():
        assert "multiple definition of `net_run'" in execute(*command, cwd=namesakes, status=1).stderr
    else:
        execute(*command, cwd=namesakes)
        assert execute(namesakes / "objects").stdout == "222 333"


def test_namesakes_in_two_libraries(namesakes):
    execute("gcc", "both.c", namesakes / "first.so", namesakes / "second.so", "-o", "libraries", cwd=namesakes)
    assert execute(namesakes / "libraries").stdout == "222 333"


def test_a_library_is_reloaded(namesakes):
    execute("gcc", "reload.c", "-ldl", "-o", "reload", cwd=namesakes)
    assert execute(namesakes / "reload", cwd=namesakes).stdout == "222 333"


@pytest.mark.parametrize(
    ("compiler", "level", "options"),
    [
        ("g++", "-O0", ()),
        ("clang++", "-O1", ("--weights", "file")),
        pytest.param("g++", "-O2", ("--portable", "--weights", "source"), marks=pytest.mark.full),
    ],
)
def test_a_library_exports_only_the_api(compiler, level, options, tmp_path):
    model = parse(
        """g (float[n, 3, 8, 8] x) => (float[n, 8, 6, 6] y) { a = Conv(x, w)  b = Erf(a)  y = Softmax<axis = 1>(b) }""",
        w=random(8, 3, 3, 3),
    )
    translate(model, tmp_path, "--c-api", "--dim", "n=1..2", *options)
    library = tmp_path / "net.so"
    execute(
        compiler, "-std=c++17", level, "-shared", "-fPIC", *cflags(), *sorted(tmp_path.glob("*.cpp")), "-o", library
    )
    symbols = [
        line.split(maxsplit=2)[1:] for line in execute("nm", "-DC", "--defined-only", library).stdout.splitlines()
    ]
    assert ["T", "net_run"] in symbols
    assert [name for kind, name in symbols if kind == "u" or re.search(r"\b(ingot|net)::", name)] == []
    if level != "-O0":  # Without inlining, functions of xsimd and the C++ library remain.
        assert [name for _, name in symbols if not name.startswith("net_")] == []


SHARING = """#include "net.hpp"
    float NAME(net::Model& model, net::Weights& weights) {
      net::Model own;
      own.reset();
      own.reset(model.state());
      own.weights() = weights;
      float x[2] = {1, 0}, y[2];
      if (weights.load(nullptr, 0) == ingot::Status::ok) return -1;
      if (own.run(net::Inputs{x}, net::Outputs{y}) != ingot::Status::ok) return -1;
      return model.run(x, y) == ingot::Status::ok ? y[0] : -1;
    }"""
SHARER = """#include <stdio.h>
    #include "net.hpp"
    float first(net::Model&, net::Weights&), second(net::Model&, net::Weights&);
    int main() {
      static net::Model model;
      static net::WeightFile file;
      const size_t bytes = fread(file.bytes, 1, sizeof file, fopen("net.weights", "rb"));
      if (model.weights().load(file.bytes, bytes) != ingot::Status::ok) return 1;
      printf("%g ", first(model, model.weights()));
      printf("%g", second(model, model.weights()));
    }"""


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_files_with_other_flags_share_a_model_but_no_function(compiler, tmp_path):
    translate_numbered(2, tmp_path, "--weights", "file")
    (tmp_path / "use.cpp").write_text(SHARING)
    (tmp_path / "main.cpp").write_text(SHARER)
    functions = []
    for name, flags in {"first": [], "second": ["-ffast-math"]}.items():
        execute(compiler, *PLAIN, *flags, *cflags(), f"-DNAME={name}", "-c", "use.cpp", "-o", f"{name}.o", cwd=tmp_path)
        functions.append(set(re.findall(r" W (_ZN\w+)", execute("nm", tmp_path / f"{name}.o").stdout)))
    assert len(functions[0]) > 10
    assert functions[0] & functions[1] == set()
    execute(compiler, *PLAIN, *cflags(), "main.cpp", "first.o", "second.o", cwd=tmp_path)
    assert execute(tmp_path / "a.out", cwd=tmp_path).stdout == "22 -18"


@pytest.mark.parametrize("stale", ["net.hpp", "net.h", "net.cpp", "net_weights.cpp"])
def test_files_of_two_translations_do_not_build(stale, tmp_path):
    for number in (2, 3):
        translate_numbered(number, tmp_path / str(number), "--c-api", "--portable", "--weights", "source")
    folder = tmp_path / "3"
    shutil.copy(tmp_path / "2" / stale, folder)
    (folder / "main.cpp").write_text("int main() {}")
    sources = [folder / f"{stem}.cpp" for stem in ("net", "net_1_baseline", "net_weights", "main")]
    errors = execute("g++", *PLAIN, *cflags(), *sources, "-o", folder / "program", status=1).stderr
    assert re.search("different translations|undefined reference to `net_weights_", errors)


def test_a_portable_source_takes_its_layers_from_the_header_and_cannot_be_stale(tmp_path):
    for number in (2, 3):
        translate_numbered(number, tmp_path / str(number), "--portable")
    assert (tmp_path / "2/net_1_baseline.cpp").read_text() == (tmp_path / "3/net_1_baseline.cpp").read_text()


def test_a_caller_with_an_old_c_header_does_not_link(tmp_path):
    for bound in (2, 64):
        model = "g (float[n, 4] x) => (float[n, 4] y) { y = Relu(x) }"
        translate(model, tmp_path / str(bound), "--c-api", "--dim", f"n={bound}")
    (tmp_path / "main.c").write_text('#include "net.h"\nint main(void) { return net_run(0, 0, 0) == INGOT_OK; }')
    execute("g++", *PLAIN, *cflags(), "-c", "64/net.cpp", cwd=tmp_path)
    execute("gcc", "-I64", "main.c", "net.o", cwd=tmp_path)
    assert "undefined reference to `net_run" in execute("gcc", "-I2", "main.c", "net.o", cwd=tmp_path, status=1).stderr


def call_in(summary):
    return summary.split("Call with")[1].split("Build with")[0]


def test_file_names_that_clash_with_ours_or_the_systems(tmp_path):
    ours = "output input state size labels detail run metadata tensors reset generated content workspace_bytes"
    theirs = "features math stdint string limits time lerp wcslen gammaf32 pthread_create st_mtime"
    model = parse(
        "g (float[n] output, float[2] h) => (float[n] model, float[2] y0) { model = Relu(output) y0 = Neg(h) }"
    )
    options = ("--c-api", "--dim", "n=1..4", "--state", "y0=h", "--optimize", "size")
    source = "#include <cmath>\n#include <thread>\n#include <sys/stat.h>\n"
    for stem in f"{ours} {theirs}".split():
        onnx.save(model, tmp_path / f"{stem}.onnx")
        printed = ingot("compile", f"{stem}.onnx", *options, cwd=tmp_path).stdout
        name = printed.split()[0]
        assert (name == stem) == (stem in ours.split())
        source += f'#include "{name}.cpp"\n'
    # Firmware is shown the C call, whose statements follow its declarations.
    c_call = call_in(ingot("compile", "output.onnx", *options, cwd=tmp_path).stdout)
    declarations, _, statements = c_call.partition("output_reset")
    cpp_call = call_in(ingot("compile", "output.onnx", *options[1:], "-o", "cpp", cwd=tmp_path).stdout)
    for folder, text in (
        (tmp_path, source),
        (tmp_path, f"{declarations} int main() {{ output_reset{statements} return status; }}"),
        (tmp_path / "cpp", f"constexpr int n = 1;{cpp_call}"),
    ):
        execute("g++", *PLAIN, "-fsyntax-only", "-I", folder, *cflags(), "-xc++", "-", input=text)


def test_a_name_of_a_header_is_free_without_the_c_api(tmp_path):
    onnx.save(parse(RELU), tmp_path / "features.onnx")
    ingot("compile", "features.onnx", cwd=tmp_path)
    assert (tmp_path / "features.hpp").exists()
    refusal = ingot("compile", "features.onnx", "--name", "features", "--c-api", cwd=tmp_path, status=2)
    assert "features_net" in refusal.stderr


def test_no_name_of_the_c_library_is_left_to_a_model(tmp_path):
    """Asks the compiler, for some of the words in the headers that generated code and the thread pool include."""
    headers = "".join(f"#include <{name}>\n" for name in ("math.h", "stdlib.h", "string.h", "thread", "ostream"))
    words = sorted(set(re.findall(r"\b([a-z][a-z0-9]+) \(", execute("g++", "-E", "-xc++", "-", input=headers).stdout)))
    onnx.save(parse(RELU), tmp_path / "model.onnx")
    for word in words[::20]:
        (tmp_path / f"{word}.onnx").symlink_to("model.onnx")
        headers += f"namespace {ingot('compile', f'{word}.onnx', cwd=tmp_path).stdout.split()[0]} {{}}\n"
    assert headers.count("namespace") > 20
    execute("g++", "-std=c++17", "-fsyntax-only", "-xc++", "-", input=headers)


MACROS = """
    #define Status int
    #define Bool int
    #define None 0L
    #define Success 0
    #define Complex 0
    #define True 1
    #define False 0
    #define TileShape 1
    #define min(a, b) ((a) < (b) ? (a) : (b))
    #define max(a, b) ((a) > (b) ? (a) : (b))
    #define small char
    #define near
    #define far
    #define slots
    #define emit
    #define I (1.0iF)
    #define abs(x) ((x) > 0 ? (x) : -(x))
    #define round(x) ((long)((x) + 0.5))
"""


@pytest.mark.parametrize("macros_first", [True, False])
def test_macros_of_system_headers(macros_first, tmp_path):
    model = parse("g (float[n, 16, 2] x) => (float[n, 16, 2] y) { f = DFT(x)  y = MatMul(f, w) }", w=random(2, 2))
    translate(model, tmp_path, "--dim", "n=1..2")
    ours = '#include "ingot/thread_pool.hpp"\n#include "net.hpp"\n#include "ingot/custom.hpp"\n'
    use = """
        Status theirs = max(Success, None);
        ingot::StatusCode run(net::Model& model, const float* x, float* y) {
          INGOT_TRY(model.run(net::Sizes{1}, x, y));
          return ingot::StatusCode::ok;
        }"""
    source = (MACROS + ours if macros_first else ours + MACROS) + use
    execute(
        "g++", "-std=c++17", "-Wall", "-Werror", "-fsyntax-only", "-I", tmp_path, *cflags(), "-xc++", "-", input=source
    )
