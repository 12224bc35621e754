"""Pipelines as skl2onnx exports them, and the operators of ai.onnx.ml that it does not write."""

import numpy as np
import pytest
from nodes import ML, node_case
from skl2onnx import to_onnx
from skl2onnx.common.data_types import StringTensorType
from sklearn import datasets, decomposition, ensemble, impute, linear_model, naive_bayes, neighbors, svm, tree
from sklearn import preprocessing as pre
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline, make_union
from support import batch, build, case, execute, random, reference, translate

pytestmark = pytest.mark.filterwarnings("ignore")

WINE, GRAPES = datasets.load_wine(return_X_y=True)
WINE = WINE.astype(np.float32)
NAMES = np.array(["barolo", "grignolino", "barbera"])[GRAPES]
ALCOHOL = WINE[:, 0] + GRAPES
HOLED = np.where(random(*WINE.shape) > 0.8, np.nan, WINE)
WORDS = np.array([["red", "dry"], ["white", "sweet"], ["rosé", "dry"], ["red", "sweet"]] * 3)
NOTES = np.array(["Dry and RED, red!", "sweet white wine", "a dry white", "very sweet, very red"] * 3)


def as_tensor(output):
    """ONNX Runtime gives a list of dictionaries for ZipMap."""
    return np.float32([list(row.values()) for row in output]) if isinstance(output, list) else output


def exported(*steps, x=WINE, y=GRAPES, **settings):
    """A function that fits and exports, so that only the selected tests pay for it."""

    def make():
        model = to_onnx(make_pipeline(*steps).fit(x, y), **(settings or {"X": x[:1]}))
        inputs = {"X": x[::5] if len(x) > 20 else x}
        return case(model, inputs=inputs, expected=[as_tensor(output) for output in reference(model, inputs)])

    return make


def text_model(*steps):
    # ONNX Runtime needs a locale that is installed.
    options = {TfidfVectorizer: {"locale": "C"}}
    return exported(*steps, x=NOTES, y=GRAPES[::15], initial_types=[("X", StringTensorType([None]))], options=options)


SEED = {"random_state": 0}
QUICK = {
    "random forest": exported(ensemble.RandomForestClassifier(20, **SEED)),
    "boosting, two classes": exported(ensemble.GradientBoostingClassifier(n_estimators=12, **SEED), y=GRAPES == 1),
    "imputed regression": exported(
        impute.SimpleImputer(), pre.MinMaxScaler(), linear_model.Ridge(), x=HOLED, y=ALCOHOL
    ),
    "logistic, string labels": exported(pre.StandardScaler(), linear_model.LogisticRegression(), y=NAMES),
    "svc with probabilities": exported(pre.StandardScaler(), svm.SVC(probability=True, **SEED)),
    "svr, unscaled": exported(svm.SVR(gamma=0.01), y=ALCOHOL),
    "one-hot": exported(pre.OneHotEncoder(), linear_model.LinearRegression(), x=WORDS, y=ALCOHOL[:12]),
    "tf-idf": text_model(TfidfVectorizer(ngram_range=(1, 2)), linear_model.LogisticRegression()),
}
FULL = {
    "decision tree": exported(tree.DecisionTreeClassifier(**SEED), y=NAMES),
    "binary forest": exported(ensemble.RandomForestClassifier(10, **SEED), y=GRAPES % 2),
    "extra trees, two targets": exported(ensemble.ExtraTreesRegressor(9, **SEED), y=WINE[:, :2]),
    "boosting, three classes": exported(ensemble.GradientBoostingClassifier(n_estimators=10, **SEED)),
    "ada boost": exported(ensemble.AdaBoostClassifier(n_estimators=3, **SEED)),
    "isolation forest": exported(
        ensemble.IsolationForest(n_estimators=2, **SEED), X=WINE[:1], target_opset={"": 17, ML: 3}
    ),
    "linear, two classes": exported(pre.RobustScaler(), linear_model.SGDClassifier("log_loss", **SEED), y=GRAPES % 2),
    "svc, two classes": exported(pre.StandardScaler(), svm.SVC(kernel="poly", coef0=1), y=GRAPES % 2),
    "svc, votes": exported(pre.StandardScaler(), svm.SVC(kernel="sigmoid")),
    "nu svr": exported(pre.MaxAbsScaler(), svm.NuSVR(kernel="linear"), y=ALCOHOL),
    "one-class svm": exported(pre.StandardScaler(), svm.OneClassSVM(nu=0.02, gamma=0.01), x=WINE[:100] * 1, y=None),
    "union": exported(make_union(decomposition.PCA(3), pre.Normalizer("max"), pre.Binarizer(threshold=2.0))),
    "polynomial": exported(pre.PolynomialFeatures(2), x=WINE[:, :3]),
    "ordinal": exported(pre.OrdinalEncoder(), x=WORDS, y=None),
    "naive bayes": exported(naive_bayes.GaussianNB()),
    "neighbours": exported(pre.StandardScaler(), neighbors.KNeighborsClassifier(3)),
    "perceptron": exported(pre.StandardScaler(), MLPClassifier((8,), max_iter=50, **SEED)),
    "character n-grams": text_model(TfidfVectorizer(analyzer="char", ngram_range=(2, 3), sublinear_tf=True)),
}

test_pipelines = batch(QUICK)
test_more_pipelines = pytest.mark.full(batch(FULL))


def ml(op, *inputs, **settings):
    return node_case(op, inputs, domain=ML, **settings)


X = random(4, 3)
LINEAR = {"coefficients": random(6).tolist(), "intercepts": [0.0, 0.1]}

test_operators = batch(
    {
        "one score": ml(
            "LinearClassifier",
            X,
            outputs=2,
            coefficients=[1.0, 2.0, 3.0],
            intercepts=[0.5],
            classlabels_ints=[5, 7],
            post_transform="LOGISTIC",
        ),
        "probit": ml("LinearRegressor", abs(X) / 3, coefficients=[1.0, 1.0, 1.0], post_transform="PROBIT"),
        "softmax of non-zeros": ml(
            "LinearRegressor", np.float32([[0, 0, 0], [1, 2, 3]]), targets=2, post_transform="SOFTMAX_ZERO", **LINEAR
        ),
        "zero norm": ml("Normalizer", np.float32([[0, 0], [3, -4]]), norm="L2"),
        "integer imputer": ml(
            "Imputer", np.int64([[1, -1], [-1, 2]]), imputed_value_int64s=[7, 8], replaced_value_int64=-1
        ),
        "vectorizer pads and cuts": ml("FeatureVectorizer", X, X, inputdimensions=[2, 5]),
        "category to string": ml(
            "CategoryMapper", np.int64([3, 9, -4]), cats_int64s=[3, -4], cats_strings=["c", ""], default_string="?"
        ),
        "first label encoder": ml("LabelEncoder", ["b", "ab", "", "a"], classes_strings=["b", "a"]),
        "nan and repeated keys": ml(
            "LabelEncoder",
            np.float32([np.nan, 2, -0.0, 5]),
            opset=4,
            keys_floats=[2.0, np.nan, 0.0, 2.0],
            values_int64s=[1, 2, 3, 4],
            expected=[np.int64([2, 4, 3, -1])],
        ),
        "unknown category": ml("OneHotEncoder", np.int64([1, 4]), cats_int64s=[1, 2], zeros=0, status="invalid_value"),
    }
)


def test_zipmap_labels_and_strings_reach_cpp_and_c(tmp_path):
    translate(to_onnx(tree.DecisionTreeClassifier(**SEED).fit(WINE, NAMES), WINE[:1]), tmp_path, "--c-api")
    (tmp_path / "main.cc").write_text(f"""
        #include <stdio.h>
        #include "net.h"
        #include "net.hpp"
        int main() {{
          static net::Model model;
          const float wine[] = {{{", ".join(map(str, WINE[0]))}}};
          const char* in_c[] = NET_OUTPUT_PROBABILITY_LABELS;
          ingot::String label[1];
          float chances[3];
          if (model.run(wine, label, chances) != ingot::Status::ok) return 1;
          printf("%s", label[0].c_str());
          for (int i = 0; i < 3; ++i) printf(" %s=%s=%g", net::labels::output_probability[i], in_c[i], chances[i]);
        }}""")
    printed = execute(build(tmp_path, tmp_path / "main.cc", flags=["-DINGOT_SCALAR"])).stdout
    assert printed == "barolo barbera=barbera=0 barolo=barolo=1 grignolino=grignolino=0"
