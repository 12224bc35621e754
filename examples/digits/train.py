"""Trains the digit classifier, and writes digits.onnx and samples.txt beside this script."""

from pathlib import Path

import numpy as np
import onnx
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

FOLDER = Path(__file__).parent
DARKEST = 16

GRAPH = """
<ir_version: 8, opset_import: ["" : 17]>
digits (float[1, 64] image) => (float[1, 10] scores) {
    [hidden] sums = Gemm(image, hidden_weights, hidden_bias)
    [relu] features = Relu(sums)
    [classify] logits = Gemm(features, class_weights, class_bias)
    [softmax] scores = Softmax(logits)
}
"""


def to_onnx(classifier: MLPClassifier) -> onnx.ModelProto:
    weights = {
        # The division makes the model take raw pixels.
        "hidden_weights": classifier.coefs_[0] / DARKEST,
        "hidden_bias": classifier.intercepts_[0],
        "class_weights": classifier.coefs_[1],
        "class_bias": classifier.intercepts_[1],
    }
    model = onnx.parser.parse_model(GRAPH)
    for name, values in weights.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(values.astype(np.float32), name))
    onnx.checker.check_model(model, full_check=True)
    return model


def main() -> None:
    images, labels = load_digits(return_X_y=True)
    train_images, test_images, train_labels, test_labels = train_test_split(images, labels, random_state=0)
    classifier = MLPClassifier([32], max_iter=1000, random_state=0).fit(train_images / DARKEST, train_labels)
    accuracy = classifier.score(test_images / DARKEST, test_labels)
    print(f"{accuracy:.1%} of {len(test_labels)} held-out digits are classified correctly")
    onnx.save(to_onnx(classifier), FOLDER / "digits.onnx")

    first_of_each = np.unique(test_labels, return_index=True)[1]
    np.savetxt(FOLDER / "samples.txt", np.column_stack([test_labels, test_images])[first_of_each], fmt="%d")


if __name__ == "__main__":
    main()
