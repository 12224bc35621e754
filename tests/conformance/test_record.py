"""The conformance run's own bookkeeping, and what no backend case shows."""

import pytest

from tools.conformance import outcomes, page
from tools.conformance.outcomes import Outcome
from tools.conformance.suite import backend_cases


def test_every_backend_case_has_a_record():
    assert {case.name for case in backend_cases()} <= outcomes.read().keys()


@pytest.mark.parametrize(
    ("now", "recorded", "worse"),
    [
        (Outcome("mismatch"), Outcome("pass"), True),
        (Outcome("pass", ("axes",)), Outcome("pass"), True),
        (Outcome("pass", ("axes", "x")), Outcome("pass", ("axes",)), True),
        (Outcome("pass"), Outcome("pass", ("axes",)), False),
        (Outcome("mismatch"), Outcome("refused"), False),
    ],
)
def test_what_counts_as_a_regression(now, recorded, worse):
    assert now.is_worse_than(recorded) == worse


def test_every_version_of_every_operator_has_a_rule_or_a_function():
    firsts = page.first_opsets()
    missing = {
        name
        for (domain, name), schemas in page.schemas_by_operator().items()
        if not all(page.is_supported(schema, firsts.get((domain, name))) for schema in schemas)
    }
    assert missing == {"CastMap", "DictVectorizer", "Gradient", "ImageDecoder"}
