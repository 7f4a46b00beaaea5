"""The prompts run on llama.cpp. SmolLM2-135M says nothing of how well a model judges."""

import pytest

from patients.audit import SYSTEM
from qa.answers.language_models import engines
from qa.engine.gguf_file import sha256_of, size_and_stamp
from tests import factories
from tests.screening.helpers import BIOPSY, candidate, person, screen_of


@pytest.mark.django_db
def test_a_criterion_is_scored_with_the_record_and_on_each_passage(model_file):
    # With no check, so that it is asked about passages as a larger one is.
    size, stamp = size_and_stamp(model_file)
    factories.model(file=str(model_file), sha256=sha256_of(model_file), size=size, modified_ns=stamp)
    patient = person("A", BIOPSY, haemoglobin="80")
    try:
        read, computed = candidate(screen_of(SYSTEM, [patient], "Breast cancer\nHb ≥ 9 g/dL"), patient).verdicts
    finally:
        engines.unload()
    scores = read.fact.answer.scores
    assert sum(scores["overall"].values()) == pytest.approx(1)
    assert all(0 < share < 1 for share in scores["passages"][0].values())
    assert [each["text"] for each in read.quotes] == [BIOPSY] * (read.value != "not_documented")
    assert (computed.value, computed.sure) == ("not_met", True)
