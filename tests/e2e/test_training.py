"""The losses and the optimisers, beyond what ONNX's backend cases try."""

import numpy as np
from nodes import named, node_case, node_model
from onnx.reference import ReferenceEvaluator
from support import batch, random

SCORES = random(3, 4, 5)
TARGETS = np.random.default_rng(0).integers(0, 4, (3, 5))


def optimizer(op, moments, **attributes):
    """After several steps, where the backend cases stop at the first."""
    inputs = [np.float32(0.1), np.int64(7), random(9), random(9, seed=1), *[abs(random(9, seed=2))] * moments]
    settings = {"outputs": 1 + moments, "domain": "ai.onnx.preview.training", "norm_coefficient": 0.01, **attributes}
    expected = ReferenceEvaluator(node_model(op, inputs, **settings)).run(None, named(inputs))
    return node_case(op, inputs, expected=[output.astype(np.float32) for output in expected], **settings)


test_operators = batch(
    {
        "cross entropy": node_case(
            "SoftmaxCrossEntropyLoss", [SCORES, TARGETS, abs(random(4))], outputs=2, ignore_index=2
        ),
        "an ignored infinity": node_case(
            "NegativeLogLikelihoodLoss",
            [np.float32([[-np.inf, -1], [-2, -3]]), np.int64([-100, 1])],
            ignore_index=-100,
            expected=[np.float32(3)],
        ),
        "no such class": node_case("NegativeLogLikelihoodLoss", [SCORES, TARGETS + 1], status="index_out_of_range"),
        "adagrad": optimizer("Adagrad", 1, decay_factor=0.3),
        "adam": optimizer("Adam", 2, norm_coefficient_post=0.1),
        "momentum": optimizer("Momentum", 1, alpha=0.9, beta=0.2, mode="standard"),
        "nesterov": optimizer("Momentum", 1, alpha=0.9, beta=0.2, mode="nesterov"),
    }
)
