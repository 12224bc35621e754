"""The random operators, by their distributions. The seeds are fixed, and so are the outcomes."""

import numpy as np
import pytest
from scipy import stats
from support import build, execute, parse, run, translate

COUNT = 20_000
SIGNIFICANCE = 1e-3
CHANCES = np.float32([0.1, 0, 0.6, 0.3])

MODEL = f"""
g (float[{COUNT}] x, float ratio, bool training, float[1, 4] logits, int64 trips) => (
    float[?] uniform, double[?] again, float[?] normal, float16[?] half, float[?] coins, int32[1, ?] classes,
    float[?] dropped, bool[?] mask, float[?, ?] looped) {{
  uniform = RandomUniform<shape = [{COUNT}], low = -2.0, high = 6.0>()
  again = RandomUniformLike<dtype = 11, seed = 3.0>(x)
  normal = RandomNormalLike<mean = 1.0, scale = 3.0>(x)
  half = RandomNormal<shape = [{COUNT}], dtype = 10>()
  coins = Bernoulli(x)
  classes = Multinomial<sample_size = {COUNT}>(logits)
  dropped, mask = Dropout(x, ratio, training)
  looped = Loop(trips, "") <body = b (int64 i, bool go) => (bool on, float[100] drawn) {{
    on = Identity(go)
    drawn = RandomUniform<shape = [100]>()
  }}>
}}"""


@pytest.fixture(scope="module")
def drawn():
    logits = np.log(CHANCES, where=CHANCES > 0, out=np.full(4, -np.inf, np.float32))[None] + 100
    inputs = {"x": np.full(COUNT, 0.25, np.float32), "ratio": np.float32(0.2), "training": True, "logits": logits}
    outputs = run(MODEL, "--max-iterations", 50, inputs=inputs | {"trips": 50})
    return dict(
        zip([output.name for output in parse(MODEL).graph.output], outputs[:-1], strict=True)
    )  # The last is the state.


def test_uniform(drawn):
    assert stats.kstest(drawn["uniform"], stats.uniform(-2, 8).cdf).pvalue > SIGNIFICANCE
    assert stats.kstest(drawn["again"], stats.uniform().cdf).pvalue > SIGNIFICANCE
    assert drawn["again"].dtype == np.float64


def test_normal(drawn):
    assert stats.kstest(drawn["normal"], stats.norm(1, 3).cdf).pvalue > SIGNIFICANCE
    assert stats.kstest(drawn["half"].astype(float), stats.norm().cdf).pvalue > SIGNIFICANCE
    assert drawn["half"].dtype == np.float16


def test_neighbours_and_nodes_are_independent(drawn):
    assert stats.pearsonr(drawn["uniform"][1:], drawn["uniform"][:-1]).pvalue > SIGNIFICANCE
    assert stats.pearsonr(drawn["uniform"], drawn["coins"]).pvalue > SIGNIFICANCE


def test_bernoulli(drawn):
    assert set(drawn["coins"]) == {0, 1}
    assert stats.binomtest(int(drawn["coins"].sum()), COUNT, 0.25).pvalue > SIGNIFICANCE


def test_multinomial(drawn):
    counts = np.bincount(drawn["classes"][0], minlength=4)
    assert counts[1] == 0
    assert stats.chisquare(counts[CHANCES > 0], np.array([0.1, 0.6, 0.3]) * COUNT).pvalue > SIGNIFICANCE


def test_dropout(drawn):
    np.testing.assert_allclose(drawn["dropped"], drawn["mask"] * 0.25 / 0.8, rtol=1e-6)
    assert stats.binomtest(int(drawn["mask"].sum()), COUNT, 0.8).pvalue > SIGNIFICANCE


def test_each_iteration_draws_anew(drawn):
    assert len(np.unique(drawn["looped"], axis=0)) == 50
    assert stats.kstest(drawn["looped"].ravel(), stats.uniform().cdf).pvalue > SIGNIFICANCE


def test_runs_differ_and_a_seed_repeats_them(tmp_path):
    translate("g () => (double[1] y) { y = RandomUniform<shape = [1], dtype = 11>() }", tmp_path)
    (tmp_path / "main.cc").write_text("""
        #include <stdio.h>
        #include "net.hpp"
        int main() {
          net::Model model;
          const auto draw_twice = [&] {
            for (double y[1], i = 0; i < 2 && model.run(y) == ingot::Status::ok; ++i) printf("%.17g ", y[0]);
          };
          draw_twice();
          model.seed(7);
          draw_twice();
          model.seed(7);
          draw_twice();
          model.reset();
          draw_twice();
        }""")
    numbers = execute(build(tmp_path, tmp_path / "main.cc", flags=["-DINGOT_SCALAR"])).stdout.split()
    assert len(set(numbers[:4])) == 4
    assert numbers[4:] == numbers[2:4] + numbers[:2]
