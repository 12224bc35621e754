"""Which cells the benchmark matrix flags, for given times."""

import pytest

from bench.matrix import Cell, flags

CELLS = [Cell(compiler, name) for compiler in ("g++", "clang++") for name in ("SSE2", "v3", "native")]


@pytest.mark.parametrize(
    ("seconds", "flagged"),
    [
        ([4, 2, 1, 4.5, 1.8, 1.1], []),
        ([2, 2, 2.05, 2, 2, 2], []),
        ([4, 2, 1.2, 4, 2, 1], ["g++ native"]),
        ([4, 2, 1, 4.7, 2, 1], ["clang++ SSE2"]),
        ([4, 2, 2.2, 4, 2, 2.2], ["g++ native", "clang++ native"]),
        ([4, 9, 5, 4, 9, 5], ["g++ v3", "g++ native", "clang++ v3", "clang++ native"]),
    ],
)
def test_slow_cells_are_flagged(seconds, flagged):
    assert [str(cell) for cell in flags(dict(zip(CELLS, seconds, strict=True)))] == flagged
