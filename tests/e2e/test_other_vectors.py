"""The vector operations that WebAssembly and ARMv7 have in their own way, and that the public models may not reach."""

import shutil

import numpy as np
import pytest
from support import batch, case, parse, random

from tools import platforms

EDGES = [0.0, -0.0, 0.3, -0.3, 0.5, -0.5, 1.5, -2.5, 0.49999997, 8388607.5, -8388609, 1e30, np.inf, -np.inf, np.nan]
HALVES = np.arange(0, 1 << 16, 37, dtype=np.uint16).view(np.float16)


def unary(op):
    return case(f"g (float[15] x) => (float[15] y) {{ y = {op}(x) }}", inputs={"x": np.float32(EDGES)}, rtol=0, atol=0)


def blocks(bits):
    """Whole inputs up to 127 are rounded without error."""
    model = parse(
        f"""g (float[5, 64] x) => (float[5, 19] y) {{
            y = com.microsoft.MatMulNBits<K = 64, N = 19, bits = {bits}, block_size = 32, accuracy_level = 4>(x, w, s)
        }}""",
        w=random(19, 2, 4 * bits, dtype=np.uint8),
        s=random(19, 2),
    )
    x = np.float32(random(5, 64, dtype=np.int8).clip(-127))
    x[:, ::32] = 127
    return case(model, inputs={"x": x}, atol=0.05)


CASES = {
    **{op: unary(op) for op in ("Floor", "Ceil", "Round", "Sqrt", "Reciprocal", "Relu")},
    "halves": case(
        f"g (float16[{HALVES.size}] x) => (float[{HALVES.size}] y) {{ y = Cast<to = 1>(x) }}",
        inputs={"x": HALVES},
        rtol=0,
        atol=0,
    ),
    "transpose": "g (float[9, 7] x) => (float[7, 9] y) { t = Transpose(x) y = Sin(t) }",
    "pool": "g (int8[1, 19, 4, 4] x) => (int8[1, 19, 2, 2] y) { y = MaxPool<kernel_shape = [3, 3]>(x) }",
    # ONNX Runtime saturates these products on a processor without VNNI.
    "byte_product": case(
        "g (uint8[7, 33] a, int8[33, 9] b) => (int32[7, 9] y) { y = MatMulInteger(a, b) }",
        expected=lambda a, b: [np.int32(a) @ np.int32(b)],
    ),
    "4_bits": blocks(4),
    "8_bits": blocks(8),
}
armv7 = pytest.mark.skipif(not shutil.which("arm-linux-gnueabihf-g++"), reason="needs the tools of ./dev platforms")

test_simd128 = pytest.mark.full(batch(CASES, *platforms.webassembly().options(), evaluate=False))
test_relaxed_simd = batch(CASES, *platforms.webassembly("-msimd128 -mrelaxed-simd").options(), evaluate=False)
test_armv7 = armv7(batch(CASES, *platforms.armv7().options(), evaluate=False))
