"""Corners in which ONNX's older tests and reference disagreed with its text, and with the runtimes."""

import numpy as np
from nodes import node_case, node_model
from support import batch, case, parse, random, refusal


def resize(mapping, mode, scales, roi=None, **attributes):
    return node_case(
        "Resize",
        [random(1, 2, 5, 7)],
        constants=[None if roi is None else np.float32(roi), np.float32([1, 1, *scales])],
        coordinate_transformation_mode=mapping,
        mode=mode,
        **attributes,
    )


CROP = [0, 0, 0.1, 0.2, 1, 1, 0.9, 0.8]
WORDS = {
    "min_gram_length": 1,
    "max_gram_length": 2,
    "max_skip_count": 0,
    "ngram_counts": [0, 3],
    "pool_int64s": [5, 7, 9, 7, 9],
    "weights": [0.5, 2.0, 8.0, 3.0],
}
TOKENS = np.int64([5, 7, 7, 9, 9, 9])

test_agrees_with_onnx_runtime = batch(
    {
        "corners_linear": resize("align_corners", "linear", [0.5, 0.5]),
        "corners_cubic": resize("align_corners", "cubic", [1.7, 1.3]),
        "corners_nearest": resize("align_corners", "nearest", [1.5, 0.7]),
        "corners_to_one_row": resize("align_corners", "linear", [0.3, 1.5]),
        "corners_at_run_time_sizes": case(
            parse(
                """g (float[1, 1, h, 3] x) => (y) {
                y = Resize <mode = "linear", coordinate_transformation_mode = "align_corners"> (x, "", scales) }""",
                scales=np.float32([1, 1, 1.5, 1.5]),
            ),
            "--dim",
            "h=1..7",
            inputs=[{"x": random(1, 1, h, 3)} for h in (1, 4, 7)],
        ),
        "crop_linear": resize("tf_crop_and_resize", "linear", [0.75, 0.5], CROP),
        "crop_nearest": resize("tf_crop_and_resize", "nearest", [1.5, 0.6], CROP),
        "unpool_counts_in_the_output_shape": node_case(
            "MaxUnpool",
            [random(1, 1, 2, 2), np.int64([[[[0, 3], [10, 24]]]])],
            constants=[np.int64([1, 1, 5, 5])],
            kernel_shape=[2, 2],
            strides=[2, 2],
        ),
        **{
            f"{mode}_weights_follow_the_pool": node_case(
                "TfIdfVectorizer", [TOKENS], mode=mode, ngram_indexes=[2, 0, 3, 1], **WORDS
            )
            for mode in ("IDF", "TFIDF")
        },
    }
)


def test_a_column_has_one_weight():
    model = node_model("TfIdfVectorizer", [TOKENS], mode="IDF", ngram_indexes=[0, 0, 1, 2], **WORDS)
    assert "share the column 0" in refusal(model)
