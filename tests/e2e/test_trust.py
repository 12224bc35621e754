"""Text stays text, failures lose nothing, and instances do not share memory."""

import resource
import signal
import subprocess
from functools import partial

import numpy as np
import pytest
from onnx import TensorProto, helper
from support import DIGITS, INGOT, batch, build, case, execute, ingot, parse, random, saved, translate

BREAKOUTS = [
    '*/ "\n#error x\n/* \\',
    "??/\n#error y",
    "$(false) `false` ' \r #error z \u202e %s {} </script>",
    "\x7f é\0",
]


def awkward_model(text):
    model = parse(
        "g (float[n, 3] x, string[1] s) => (float[] y, bool[1] e) { y = Add(x, w)  e = Equal(s, t) }", w=random(3)
    )
    model.graph.initializer.append(helper.make_tensor("t", TensorProto.STRING, [1], [text.replace("\0", "").encode()]))
    graph = model.graph
    for port in [*graph.input, *graph.output, *graph.initializer]:
        port.name += text
    for node in graph.node:
        node.name = node.doc_string = node.op_type + text
        node.input[:], node.output[:] = ([name + text for name in names] for names in (node.input, node.output))
    model.producer_name = model.doc_string = graph.name = text
    model.metadata_props.add(key=text, value=text)
    graph.input[0].type.tensor_type.shape.dim[0].dim_param = text.replace("\0", "")
    return model


def test_text_from_a_model_stays_text(tmp_path):
    lines = ["#include <string_view>"]
    for number, text in enumerate(BREAKOUTS):
        plain = text.replace("\0", "")
        translate(awkward_model(text), tmp_path, "--name", f"net{number}", "--c-api", "--dim", f"{plain}=1..4")
        escaped = "".join(f"\\{byte:03o}" for byte in plain.encode())
        lines += [
            f'#include "net{number}.cpp"',
            f'static_assert(std::string_view(net{number}::metadata["doc_string"]) == "{escaped}");',
        ]
        execute("cc", "-std=c99", "-trigraphs", "-Wall", "-Werror", "-fsyntax-only", tmp_path / f"net{number}.h")
    (tmp_path / "all.cxx").write_text("\n".join(lines))
    flags = ingot("config", "--cflags").stdout.split()
    execute(
        "c++",
        "-std=c++17",
        "-DINGOT_SCALAR",
        "-trigraphs",
        "-Wall",
        "-Werror",
        "-fsyntax-only",
        *flags,
        tmp_path / "all.cxx",
    )


test_awkward_names_run = batch(
    {"names": case(awkward_model(BREAKOUTS[0]), inputs={"s" + BREAKOUTS[0]: np.array(BREAKOUTS[:1], object)})}
)


def large_model(seed):
    return parse("g (float[1, 600] x) => (float[1, 600] y) { y = MatMul(x, w) }", w=random(600, 600, seed=seed))


def limit_file_size(on_excess):
    signal.signal(signal.SIGXFSZ, on_excess)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


@pytest.mark.parametrize("on_excess", [signal.SIG_IGN, signal.SIG_DFL], ids=["full disk", "killed"])
def test_a_failed_compile_leaves_the_earlier_output_whole(tmp_path, on_excess):
    translate(large_model(0), tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with saved(large_model(1)) as (path, _):
        command = [INGOT, "compile", path, "-o", tmp_path]
        result = subprocess.run(command, capture_output=True, text=True, preexec_fn=partial(limit_file_size, on_excess))
    assert result.returncode != 0
    assert {path: path.read_bytes() for path in before} == before
    if on_excess == signal.SIG_IGN:
        assert "net.hpp.weights" in result.stderr and "too large" in result.stderr
        assert set(tmp_path.iterdir()) == set(before)


@pytest.mark.parametrize("store", [np.asfortranarray, lambda x: x.astype(">f4"), lambda x: x.astype(np.float64)])
def test_npy_files_in_other_forms(tmp_path, store):
    np.save(tmp_path / "input_0.npy", store(random(2, 3)))
    with saved("g (float[2, 3] x) => (float[2, 3] y) { y = Neg(x) }") as (path, _):
        ingot("run", path, "--data", tmp_path, "-o", tmp_path, "--evaluate")
    np.testing.assert_array_equal(np.load(tmp_path / "output_0.npy"), -random(2, 3))


THREADS = """
#include <array>
#include <thread>

#include "digits.hpp"

int main() {
  std::array<float, 64> image;
  image.fill(3);
  std::array<std::array<float, 10>, 4> scores{};
  std::array<std::thread, 4> threads;
  for (size_t i = 0; i < threads.size(); ++i) {
    threads[i] = std::thread([&, i] {
      digits::Model model;
      for (int run = 0; run < 50; ++run) {
        if (model.run(image, scores[i]) != ingot::Status::ok) abort();
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  return scores[0] == scores[3] && scores[0] != std::array<float, 10>{} ? 0 : 1;
}
"""


def test_instances_run_at_once_under_the_thread_sanitizer(tmp_path):
    translate(DIGITS / "digits.onnx", tmp_path)
    (tmp_path / "main.cpp").write_text(THREADS)
    execute(build(tmp_path, flags=("-O1", "-fsanitize=thread", "-pthread")))
