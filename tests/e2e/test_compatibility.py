"""Programs and weight files as users made them with each release. Add to these, but never change what is here."""

import numpy as np
import pytest
from migration import first_release, migrated
from support import ROOT, assert_matches, build, execute, parse, random, reference, translate

ACCUMULATOR = """g (float[n, 2] x, float[2] total, float gain) => (float[n, 2] y, float[2] next_total)
<float[2] w = {2, 3}, int64[1] rows = {0}> {
  weighted = Mul(x, w)
  y = Mul(weighted, gain)
  sum = ReduceSum<keepdims = 0>(y, rows)
  next_total = Add(total, sum)
}"""
FLAGS = "--name acc --c-api --dim n=1..4 --const gain=10 --state next_total=total --optimize speed --weights source"
SCALE = "g (float[5] x) => (float[5] y) { y = Mul(x, w) }"
DATA = ROOT / "tests" / "e2e" / "data"
VERSIONS = [pytest.param(1, marks=pytest.mark.full), 2]

C_PROGRAM = """
#include <assert.h>
#include "acc.h"

void from_c(void) {
  static _Alignas(ACC_WORKSPACE_ALIGN) unsigned char workspace[ACC_WORKSPACE_BYTES + 1];
  const float x[4] = {1, 2, 3, 4};
  float y[ACC_Y_COUNT];
  acc_state state;
  acc_shapes shapes;
  acc_reset(&state);
  assert(acc_workspace_bytes() == ACC_WORKSPACE_BYTES);
  assert(acc_run(workspace, &state, 2, x, y, &shapes) == INGOT_OK);
  assert(y[3] == 120 && shapes.y[0] == 2 && state.total[1] == 180);
  assert(acc_run(workspace, &state, ACC_N_MAX + 1, x, y, &shapes) == 2);
}
"""

CPP_PROGRAM = """
#include <array>
#include <cassert>
#include <cstdio>
#include <vector>

#include "acc.hpp"
#include "stored.hpp"

extern "C" void from_c();

int main(int, char** arguments) {
  from_c();

  static acc::Model model;
  const std::vector<float> x{1, 2, 3, 4};
  std::array<float, acc::output::y.count> y;
  assert(model.run(x, y) == ingot::Status::ok && model.run(acc::Sizes{2}, x, y) == ingot::Status::ok);
  assert(y[3] == 120 && model.shapes().y[0] == 2 && model.state().total[1] == 360);
  model.reset();
  assert(model.state().total[1] == 0);
  assert(model.run(acc::Sizes{3}, x, y) == ingot::Status::wrong_size);

  static stored::WeightFile file;
  static stored::Workspace workspace;
  stored::Weights weights;
  const size_t bytes = std::fread(file.bytes, 1, sizeof file.bytes, std::fopen(arguments[1], "rb"));
  assert(weights.load(file.bytes, bytes) == ingot::Status::ok);
  const float ones[5] = {1, 1, 1, 1, 1};
  float scaled[5];
  assert(stored::run(workspace, weights, ones, scaled) == ingot::Status::ok && scaled[0] == 1 && scaled[4] == 5);
}
"""


def upgraded(name, version, model, folder):
    """The path of a stored file after `ingot migrate`."""
    old_ingot = ["--old-ingot", first_release()] if version == 1 else []
    (folder / "migrated").write_bytes(migrated((DATA / name).read_bytes(), model, *old_ingot))
    return folder / "migrated"


@pytest.mark.parametrize("version", VERSIONS)
def test_programs_of_the_first_release_still_work_with_stored_weights(tmp_path, version):
    """The stored files hold the weights 1 to 5."""
    scale = parse(SCALE, w=np.float32([9, 8, 7, 6, 5]))
    translate(ACCUMULATOR, tmp_path, *FLAGS.split())
    translate(scale, tmp_path, "--name", "stored", "--weights", "file")
    (tmp_path / "from_c.c").write_text(C_PROGRAM)
    (tmp_path / "main.cpp").write_text(CPP_PROGRAM)
    execute("cc", "-std=c11", "-c", tmp_path / "from_c.c", "-o", tmp_path / "from_c.o")
    weights = upgraded(f"version_{version}.weights", version, scale, tmp_path)
    execute(build(tmp_path, tmp_path / "from_c.o", flags=["-DINGOT_SCALAR"]), weights)


NETWORK = """g (float[1, 3, 24, 24] x) => (float[4, 5] y) <int64[3] steps = {4, 1, 16}, int64[2] rows = {4, 8}> {
  a = Conv<pads = [1, 1, 1, 1]>(x, first, bias)
  b = Relu(a)
  c = Conv<pads = [1, 1, 1, 1]>(b, dense)
  d = Conv<pads = [1, 1, 1, 1], group = 16>(c, depthwise)
  e = AveragePool<kernel_shape = [12, 12], strides = [12, 12]>(d)
  f = Reshape(e, steps)
  h = LSTM<hidden_size = 8>(f, w, r)
  i = Reshape(h, rows)
  j = LayerNormalization(i, gain)
  y = Gemm(j, last)
}"""
SHAPES = {"first": (16, 3, 3, 3), "bias": (16,), "dense": (16, 16, 3, 3), "depthwise": (16, 1, 3, 3)}
SHAPES |= {"w": (1, 32, 16), "r": (1, 32, 8), "gain": (8,), "last": (8, 5)}

NETWORK_PROGRAM = """
#include <cstdio>

#include "net.hpp"

int main(int, char** arguments) {
  static net::WeightFile file;
  static net::Model model;
  const size_t bytes = std::fread(file.bytes, 1, sizeof file.bytes, std::fopen(arguments[1], "rb"));
  if (model.weights().load(file.bytes, bytes) != ingot::Status::ok) return std::puts(model.weights().error), 1;
  float x[3 * 24 * 24], y[20];
  for (int i = 0; i < 3 * 24 * 24; ++i) x[i] = float(i % 7) / 4;
  if (model.run(x, y) != ingot::Status::ok) return 1;
  for (const float value : y) std::printf("%.9g ", value);
}
"""


def network(seed):
    return parse(NETWORK, **{name: random(*shape, seed=seed) / 4 for name, shape in SHAPES.items()})


@pytest.mark.parametrize("version", VERSIONS)
def test_stored_packed_weights_migrate(tmp_path, version):
    """The stored files are those of network(1)."""
    translate(network(2), tmp_path, "--weights", "file")
    (tmp_path / "main.cpp").write_text(NETWORK_PROGRAM)
    weights = upgraded(f"version_{version}_network.weights", version, network(2), tmp_path)
    printed = execute(build(tmp_path, flags=["-DINGOT_SCALAR"]), weights).stdout
    x = (np.arange(3 * 24 * 24, dtype=np.float32) % 7 / 4).reshape(1, 3, 24, 24)
    assert_matches(np.float32(printed.split()).reshape(4, 5), reference(network(1), {"x": x})[0])
