"""Vocabularies may have entries that are longer than a string element."""

import numpy as np
from nodes import ML, node_case
from support import batch

LONGEST = "7" * 127
LONG = LONGEST + "7"
WORDS = np.array(["red", LONGEST, "the", "blue", "", "red"], dtype=object)
KEYS = [LONG, "blue", LONG + "8", "red"]

test_long_entries_match_nothing = batch(
    {
        "stop_words": node_case("StringNormalizer", [WORDS], stopwords=[LONG, "THE"], locale="C"),
        "only_long_stop_words": node_case("StringNormalizer", [WORDS], stopwords=[LONG], locale="C"),
        "vocabulary": node_case(
            "TfIdfVectorizer",
            [WORDS],
            mode="TF",
            min_gram_length=1,
            max_gram_length=2,
            max_skip_count=0,
            ngram_counts=[0, 4],
            ngram_indexes=range(6),
            pool_strings=[*KEYS, "red", LONG, "the", "blue"],
        ),
        "categories": node_case("OneHotEncoder", [WORDS], domain=ML, cats_strings=KEYS),
        "mapper": node_case("CategoryMapper", [WORDS], domain=ML, cats_strings=KEYS, cats_int64s=[4, 5, 6, 7]),
        "labels": node_case("LabelEncoder", [WORDS], domain=ML, opset=2, keys_strings=KEYS, values_int64s=[4, 5, 6, 7]),
        "labels_in_a_tensor": node_case(
            "LabelEncoder",
            [WORDS],
            domain=ML,
            opset=4,
            keys_tensor=np.array(KEYS, dtype=object),
            values_int64s=[4, 5, 6, 7],
        ),
    }
)
