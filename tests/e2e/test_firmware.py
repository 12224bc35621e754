"""Memory under --optimize size, and generated code on emulated processors."""

import json
import shutil
from functools import partial

import numpy as np
import pytest
from quantized_models import Qdq, network, random_chain
from support import (
    batch,
    build,
    case,
    cflags,
    execute,
    ingot,
    inspect,
    parse,
    random,
    reference,
    refusal,
    saved,
    shared_model,
    translate,
    verify,
)
from test_quantization import KERNELS, MICRO_KERNELS, SIZE
from test_trees import first, lists, regressor, rows

from tools import firmware

STRICT = "-O2 -Wall -Wextra -Werror"


def needs(*programs):
    missing = [program for program in programs if shutil.which(program) is None]
    return pytest.mark.skipif(bool(missing), reason=f"{', '.join(missing)} missing; ./dev firmware --all installs them")


arm = needs("arm-none-eabi-gcc", "qemu-system-arm")
riscv = needs("riscv64-unknown-elf-gcc", "qemu-system-riscv32")
aarch64 = needs("aarch64-linux-gnu-g++", "qemu-aarch64")


def float_layers():
    """One of each kind of float kernel."""
    return parse(
        """g (float[1, 3, 9, 9] x) => (float[5, 1, 1, 6] y, float[1, 5, 25] z) {
            a = Conv<pads = [1, 1, 1, 1]>(x, w1)
            b = HardSwish(a)
            c = Conv<group = 5, pads = [1, 1, 1, 1]>(b, w2)
            d = MaxPool<kernel_shape = [2, 2], strides = [2, 2], ceil_mode = 1>(c)
            e = Reshape(d, tokens)
            f = LayerNormalization(e, gain)
            ft = Transpose<perm = [0, 2, 1]>(f)
            scores = MatMul(f, ft)
            p = Softmax(scores)
            mixed = MatMul(p, f)
            z = Gelu(mixed)
            steps = Transpose<perm = [1, 0, 2]>(z)
            y = LSTM<hidden_size = 6>(steps, w3, w4)
        }""",
        w1=random(5, 3, 3, 3),
        w2=random(5, 1, 3, 3),
        tokens=np.int64([1, 5, 25]),
        gain=random(25),
        w3=random(1, 24, 25),
        w4=random(1, 24, 6),
    )


def on_board(name, cases, flags=STRICT):
    return batch(cases, "--board", name, "--cxxflags", flags)


def on_aarch64(architecture):
    flags = ("--cxx", "aarch64-linux-gnu-g++", "--cxxflags", f"-O1 -static -march={architecture}")
    others = {"floats": float_layers, "swept_forest": regressor(rows(65), lists(11, 4, first))}
    return batch(KERNELS | others, *flags, "--emulator", "qemu-aarch64 -cpu cortex-a76")


NETWORK = {"network": MICRO_KERNELS["micro_network"]}
BOARD_KERNELS = MICRO_KERNELS | {"weightless_layers": KERNELS["weightless_layers"]}
test_cortex_m4 = arm(on_board("cortex-m4", BOARD_KERNELS | {"floats": case(float_layers, *SIZE)}))
test_cortex_m55 = arm(on_board("cortex-m55", MICRO_KERNELS | {"floats": case(float_layers, *SIZE)}))
test_rv32 = riscv(on_board("rv32", NETWORK))
test_aarch64 = aarch64(on_aarch64("armv8.2-a+dotprod"))

EVERYTHING = KERNELS | MICRO_KERNELS | {"floats": float_layers}
test_cortex_m4_unoptimised = pytest.mark.full(arm(on_board("cortex-m4", EVERYTHING, "-O0")))
test_cortex_m55_small = pytest.mark.full(arm(on_board("cortex-m55", EVERYTHING, "-Os")))
test_aligned_words = pytest.mark.full(arm(on_board("cortex-m4", MICRO_KERNELS, f"{STRICT} -mno-unaligned-access")))
test_cortex_m0plus = pytest.mark.full(
    arm(on_board("cortex-m0plus", MICRO_KERNELS | {"floats": case(float_layers, *SIZE)}))
)
test_cortex_m7 = pytest.mark.full(arm(on_board("cortex-m7", NETWORK)))
test_cortex_m33 = pytest.mark.full(arm(on_board("cortex-m33", NETWORK)))
test_rv32_everything = pytest.mark.full(riscv(on_board("rv32", EVERYTHING)))
test_aarch64_without_dot_products = pytest.mark.full(aarch64(on_aarch64("armv8-a")))


@arm
@pytest.mark.full
@pytest.mark.parametrize(
    ("name", "m4_instructions", "m55_instructions", "ram", "flash"),
    [
        ("kws_dscnn", 5.5e6, 1.6e6, 12e3, 52e3),
        ("vww", 14e6, 4.8e6, 45e3, 150e3),
        ("resnet8", 21e6, 4.3e6, 38e3, 102e3),
        ("toyadmos", 0.5e6, 0.1e6, 1.2e3, 277e3),
    ],
)
def test_mlperf_tiny_stays_within_its_budget(name, m4_instructions, m55_instructions, ram, flash):
    """The counts are exact, so they can be tested where times could not."""
    folder = shared_model(f"mlperf_{name}_int8")
    m4, m55 = (verify([folder], *SIZE, "--board", board)[0] for board in ("cortex-m4", "cortex-m55"))
    assert (m4["outcome"], m55["outcome"]) == ("pass", "pass")
    assert m4["instructions"] <= m4_instructions
    assert m55["instructions"] <= m55_instructions
    assert m4["ram_bytes"] <= ram
    assert m4["flash_bytes"] <= flash


@arm
def test_bench_counts_each_layer():
    g = Qdq()
    with saved(g.output(g.gemm(g.gemm(g.input(1, 256), (64, 256)), (4, 64))).model()) as (path, _):
        report = json.loads(ingot("bench", path, *SIZE, "--board", "cortex-m4", "--json").stdout)
    large, small = (layer["instructions"] for layer in report["layers"])
    assert 256 * 64 / 2 < large < 256 * 64 * 2
    assert small < large / 20
    assert abs(report["instructions"] - large - small) < 100
    least, most = report["layers"][0]["estimated_cycles"]
    # A load brings four weights, and takes one cycle more than other instructions at most.
    assert large + 256 * 64 / 4 / 5 < least <= most < 1.5 * large
    assert report["estimated_cycles"][0] == sum(layer["estimated_cycles"][0] for layer in report["layers"])
    assert report["weight_bytes"] < report["flash_bytes"] < report["weight_bytes"] + 4000
    assert 0 < report["stack_bytes"] <= report["ram_bytes"] - report["workspace_bytes"] < 500


@arm
def test_floats_need_no_doubles_and_weights_go_to_their_section(tmp_path):
    translate(float_layers(), tmp_path, "--c-api", *SIZE)
    target = ("-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16", "--specs=nano.specs")
    linking = ("-nostartfiles", "-Wl,--gc-sections,--entry=net_run", "-lm", "-o", tmp_path / "image")
    section = '-DINGOT_WEIGHTS_SECTION=".far"'
    execute("arm-none-eabi-gcc", "-std=c++17", "-O1", *target, *cflags(), section, tmp_path / "net.cpp", *linking)
    symbols = execute("arm-none-eabi-objdump", "--syms", tmp_path / "image").stdout.splitlines()
    assert not [line for line in symbols if "__aeabi_d" in line or "malloc" in line]
    assert [line for line in symbols if ".far" in line.split() and "weight_values" in line]


@arm
def test_the_example_hears_each_whistle(tmp_path):
    image = firmware.build_example(tmp_path)
    lines = [line.split() for line in firmware.run_example(image).splitlines()]
    assert len(lines) == 8
    assert all(line[1].rstrip(",") == line[3] for line in lines)
    symbols = execute("arm-none-eabi-nm", image).stdout
    assert not any(name in symbols for name in ("malloc", "_GLOBAL__sub", "__cxa", "__aeabi_d"))


def test_inputs_and_outputs_can_live_in_the_workspace(tmp_path):
    x = random(1, 3, 14, 12, dtype=np.int8)
    translate(network(), tmp_path, "--c-api", *SIZE)
    y = network().graph.output[0].name
    (tmp_path / "main.cc").write_text(f"""
        #include <stdio.h>
        #include "net.h"
        #include "net.hpp"
        static net::Model model;
        static net::Workspace workspace;
        int main() {{
          const int8_t x[] = {{{", ".join(map(str, x.flat))}}};
          memcpy(model.tensors().x0, x, sizeof x);
          memcpy(net_tensor_x0(workspace), x, sizeof x);
          if (model.run(model.tensors().x0, model.tensors().{y}) != ingot::Status::ok) return 1;
          if (net_run(workspace, net_tensor_x0(workspace), net_tensor_{y}(workspace)) != 0) return 1;
          for (int i = 0; i < 10; ++i) printf("%d %d\\n", model.tensors().{y}[i], net_tensor_{y}(workspace)[i]);
        }}""")
    program = build(tmp_path, tmp_path / "main.cc", flags=("-O1", "-DINGOT_SCALAR", "-Wall", "-Werror"))
    actual = np.int64(execute(program).stdout.split()).reshape(10, 2)
    assert np.abs(actual - reference(network(), {"x0": x})[0].T).max() <= 1


test_random_chains = batch(
    {f"seed_{seed}": case(partial(random_chain, seed), *SIZE, atol=1) for seed in range(16)},
    "--cxxflags",
    "-O0 -DINGOT_SCALAR",
)


def widening_chain():
    g = Qdq()
    x = g.conv(g.input(1, 1, 32, 32), (8, 1, 1, 1))
    x = g.conv(g.conv(x, (8, 1, 3, 3), group=8, pads=[1] * 4), (16, 8, 1, 1))
    return g.output(g.apply("GlobalAveragePool", x)).model()


def test_outputs_overlap_dying_inputs():
    largest = 16 * 32 * 32
    assert largest < inspect(widening_chain(), *SIZE)["workspace_bytes"] < largest + 512


def test_the_order_of_layers_keeps_one_wide_branch_alive():
    wide = {
        f"{kind}{i}": random(*shape, seed=i)
        for i in range(3)
        for kind, shape in (("up", (2, 1024)), ("down", (1024, 2)))
    }
    model = parse(
        """g (float[4, 2] x) => (float[12, 2] y) {
            a = MatMul(x, up0)  b = MatMul(x, up1)  c = MatMul(x, up2)
            p = MatMul(a, down0)  q = MatMul(b, down1)  r = MatMul(c, down2)
            y = Concat<axis = 0>(p, q, r)
        }""",
        **wide,
    )
    branch = 4 * 1024 * 4
    assert inspect(model, *SIZE)["workspace_bytes"] < 2 * branch
    assert inspect(model, *SIZE, "--skip-pass", "order_for_memory")["workspace_bytes"] >= 3 * branch


def test_max_ram_names_the_layer_at_the_peak():
    model = widening_chain()
    needed = inspect(model, *SIZE)["workspace_bytes"]
    assert inspect(model, *SIZE, "--max-ram", needed)["workspace_bytes"] == needed
    message = refusal(model, *SIZE, "--max-ram", "16KiB", "--skip-pass", "meet_ram_limit")
    assert f"needs {needed} bytes" in message
    assert "allows 16384" in message
    assert [node.name for node in model.graph.node if node.op_type == "Conv"][-1] in message.splitlines()[1]
    assert "--optimize size" in refusal(model, "--max-ram", "20kB")
    assert "--max-ram" in refusal(model, "--max-ram", "plenty")
