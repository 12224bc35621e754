"""Operators that the user declares with --custom-ops."""

import json

import numpy as np
import pytest
from support import ROOT, assert_matches, batch, case, parse, random, refusal, run

EXAMPLE = ROOT / "examples" / "custom_operator"
DECLARED = ("--custom-ops", EXAMPLE / "operators.json")
HEADER = '<ir_version: 10, opset_import: ["" : 21, "com.example" : 1]>\n'


def filtered(attributes="", declared="float[2, n]"):
    body = f"t = Neg(x) m = com.example.MedianFilter{attributes}(t) y = Neg(m)"
    return parse(f"{HEADER} g ({declared} x) => (y) {{ {body} }}")


def medians(width):
    return lambda x: [np.median(np.lib.stride_tricks.sliding_window_view(x, width, -1), -1).astype(x.dtype)]


test_example = batch(
    {
        "any length": case(
            filtered("<width = 5>"),
            *DECLARED,
            *("--dim", "n=5..40"),
            inputs=[{"x": random(2, 5)}, {"x": random(2, 33)}],
            expected=medians(5),
        ),
        "default attribute": case(filtered(declared="double[7]"), *DECLARED, expected=medians(3)),
        "status": case(filtered("<width = 2>", "float[4]"), *DECLARED, status="invalid_value"),
    },
    evaluate=False,
)


def declare(folder, **changes):
    declaration = json.loads((EXAMPLE / "operators.json").read_text())
    declaration["operators"][0] |= changes
    (folder / "ops.json").write_text(json.dumps(declaration))
    return "--custom-ops", folder / "ops.json"


def test_every_kind_of_attribute_and_a_replaced_standard_operator(tmp_path):
    (tmp_path / "echo.hpp").write_text("""
        #include <string.h>
        #include "ingot/custom.hpp"
        using ingot::TensorRef;
        inline ingot::Status echo(TensorRef<const float> a, TensorRef<const int64_t> b, TensorRef<float> y,
                                  TensorRef<int64_t> z, float gain, const char* text, TensorRef<const int64_t> ints,
                                  TensorRef<const float> floats, TensorRef<const int32_t> table) {
          const float all[] = {a[0], gain, float(strcmp(text, "*/\\"é") == 0), float(ints[1]), float(floats.size()),
                               float(table[3] * table.rank)};
          memcpy(y.data, all, sizeof all);
          z[0] = b[0] + z.rank;
          return ingot::Status::ok;
        }""")
    kinds = {"gain": "float", "text": "string", "ints": "ints", "floats": "floats", "table": "tensor"}
    attributes = [{"name": name, "type": kind} for name, kind in kinds.items()]
    attributes[1]["default"], attributes[3]["default"] = '*/"é', []
    options = declare(
        tmp_path,
        domain="",
        name="Add",
        header="echo.hpp",
        function="echo",
        inputs=["float32[n]", "int64[n]"],
        outputs=["float32[max(n, 2 * (n + 2)) / 1]", "int64[]"],
        attributes=attributes,
        scratch_bytes=None,
    )
    node = "y, z = Add<gain = 0.5, ints = [4, 9], table = int32[2, 2] {1, 2, 3, 4}>(a, b)"
    y, z = run(f"g (float[1] a, int64[1] b) => (y, z) {{ {node} }}", *options, inputs={"a": np.float32([2]), "b": [7]})
    assert_matches(y, np.float32([2, 0.5, 1, 9, 0, 8]))
    assert_matches(z, np.array(7))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"inputs": ["int32[..., samples]"]}, "an input is float32[2, 9], which does not fit int32"),
        ({"inputs": ["T[samples, samples]"]}, "does not fit T[samples, samples]"),
        ({"inputs": []}, "it has 1 inputs, not 0"),
        ({"outputs": ["T[length]"]}, "'length' is neither an extent"),
        ({"outputs": ["T[samples +]"]}, "cannot read the size"),
        ({"outputs": ["T[samples - 10]"]}, "negative"),
        ({"outputs": ["real[1]"]}, "'real' is neither an element type"),
        ({"ouputs": []}, "the key 'ouputs' is none of"),
        ({"function": "f(); g"}, "may have only letters"),
        ({"inputs": 3}, "must be array"),
    ],
)
def test_mistakes_name_the_file(tmp_path, changes, message):
    complaint = refusal(filtered(declared="float[2, 9]"), *declare(tmp_path, **changes))
    assert message in complaint
    assert "ops.json" in complaint


def test_an_unknown_operator_points_to_the_flag():
    assert "--custom-ops" in refusal(filtered(declared="float[9]"))


def test_the_manual_shows_the_example():
    manual = (ROOT / "docs" / "custom-operators.md").read_text()
    assert (EXAMPLE / "operators.json").read_text() in manual
    assert (EXAMPLE / "median_filter.hpp").read_text().split("#pragma once\n\n")[1] in manual
