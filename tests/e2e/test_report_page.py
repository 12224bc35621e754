"""inspect --html"""

import json
from html.parser import HTMLParser

import onnx
from support import DIGITS, ingot, inspect, parse

MODEL = DIGITS / "digits.onnx"


class Page(HTMLParser):
    def __init__(self, *arguments):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(ingot("inspect", "--html", *arguments).stdout)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def values(self, attribute):
        return [attributes[attribute] for _, attributes in self.elements if attribute in attributes]


def test_has_every_layer_and_a_picture_and_loads_nothing():
    page, layers = Page(MODEL), inspect(MODEL)["layers"]
    assert page.values("id") == [f"layer-{number}" for number in range(len(layers))]
    assert all(layer["kernel"] in page.text for layer in layers)
    assert any(tag == "rect" for tag, _ in page.elements)
    assert {link.removeprefix("#") for link in page.values("href")} <= set(page.values("id"))
    assert not page.values("src") and "url(" not in page.text


def test_names_stay_text(tmp_path):
    name = "\"'></title></style><script>&lt;"
    model = parse("g (float[9] x) => (float[9] y) { a = Relu(x) y = Softmax(a) }")
    model.graph.input[0].name = model.graph.node[0].input[0] = model.graph.node[0].name = name
    onnx.save(model, tmp_path / "<script>.onnx")
    page = Page(tmp_path / "<script>.onnx")
    assert not any(tag == "script" for tag, _ in page.elements)
    assert name in page.text and f"Relu {name}" in page.values("title")


def test_times_are_shown_only_for_the_same_layers(tmp_path):
    times = tmp_path / "times.json"
    measured = inspect(MODEL) | {"best_seconds": 0.25}
    for layer in measured["layers"]:
        layer["seconds"] = 0.00123
    times.write_text(json.dumps(measured))
    text = Page(MODEL, "--times", times).text
    assert "250 ms" in text and "1.23 ms" in text

    measured["layers"].pop()
    for contents, message in [(json.dumps(measured), "has other layers"), ("[1", "is not what"), ("{}", "is not what")]:
        times.write_text(contents)
        assert message in ingot("inspect", MODEL, "--html", "--times", times, status=2).stderr
