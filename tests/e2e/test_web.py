"""--package web, under node and in a browser."""

import json
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from playwright.sync_api import sync_playwright
from support import DIGITS, assert_matches, execute, ingot, parse, random, reference, refusal, translate

from tools import platforms

WEB = ("--package", "web")


def npm_build(folder, script="build"):
    sdk = {"WASI_SDK_PATH": str(platforms.wasi_sdk())} if script == "build:wasi" else {}
    execute("npm", "run", script, "--prefix", folder, env=platforms.web_environment() | sdk)


def node(folder, body):
    """What the body of an async function returns, or the name and the message of what it throws."""
    script = f"""import {{ load }} from "./net.js";
        const describe = (error) => `${{error.constructor.name}}: ${{error.message}}`;
        const result = await (async () => {{ {body} }})().catch(describe);
        console.log(JSON.stringify(result, (_, x) => ArrayBuffer.isView(x) ? Array.from(x, Number) : x));"""
    options = {"cwd": folder, "env": platforms.web_environment()}
    return json.loads(execute("node", "--input-type=module", "--eval", script, **options).stdout)


ODD_NAME = 'a "name" */ </script>\u2028'
MODEL = parse(
    """g (float[n, 5] x, int64[2] picks, string[1] word, float[1, 7] total) =>
         (float[n, 7] y, float[1, 7] next, float[2, 7] picked, string[1] doubled) {
        y = MatMul(x, w)
        sum = ReduceSum(y, first)
        next = Add(total, sum)
        picked = Gather(next_twice, picks)
        next_twice = Concat<axis = 0>(next, total)
        doubled = StringConcat(word, word)
    }""",
    w=random(5, 7),
    first=np.int64([0]),
)
MODEL.graph.node[0].output[0] = MODEL.graph.node[1].input[0] = MODEL.graph.output[0].name = ODD_NAME
X = random(3, 5)
INPUTS = f'{{ x: new Float32Array({X.ravel().tolist()}), picks: new BigInt64Array([0n, 1n]), word: ["né"] }}'


@pytest.fixture(scope="module", params=["build", pytest.param("build:wasi", marks=pytest.mark.full)])
def package(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("a package")
    translate(MODEL, folder, *WEB, "--dim", "n=1..4", "--state", "next=total")
    npm_build(folder, request.param)
    return folder


@pytest.mark.parametrize("source", ["", 'new URL("net.wasm", import.meta.url)'], ids=["relaxed", "simd128"])
def test_sizes_state_and_strings(package, source):
    first, second, again, shapes = node(
        package,
        f"""const model = await load({source}), run = () => model.run({INPUTS}, {{ n: 3 }});
        return [run(), run(), (model.reset(), run()), model.shapes];""",
    )
    given = {"x": X, "total": np.zeros((1, 7), np.float32), "picks": np.int64([0, 1]), "word": np.array(["né"])}
    y, total, picked, _ = reference(MODEL, given)
    assert shapes[ODD_NAME] == [3, 7]
    assert_matches(np.float32(first[ODD_NAME]), y.ravel())
    assert_matches(np.float32(first["picked"]), picked.ravel())
    assert_matches(np.float32(second["picked"]), np.concatenate([2 * total, total]).ravel())
    assert (first["doubled"], again) == (["néné"], first)


@pytest.mark.parametrize(
    ("changes", "size", "message"),
    [
        ("", 5, 'RangeError: the size "n" must be from 1 to 4, not 5'),
        ("", 2, 'RangeError: the input "x" is [2,5] and takes 10 values, not 15'),
        ("picks: undefined", 3, 'RangeError: the input "picks" is [2] and takes 2 values, not undefined'),
        ("picks: [0n, 2n ** 64n]", 3, 'RangeError: the input "picks" is a BigInt64Array, which cannot hold'),
        ('word: ["é".repeat(64)]', 3, 'RangeError: the input "word" has a string of more than 127 bytes'),
        ("picks: [0n, 2n]", 3, "StatusError: the model returned the status index_out_of_range in layer"),
    ],
)
def test_bad_arguments(package, changes, size, message):
    assert node(package, f"return (await load()).run({{ ...{INPUTS}, {changes} }}, {{ n: {size} }});").startswith(
        message
    )


def test_the_types_name_each_tensor(package):
    types = (package / "net.d.ts").read_text()
    for member in (
        '"picks": BigInt64Array;',
        '"doubled": string[];',
        '"n": number;',
        f"{json.dumps(ODD_NAME)}: Float32",
    ):
        assert member in types
    assert "total" not in types


def test_a_build_of_another_translation_is_refused(package, tmp_path):
    translate("g (float[2] x) => (float[2] y) { y = Relu(x) }", tmp_path, *WEB)
    shutil.copy(package / "net.relaxed.wasm", tmp_path)
    assert "from another translation" in node(tmp_path, "await load();")


def test_a_sequence_is_refused():
    model = "g (float[2] x) => (seq(float[2]) y) { y = SequenceConstruct(x, x) }"
    assert "--package web takes only tensors" in refusal(model, *WEB)


# Strokes on a canvas of 320 by 320.
DRAWINGS = {
    0: [[(160 + 65 * np.sin(angle), 160 + 110 * np.cos(angle)) for angle in np.linspace(0, 2 * np.pi, 20)]],
    2: [[(100, 90), (130, 50), (190, 50), (210, 100), (170, 190), (100, 260), (230, 260)]],
    4: [[(170, 40), (80, 190), (240, 190)], [(200, 110), (180, 280)]],
    7: [[(90, 50), (230, 50), (140, 270)], [(110, 160), (240, 160)]],
}


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs the tools of ./dev platforms")
def test_the_digits_page_in_a_browser(tmp_path):
    folder = shutil.copytree(DIGITS, tmp_path / "digits")
    ingot("compile", folder / "digits.onnx", *WEB, "-o", folder / "web")
    npm_build(folder / "web")
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, sync_playwright() as playwright:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        responses = []
        page.on("response", lambda response: responses.append(response))
        page.goto(f"http://127.0.0.1:{server.server_port}/")
        page.wait_for_function("document.querySelector('button').onclick !== null")
        corner = page.locator("canvas").bounding_box()
        for digit, strokes in DRAWINGS.items():
            for stroke in strokes:
                for index, (x, y) in enumerate(stroke):
                    page.mouse.move(corner["x"] + x, corner["y"] + y)
                    if index == 0:
                        page.mouse.down()
                page.mouse.up()
            assert page.locator("output").inner_text() == str(digit)
            page.get_by_text("Clear").click()
        assert any(response.url.endswith(".relaxed.wasm") for response in responses)
        assert sum(len(response.body()) for response in responses) < 100_000
        server.shutdown()
