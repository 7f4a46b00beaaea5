import pytest

from patients.records.text import RecordEntry
from qa.inference.evidence import Claim
from qa.inference.passages import Passage

TEXT = "Biopsy of the left lower lobe of the lung showed metastatic carcinoma, 12 mm, consistent with a breast primary."


@pytest.mark.parametrize(
    ("answer", "stands"),
    [
        ("Metastases in the left lung", True),
        ("Metastatic carcinoma of 1.2 cm, consistent with a breast primary, in the lower lung field", True),
        ("Metastases in the right lung", False),
        ("Metastases in the left upper lobe of the lung", False),
        ("Metastatic carcinoma consistent with a breast primary, in the right lower lobe of the lung", False),
        ("Metastatic carcinoma, 21 mm", False),
    ],
)
def test_a_passage_with_most_of_an_answers_words_need_not_state_it(answer, stands):
    passage = Passage(RecordEntry(1, None, None, "note", (), TEXT), 0, len(TEXT))
    assert Claim("What did the biopsy show?", answer).stands_in(passage) == stands
