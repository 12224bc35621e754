"""The operators on strings, judged by ONNX Runtime or by Python's own string functions."""

import re

import numpy as np
import pytest
from nodes import node_case, node_model
from support import batch, refusal

TEXTS = np.array(["", " ", "one", "  two  words ", "a,b,,c,", "Ünïcödé, Straße; ΑΒΓ жук", "x" * 127, "," * 127])
# The first two planes, which hold every letter that has a case.
CHARACTERS = [chr(code) for code in range(1, 0x20000) if not 0xD800 <= code < 0xE000]
ALPHABETS = np.array(["".join(CHARACTERS[start : start + 31]) for start in range(0, len(CHARACTERS), 31)])


def simple_upper(letter):
    """Python's mapping is the full one, which may give several characters."""
    return next(partner for partner in (letter.upper(), letter.title(), letter) if len(partner) == 1)


def in_case(action, change):
    expected = ["".join(map(change, text)) for text in ALPHABETS]
    return node_case("StringNormalizer", [ALPHABETS], case_change_action=action, expected=[expected])


def tokenizer(**attributes):
    attributes = {"mark": 0, "mincharnum": 1, "pad_value": "#"} | attributes
    return node_case("Tokenizer", [TEXTS], domain="com.microsoft", **attributes)


def ngrams(x, **attributes):
    lengths = {"min_gram_length": 1, "max_gram_length": 3, "max_skip_count": 2}
    pool = {"ngram_counts": [0, 2, 8], "ngram_indexes": [6, 0, 1, 2, 3, 4, 8]}
    return node_case("TfIdfVectorizer", [x], **lengths | pool | attributes)


POOL = [0, 2, 0, 1, 1, 1, 2, 0, 0, 1, 2, 3, 3, 3]
TOKENS = np.random.default_rng(0).integers(0, 5, (3, 40))

test_operators = batch(
    {
        "concat": node_case("StringConcat", [TEXTS[:6, None], ["", "é!"]]),
        "concat overflows": node_case("StringConcat", [TEXTS, ["!"]], status="bound_exceeded"),
        "split at blanks": node_case("StringSplit", [TEXTS.reshape(2, 4)], outputs=2),
        "split at commas": node_case("StringSplit", [TEXTS], outputs=2, delimiter=","),
        "split once": node_case("StringSplit", [TEXTS], outputs=2, delimiter=",,", maxsplit=1),
        "lower": in_case("LOWER", lambda letter: letter.lower()[0]),
        "upper": in_case("UPPER", simple_upper),
        "case overflows": node_case(
            "StringNormalizer", [["Ⱥ" * 43]], case_change_action="LOWER", status="bound_exceeded"
        ),
        **{
            f"ignoring case {index}": node_case(
                "RegexFullMatch", [list("kKKs\u017fiIİ\u0131ßẞ\u03c3ςΣǅǆəƏ\uff41\uff21𐐀𐐨")], pattern=pattern
            )
            for index, pattern in enumerate(["(?i)[ksißςǄə\uff21𐐨]", "(?i)[^İK\u017f]"])
        },
        "stop words": node_case(
            "StringNormalizer",
            [[["Der", "Bär", "ÜBER", "uns", "DAẞ"]]],
            stopwords=["der", "über", "daß"],
            expected=[[["Bär", "uns"]]],
        ),
        "only stop words": node_case("StringNormalizer", [["a", "a"]], stopwords=["a"], expected=[[""]]),
        "tokens": tokenizer(tokenexp=r"\b\w\w+\b", mark=1),
        "separators": tokenizer(separators=[" ", "[,;]"], mincharnum=2),
        "characters": tokenizer(separators=[""]),
        "n-grams of numbers": ngrams(TOKENS, mode="TF", pool_int64s=POOL),
        "n-grams of words": ngrams(
            TOKENS[0].astype(str), mode="IDF", min_gram_length=2, pool_strings=list(map(str, POOL))
        ),
        "floats to text": node_case("Cast", [np.float32([1 / 3, 1e20, 100, -0.0, np.nan, np.inf, -np.inf])], to=8),
        "integers to text": node_case("Cast", [np.int64([0, -(2**63), 2**63 - 1])], to=8),
        "text to floats": node_case("Cast", [["0.47892547", "1E-5", "-3", "NaN", "+INF", "-inf"]], to=1),
        "text to integers": node_case("Cast", [["9007199254740993", "-12", "100.5"]], to=7),
        "text that is no number": node_case("Cast", [["12 monkeys"]], to=1, status="invalid_value"),
    }
)

LETTERS = [*"aab1_ -.\n", "é", "É", "ж", "€", "😀"]
GENERATOR = np.random.default_rng(1)
SAMPLES = ["".join(GENERATOR.choice(LETTERS, GENERATOR.integers(6))) for _ in range(600)]
PATTERNS = [
    r"(a|b1?)*",
    r".{2,3}",
    r"(?s).{4,}|",
    r"[^a-zé]+?",
    r"[é-ж€]\W*\d?",
    r"(?i:[A-Bé]+)\S",
    r".*\ba\B.*$",
    r"^(?P<x>[]a.-]{2}|\x61\.?)\s*",
    r"((a*)*|😀)+[\w\s]",
]


def matching(pattern):
    # Python's ASCII mode also stops folding the case of other letters.
    flags = 0 if "(?i" in pattern else re.ASCII
    expected = np.array([re.fullmatch(pattern.replace("$", r"\Z"), text, flags) is not None for text in SAMPLES])
    assert 0 < expected.sum() < len(SAMPLES)
    return node_case("RegexFullMatch", [SAMPLES], pattern=pattern, expected=[expected])


test_regular_expressions = batch({str(index): matching(pattern) for index, pattern in enumerate(PATTERNS)})


@pytest.mark.parametrize(
    ("pattern", "reason"),
    [
        ("(a", "a ) is missing"),
        ("[a", "ends too early"),
        ("*a", "nothing to repeat"),
        (r"\p{Greek}", r"\p is not supported"),
        ("(?=a)", "only names and the flags"),
        ("a{3,2}", "impossible counts"),
        (".*a.{30}", "too large a table"),
    ],
)
def test_bad_patterns_are_refused(pattern, reason):
    assert reason in refusal(node_model("RegexFullMatch", [["a"]], pattern=pattern))


def test_long_constant_is_refused():
    assert "127" in refusal(node_model("StringConcat", [["a"]], constants=[np.array(["x" * 128], object)]))
