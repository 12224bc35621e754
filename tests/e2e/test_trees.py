"""Tree ensembles: every kind of test, the conventions for two classes, and broken lists."""

import numpy as np
import pytest
from nodes import ML, node_case, node_model
from onnx.reference import ReferenceEvaluator
from support import batch, random, refusal

MODES = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"]
FEATURES = 5
# Thresholds and features share few values, so that ties are common.
VALUES = np.array([-np.inf, -2.5, -1, -1e-40, -0.0, 0.0, 1e-40, 0.1, 1, 3, np.inf])


def rows(count, dtype=np.float32):
    return np.random.default_rng(count).choice([*VALUES, np.nan, 0.5], (count, FEATURES)).astype(dtype)


def lists(trees, depth, targets_of, prefix="target", modes=MODES, weights=(-1, 1), chain=False):
    """The attributes of random trees. `targets_of` gives the targets of a leaf from the number of its tree."""
    generator = np.random.default_rng([trees, depth])
    nodes, scores = [], []

    def grow(tree, first, levels):
        number = len(nodes) - first
        node = [tree, number, "LEAF", 0, 0.0, 0, 0, 0]
        nodes.append(node)
        if levels == 0 or (not chain and generator.random() < 0.15):
            scores.extend((tree, number, target, generator.uniform(*weights)) for target in targets_of(tree))
        else:
            threshold = 4.0 - levels / 10 if chain else generator.choice(VALUES)
            node[2:6] = str(generator.choice(modes)), generator.integers(FEATURES), threshold, generator.integers(2)
            node[6:] = grow(tree, first, 0 if chain else levels - 1), grow(tree, first, levels - 1)
        return number

    for tree in range(trees):
        grow(tree, len(nodes), depth)
    names = "treeids nodeids modes featureids values missing_value_tracks_true truenodeids falsenodeids".split()
    attributes = {f"nodes_{name}": column for name, column in zip(names, zip(*nodes, strict=True), strict=True)}
    names = "treeids nodeids ids weights".split()
    return attributes | {f"{prefix}_{n}": column for n, column in zip(names, zip(*scores, strict=True), strict=True)}


def regressor(x, attributes, **more):
    return node_case("TreeEnsembleRegressor", [x], domain=ML, opset=3, **{"n_targets": 1} | attributes | more)


def classifier(attributes, **more):
    return node_case("TreeEnsembleClassifier", [rows(40)], outputs=2, domain=ML, opset=3, **attributes, **more)


def in_doubles(attributes):
    for name in ("nodes_values", "target_weights"):
        attributes[f"{name}_as_tensor"] = np.array(attributes.pop(name))
    return attributes


def membership(dtype):
    """ONNX Runtime takes only integers for members, and truncates the features."""
    subject = node_case(
        "TreeEnsemble",
        [rows(65, dtype)],
        domain=ML,
        opset=5,
        n_targets=2,
        tree_roots=[0, 2],
        nodes_modes=np.uint8([6, 0, 6]),
        nodes_featureids=[0, 1, 2],
        nodes_splits=np.array([0, 0.5, 0], dtype),
        nodes_missing_value_tracks_true=[0, 1, 1],
        nodes_truenodeids=[1, 0, 3],
        nodes_trueleafs=[0, 1, 1],
        nodes_falsenodeids=[2, 1, 4],
        nodes_falseleafs=[1, 1, 1],
        membership_values=np.array([3, -1, 0.5, np.nan, 1, -2.5, np.nan], dtype),
        leaf_targetids=[0, 1, 0, 1, 1],
        leaf_weights=np.array([1, 2, 4, 8, 16], dtype),
    )
    subject.expected = ReferenceEvaluator(subject.model).run(None, subject.inputs[0])
    return subject


def categories():
    """Feature 0 is one of 1, 3 and -1, or else 0.5: a chain whose first three leaves agree."""
    leaves = [1, 3, 5, 7, 8]
    return {
        "nodes_treeids": [0] * 9,
        "nodes_nodeids": list(range(9)),
        "nodes_modes": ["BRANCH_EQ", "LEAF"] * 4 + ["LEAF"],
        "nodes_featureids": [0] * 9,
        "nodes_values": [1.0, 0, 3, 0, -1, 0, 0.5, 0, 0],
        "nodes_truenodeids": [1, 0, 3, 0, 5, 0, 7, 0, 0],
        "nodes_falsenodeids": [2, 0, 4, 0, 6, 0, 8, 0, 0],
        "target_treeids": [0] * 5,
        "target_nodeids": leaves,
        "target_ids": [0] * 5,
        "target_weights": [2.0, 2, 2, 3, 4],
    }


def first(tree):
    return [0]


def all_three(tree):
    return [0, 1, 2]


ABC = {"classlabels_strings": ["a", "b", "c"]}
TWO = {"classlabels_int64s": [5, 7]}

test_ensembles = batch(
    {f"{count} rows": regressor(rows(count), lists(11, 4, first)) for count in (1, 64, 65)}
    | {
        aggregate: regressor(
            rows(33), lists(9, 3, lambda tree: [0, 1 + tree % 2]), n_targets=4, aggregate_function=aggregate
        )
        for aggregate in ("AVERAGE", "MIN", "MAX")
    }
    | {
        "one tree": regressor(rows(50), lists(1, 8, first), base_values=[3.0]),
        "a chain of categories": regressor(rows(70), categories()),
        "only leaves": regressor(rows(3), lists(3, 0, first)),
        "very deep": regressor(rows(50), lists(10, 60, first, modes=["BRANCH_LEQ"], chain=True)),
        "doubles": regressor(rows(50, np.float64), in_doubles(lists(5, 5, first))),
        "membership": membership(np.float32),
        "membership of doubles": membership(np.float64),
        "a tree for each class": classifier(
            lists(20, 3, lambda tree: [tree % 3], "class"), post_transform="SOFTMAX", base_values=[0.1, 0.2, 0.3], **ABC
        ),
        "all classes in a leaf": classifier(lists(17, 4, all_three, "class"), **ABC),
        "binary margin": classifier(lists(8, 3, first, "class"), post_transform="LOGISTIC", base_values=[0.2], **TWO),
        "binary probability": classifier(lists(8, 3, first, "class", weights=(0, 1 / 8)), **TWO),
    }
)

STUMP = {
    "n_targets": 1,
    "nodes_treeids": [0, 0, 0],
    "nodes_nodeids": [0, 1, 2],
    "nodes_modes": ["BRANCH_LEQ", "LEAF", "LEAF"],
    "nodes_featureids": [0, 0, 0],
    "nodes_values": [0.0, 0.0, 0.0],
    "nodes_truenodeids": [1, 1, 0],
    "nodes_falsenodeids": [2, 2, 0],
    "target_treeids": [0, 0],
    "target_nodeids": [1, 2],
    "target_ids": [0, 0],
    "target_weights": [1.0, 2.0],
}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"nodes_truenodeids": [9, 0, 0]}, "tree 0 has no node 9"),
        ({"nodes_modes": ["BRANCH_LEQ", "BRANCH_LEQ", "LEAF"]}, "in a circle"),
        ({"nodes_modes": ["BRANCH_MAYBE", "LEAF", "LEAF"]}, "unknown mode 'BRANCH_MAYBE'"),
        ({"nodes_featureids": [5, 0, 0]}, "tests feature 5, but the input has 5"),
        ({"nodes_treeids": [0, 0]}, "'nodes_treeids' has 2 entries where 3 are needed"),
        ({"target_ids": [0, 1]}, "score for target 1"),
    ],
)
def test_broken_lists_are_refused(change, message):
    assert message in refusal(node_model("TreeEnsembleRegressor", [rows(1)], domain=ML, opset=3, **STUMP | change))


def full_forest(trees, depth, features):
    """Every tree has all of its 2 ** depth leaves."""
    generator = np.random.default_rng(0)
    numbers = np.tile(np.arange(2 ** (depth + 1) - 1), trees)
    tree_numbers = np.repeat(np.arange(trees), 2 ** (depth + 1) - 1)
    is_leaf = numbers >= 2**depth - 1
    columns = {
        "nodes_treeids": tree_numbers,
        "nodes_nodeids": numbers,
        "nodes_modes": np.where(is_leaf, "LEAF", "BRANCH_LEQ"),
        "nodes_featureids": generator.integers(features, size=len(numbers)),
        "nodes_values": generator.uniform(-1, 1, len(numbers)),
        "nodes_truenodeids": np.where(is_leaf, 0, 2 * numbers + 1),
        "nodes_falsenodeids": np.where(is_leaf, 0, 2 * numbers + 2),
        "target_treeids": tree_numbers[is_leaf],
        "target_nodeids": numbers[is_leaf],
        "target_ids": 0 * numbers[is_leaf],
        "target_weights": generator.uniform(-1, 1, is_leaf.sum()),
    }
    return regressor(random(32, features), {name: column.tolist() for name, column in columns.items()})


test_large_forests = pytest.mark.full(
    batch(
        {
            "500 trees of depth 12": lambda: full_forest(500, 12, 50),
            "too many links for 32 bits": lambda: full_forest(20, 12, 20_000),
        }
    )
)
