"""Operators that ONNX has withdrawn, and what ONNX Runtime's optimiser makes of them."""

import numpy as np
import pytest
from nodes import node_case, node_model
from support import batch, random, refusal

IMAGES = random(2, 3, 5, 7)


def old(op, **settings):
    return node_case(op, [IMAGES], opset=7, **settings)


def fused_gemm(activation):
    return node_case(
        "FusedGemm",
        [random(2, 6)],
        constants=[random(6, 4), random(4)],
        domain="com.microsoft",
        activation=activation,
        activation_alpha=1.7,
        activation_beta=0.6,
    )


test_agrees_with_onnx_runtime = batch(
    {
        "affine": old("Affine", alpha=1.5, beta=-0.25),
        "scale": old("Scale", scale=2.5),
        "image_scaler": old("ImageScaler", scale=0.5, bias=[0.1, -0.2, 0.3]),
        "crop_by_border": old("Crop", border=[1, 2, 3, 0]),
        "crop_by_size": old("Crop", border=[1, 2, 0, 0], scale=[2, 4]),
        "scaled_tanh": old("ScaledTanh", alpha=1.7, beta=0.6),
        "parametric_softplus": old("ParametricSoftplus", alpha=1.7, beta=0.6),
        "dynamic_slice": old("DynamicSlice", constants=[np.int64([1, -4]), np.int64([3, 100]), np.int64([2, 3])]),
        "mean_variance": old("MeanVarianceNormalization"),
        "mean_variance_across_channels": old("MeanVarianceNormalization", across_channels=1),
        "mean_only": old("MeanVarianceNormalization", normalize_variance=0),
        "trilu_is_upper_by_default": node_case("Trilu", [IMAGES], domain="com.microsoft"),
        "fused_scaled_tanh": fused_gemm("ScaledTanh"),
        "fused_parametric_softplus": fused_gemm("ParametricSoftplus"),
    }
)


@pytest.mark.parametrize("attributes", [{"border": [4, 0, 4, 0]}, {"border": [0, 2, 0, 0], "scale": [4, 1]}])
def test_a_crop_must_fit(attributes):
    assert "does not fit" in refusal(node_model("Crop", [IMAGES], opset=7, **attributes))
