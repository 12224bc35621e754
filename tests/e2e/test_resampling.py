"""Operators that resize, sample or rearrange images."""

import itertools

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator
from support import batch, case, kernels, parse, random, refusal

MAPPINGS = ("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric", "half_pixel_symmetric")
ROUNDINGS = ("floor", "ceil", "round_prefer_floor", "round_prefer_ceil")


def graph(inputs, body, opset=21, outputs=("y",), dtype="float", **constants):
    results = ", ".join(f"{dtype}[?, ?, ?, ?] {name}" for name in outputs)
    return parse(f"g ({inputs}) => ({results}) {{ {body} }}", opset, **constants)


def variants(inputs, node, choices, **constants):
    """One model with an output for each choice of attributes."""
    outputs = [f"y{index}" for index in range(len(choices))]
    body = "  ".join(f"{name} = {node.format(*choice)}" for name, choice in zip(outputs, choices, strict=True))
    return graph(inputs, body, outputs=outputs, **constants)


def by_reference(model, **options):
    names = [port.name for port in model.graph.input]
    return case(
        model, expected=lambda *x: ReferenceEvaluator(model).run(None, dict(zip(names, x, strict=True))), **options
    )


def resized(attributes, sizes, dtype="float"):
    return graph(f"{dtype}[1, 2, 7, 9] x", f"y = Resize <{attributes}> (x, , , s)", dtype=dtype, s=np.int64(sizes))


def images(*widths):
    return [{"x": random(1, 3, 4, width)} for width in widths]


RESIZE = 'Resize <mode = "{}", coordinate_transformation_mode = "{}", nearest_mode = "{}"> (x, , , s)'
AROUND_CONVOLUTIONS = graph(
    "float[1, 3, 4, 5] x",
    'a = Conv(x, v)  b = Resize <mode = "linear"> (a, , s)  c = Resize(a, , s)'
    "  d = Concat <axis = 1> (b, c)  y = Conv(d, w)",
    v=random(18, 3, 1, 1),
    w=random(2, 36, 1, 1),
    s=np.float32([1, 1, 2, 2]),
)
QUANTISED = graph(
    "int8[1, 2, 3, 4] x",
    "a = DequantizeLinear(x, step, zero)  b = Resize(a, , s)  y = QuantizeLinear(b, step, zero)",
    dtype="int8",
    step=np.float32(0.1),
    zero=np.int8(3),
    s=np.float32([1, 1, 2, 3]),
)
SCALED_AT_RUN_TIME = parse('g (float[2, 3] x, float[2] s) => (float[4, 6] y) { y = Resize <mode = "linear"> (x, , s) }')

test_resize = batch(
    {
        "nearest": variants(
            "float[1, 2, 6, 10] x",
            RESIZE,
            list(itertools.product(["nearest"], MAPPINGS[:4], ROUNDINGS)),
            s=np.int64([1, 2, 16, 4]),
        ),
        **{
            f"blended_to_{rows}_rows": variants(
                "float[1, 2, 4, 9] x",
                RESIZE,
                list(itertools.product(["linear", "cubic"], MAPPINGS, ["floor"])),
                s=np.int64([1, 2, rows, 5]),
            )
            for rows in (1, 11)
        },
        "antialias": by_reference(resized('mode = "cubic", antialias = 1, exclude_outside = 1', [1, 2, 2, 13])),
        "every_axis": by_reference(resized('mode = "linear"', [2, 3, 5, 4])),
        "bytes": by_reference(resized('mode = "linear"', [1, 2, 7, 18], "uint8")),
        "opset_10_shrinks": graph("float[1, 1, 5, 8] x", "y = Resize(x, s)", 10, s=np.float32([1, 1, 1.5, 0.6])),
        "upsample_7": graph(
            "float[1, 2, 3, 3] x", 'y = Upsample <mode = "linear", scales = [1.0, 1.0, 2.0, 1.5]> (x)', 7
        ),
        "quantised": QUANTISED,
        "around_convolutions": AROUND_CONVOLUTIONS,
        "bounded_by_scales": case(
            graph("float[1, 3, 4, n] x", 'y = Resize <mode = "linear"> (x, , s)', s=np.float32([1, 1, 2, 1.7])),
            "--dim",
            "n=1..20",
            inputs=images(1, 7, 20),
        ),
        "bounded_to_a_fixed_size": case(
            graph(
                "float[1, 3, 4, n] x",
                'y = Resize <mode = "linear", antialias = 1> (x, , , s)',
                s=np.int64([1, 3, 4, 6]),
            ),
            "--dim",
            "n=1..20",
            inputs=images(3, 6, 20),
            expected=lambda x: ReferenceEvaluator(resized('mode = "linear", antialias = 1', [1, 3, 4, 6])).run(
                None, {"x": x}
            ),
        ),
        "scales_at_run_time": case(SCALED_AT_RUN_TIME, inputs=[{"s": np.float32(s)} for s in ([2, 2], [0.5, 1.4])]),
        "scales_beyond_the_bound": case(SCALED_AT_RUN_TIME, inputs={"s": np.float32([2, 3])}, status="bound_exceeded"),
        "scales_not_positive": case(SCALED_AT_RUN_TIME, inputs={"s": np.float32([np.nan, 1])}, status="invalid_value"),
    }
)

BOXES = np.float32([[0.5, 1, 9, 11.5], [-6, -3, 4, 30], [3, 3, 3.2, 3.1], [40, 40, 50, 50]])
ALIGN = (
    'RoiAlign <mode = "{}", coordinate_transformation_mode = "{}", sampling_ratio = {}, spatial_scale = 0.5,'
    " output_height = 2, output_width = 3> (x, boxes, owners)"
)

test_sampling = batch(
    {
        **{
            f"grid_{mode}": case(
                variants(
                    "float[2, 3, 4, 5] x, float[2, 3, 6, 2] grid",
                    'GridSample <mode = "{}", padding_mode = "{}", align_corners = {}> (x, grid)',
                    list(itertools.product([mode], ["zeros", "border", "reflection"], [0, 1])),
                ),
                inputs={"grid": random(2, 3, 6, 2) * 3.5},
            )
            for mode in ("nearest", "linear", "cubic")
        },
        "roi_align": case(
            variants(
                "float[2, 3, 7, 6] x, float[4, 4] boxes, int64[4] owners",
                ALIGN,
                list(itertools.product(["avg", "max"], ["half_pixel", "output_half_pixel"], [0, 2])),
            ),
            inputs={"boxes": BOXES},
        ),
        "max_roi_pool": case(
            graph(
                "float[2, 3, 7, 6] x, float[4, 5] r",
                "y = MaxRoiPool <pooled_shape = [2, 3], spatial_scale = 0.5> (x, r)",
            ),
            inputs={"r": np.hstack([np.float32([[1], [0], [1], [0]]), BOXES])},
        ),
        "deformable": by_reference(
            graph(
                "float[2, 4, 5, 4] x, float[6, 2, 2, 3] w, float[2, 24, 2, 3] offsets,"
                " float[6] b, float[2, 12, 2, 3] m",
                "y = DeformConv <group = 2, offset_group = 2, strides = [2, 1], dilations = [2, 1],"
                " pads = [1, 0, 0, 1]> (x, w, offsets, b, m)",
            )
        ),
        "depth_and_space": graph(
            "float[2, 8, 3, 2] x",
            'a = DepthToSpace <blocksize = 2, mode = "CRD"> (x)  b = SpaceToDepth <blocksize = 2> (a)'
            "  y = DepthToSpace <blocksize = 2> (b)",
            outputs=("a", "b", "y"),
        ),
        "columns_to_image": graph(
            "float[2, 12, 12] x",
            "y = Col2Im <strides = [2, 1], dilations = [2, 1], pads = [1, 0, 1, 1]> (x, image, block)",
            image=np.int64([5, 5]),
            block=np.int64([2, 3]),
        ),
    }
)


def test_resizing_stays_channels_last_between_convolutions():
    layers = kernels(AROUND_CONVOLUTIONS)
    first = layers.index("resample")
    assert layers[first : first + 3] == ["resample", "resample", layers[first - 1]]


def test_picking_pixels_stays_in_integers():
    assert kernels(QUANTISED) == ["resample"]


@pytest.mark.parametrize("attribute", ["mode", "nearest_mode", "coordinate_transformation_mode"])
def test_an_unknown_mode_is_named(attribute):
    assert "'sideways'" in refusal(resized(f'{attribute} = "sideways"', [1, 2, 3, 3]))


def large(dtype="float64"):
    return {"x": (1.7e9 + 1e8 * random(1, 1, 4, 5, dtype=np.float64)).astype(dtype)}


def tripled_in_float64(x):
    """Cubic interpolation along the last two axes, from its definition."""

    def matrix(size):
        positions = (np.arange(3 * size) + 0.5) / 3 - 0.5
        taps = np.arange(-2, size + 2)
        d = np.abs(positions[:, None] - taps)
        weights = np.where(d <= 1, 1.25 * d**3 - 2.25 * d**2 + 1, -0.75 * (d - 1) * (d - 2) ** 2 * (d < 2))
        return weights @ np.eye(size)[taps.clip(0, size - 1)]

    y = matrix(x.shape[2]) @ x @ matrix(x.shape[3]).T
    return [y if x.dtype == y.dtype else y.round().astype(x.dtype)]


def tripled(dtype, operands, s):
    model = graph(f"{dtype}[1, 1, 4, 5] x", f'y = Resize <mode = "cubic"> ({operands})', dtype=dtype, s=s)
    return case(model, inputs=large(dtype), expected=tripled_in_float64, rtol=1e-14, atol=0)


GRID = random(1, 2, 3, 2)
test_float64_loses_no_digits = batch(
    {
        "scales": tripled("double", "x, , s", np.float32([1, 1, 3, 3])),
        "sizes": tripled("double", "x, , , s", np.int64([1, 1, 12, 15])),
        "int32": tripled("int32", "x, , s", np.float32([1, 1, 3, 3])),
        "float32_grid": case(
            graph("double[1, 1, 4, 5] x", "y = GridSample <align_corners = 1> (x, grid)", dtype="double", grid=GRID),
            inputs={"x": np.tile(np.arange(5.0) * 1e9, (1, 1, 4, 1))},
            expected=[(GRID[None, ..., 0].astype(np.float64) + 1) * 2e9],
            rtol=1e-14,
            atol=0,
        ),
    }
)
