"""Holds the order in which the translator's stages depend on each other, from their #include lines."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LIBRARY = "include/ingot/"

# First to last. A stage may include itself and those before it. The longest match decides where a file belongs.
STAGES = [
    ("translator/support/",),
    ("translator/ir/", "translator/ops/", "translator/precompiled.hpp"),
    ("translator/options.hpp",),
    ("translator/frontend/common/",),
    ("translator/frontend/tflite/",),  # It writes the graph that the ONNX front end reads.
    ("translator/frontend/onnx/",),
    ("translator/passes/",),
    ("translator/target/",),
    ("translator/weights/layouts/",),
    ("translator/lower/",),
    ("translator/plan/",),
    ("translator/weights/",),
    ("translator/emit/",),
    ("translator/translate.",),
    ("translator/weights/migration/",),  # It translates whole models.
    ("translator/run/",),
    ("translator/quantize/",),
    ("translator/report/",),
    ("translator/cli/",),
    ("graph/",),
]

ONNX_CLIENTS = (
    "translator/frontend/onnx/",
    "translator/frontend/tflite/",
    "translator/run/",
    "translator/quantize/",
    "graph/",
)

# The evaluator is the kernels' oracle, so the primitives take only data and formats from them.
KERNEL_HEADERS_OF_OPS = {
    "dense/attention_layout.hpp",  # The size of the scratch memory.
    "dense/block_layout.hpp",  # Likewise, and the size of a packed block.
    "integer/batch_matmul_layout.hpp",  # The size of the scratch memory.
    "integer/micro_layout.hpp",  # Likewise, and the padding of the weights.
    "ml/forest.hpp",  # The format of the trees' tables.
    "text/automaton.hpp",  # The format of a regular expression's tables.
    "text/case_mapping.hpp",  # Unicode's tables.
    "text/letter_case.hpp",  # The letters that a pattern which ignores case must match.
}


def sources(*folders):
    files = (file for folder in folders for file in (ROOT / folder).rglob("*.[ch]pp"))
    return sorted(file.relative_to(ROOT).as_posix() for file in files)


def resolve(source, name):
    """The path of a header of this project from its root, or the name of any other as it is written."""
    for folder in (Path(source).parent, "translator", "include", "graph/include"):
        if (header := ROOT / folder / name).is_file():
            return header.resolve().relative_to(ROOT).as_posix()
    return name


def includes(*folders):
    """Each source in the folders with each header that it includes."""
    pairs = [
        (source, resolve(source, name))
        for source in sources(*folders)
        for name in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', (ROOT / source).read_text("utf-8"), re.MULTILINE)
    ]
    assert pairs, f"there are no sources in {folders}"
    return pairs


def stage_of(path):
    matches = [(len(start), stage) for stage, starts in enumerate(STAGES) for start in starts if path.startswith(start)]
    assert matches, f"{path} belongs to no stage"
    return max(matches)[1]


def assert_none(pairs):
    assert not pairs, "\n".join(f"{source} includes {header}" for source, header in pairs)


def is_staged(path):
    return path.startswith(("translator/", "graph/"))


def test_the_kernel_library_includes_nothing_of_the_translator():
    assert_none([(source, header) for source, header in includes(LIBRARY) if is_staged(header)])


def test_no_stage_includes_a_later_one():
    pairs = includes("translator", "graph")
    assert_none(
        [(source, header) for source, header in pairs if is_staged(header) and stage_of(header) > stage_of(source)]
    )


def test_only_the_onnx_front_end_and_its_clients_include_onnx():
    pairs = includes(LIBRARY, "translator", "graph")
    onnx = [(source, header) for source, header in pairs if header.startswith(("onnx", "google/protobuf/"))]
    assert onnx
    assert_none([(source, header) for source, header in onnx if not source.startswith(ONNX_CLIENTS)])


def test_the_primitives_include_no_arithmetic_of_the_kernels():
    allowed = {f"{LIBRARY}kernels/{name}" for name in KERNEL_HEADERS_OF_OPS}
    pairs = includes("translator/ir", "translator/ops")
    used = [
        (source, header) for source, header in pairs if header.startswith((f"{LIBRARY}kernels/", f"{LIBRARY}simd/"))
    ]
    assert_none([(source, header) for source, header in used if header not in allowed])
    assert allowed == {header for _, header in used}, "the list names a header that is no longer included"
