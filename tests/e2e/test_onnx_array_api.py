"""Models from onnx-array-api, which is for Python what the graph API is for C++."""

import numpy as np
from onnx_array_api.npx import npx_functions as npx
from onnx_array_api.npx.npx_core_api import npxapi_function
from onnx_array_api.npx.npx_types import Bool, DType, ElemType, Float32, Int64, TensorType
from onnx_array_api.npx.npx_var import Input
from support import IR_VERSION, batch, case, random

X = random(4, 6)
KINDS = {"f": Float32, "i": Int64, "b": Bool}


def traced(function, *arrays, result=Float32):
    def make():
        inputs = {f"x{index}": array for index, array in enumerate(arrays)}
        constraints = {name: KINDS[array.dtype.kind][array.shape] for name, array in inputs.items()}
        expression = function(*map(Input, inputs))
        model = expression.to_onnx(constraints=constraints | {(0, False): result[None]}, ir_version=IR_VERSION)
        return case(model, inputs=inputs)

    return make


Numbers = TensorType[ElemType.numerics, "T"]


@npxapi_function
def swish(x: Numbers) -> Numbers:
    return x * npx.sigmoid(x)


def assigned(x, index, value):
    x = npx.copy(x)
    x[index] = value
    return x


COUNTS = np.arange(-6, 6).reshape(3, 4)

test_models = batch(
    {
        "arithmetic": traced(lambda a, b: npx.absolute(2 - a * b / 3) ** 2 + -a, X, random(6)),
        "comparison": traced(lambda a, b: (a > b) == (a <= 0), X, random(6), result=Bool),
        "integers": traced(lambda a: (a % 5 ^ a) & 14, COUNTS, result=Int64),
        "matmul": traced(lambda a: a @ a.T, X),
        "astype": traced(lambda a: a.astype(DType(1)) / 4, COUNTS),
        "reshape": traced(lambda a: a.reshape((-1, 3)).flatten().reshape(a.shape), X),
        "reductions": traced(
            lambda a: a.sum(axis=1, keepdims=1) * a.mean() - a.max(axis=0) + a.min() * a.prod(axis=0), X
        ),
        "maths": traced(lambda a: npx.where(a > 0, npx.sqrt(npx.absolute(a)), npx.exp(npx.sin(a))), X),
        "concat and einsum": traced(lambda a: npx.einsum(npx.concat(a, a, axis=0), a, equation="ij,kj->ik"), X),
        "integer index": traced(lambda a: a[:, 1] + a[2, 3], X),
        "slices": traced(lambda a: a[1:, -5:-1:2], X),
        "index array": traced(lambda a, i: npx.take(a, i, axis=1), X, np.int64([3, 0, 3])),
        "mask": traced(lambda a: a[a > 0], X),
        "slice assignment": traced(lambda a: assigned(a, slice(1, 5, 2), np.float32([7, 8])), X[0]),
        "mask assignment": traced(lambda a: assigned(a, a > 0, -1.0), X),
        "local functions": traced(lambda a: swish(swish(a) + a), X),
    }
)
