import pytest

from qa.inference.grading import expects_silence, is_evidence, is_right


@pytest.mark.parametrize(
    ("expected", "right", "wrong"),
    [
        (["2010-07-10"], ["7/10/10", "On 10 July 2010."], ["July 2010", "2010-07-11"]),
        (["1.3 cm"], ["13 mm", "It was 1.3 CM"], ["1.3 mm", "11.3 cm"]),
        (["12"], ["Twelve cycles"], ["120", "1.2"]),
        (["No"], ["No", "Ei", "No, never"], ["Yes", "Node-negative"]),
        (["3A | IIIA"], ["Stage 3A", "stage IIIA"], ["Stage 3B", "3"]),
        (["T1c"], ["pT1c"], ["T1a", "T1"]),
        (["docetaxel", "tamoxifen"], ["Tamoxifen; Docetaxel"], ["Docetaxel"]),
        (["liver metastasis"], ["Metastases in the liver"], ["No liver metastases"]),
        (["no distant metastases"], ["No evidence of distant metastases"], ["Distant metastases"]),
        (["ER positive"], ["ER positive, PR negative"], ["ER negative, PR positive"]),
        (["grade 2"], ["Ductal, grade 2"], ["Grade 3, 2 nodes"]),
        (["1200 mg"], ["1,200 mg"], ["1.2 mg"]),
        (["hypertension"], ["Hypertension."], ["Hyperthyroidism"]),
    ],
)
def test_a_reply_is_graded_by_its_words_and_figures(expected, right, wrong):
    assert [reply for reply in right + wrong if is_right(reply, expected)] == right


def test_not_documented_is_known_in_both_languages():
    answers = ["not documented.", "Ei kirjattu", "Unknown", "No", "Unknown primary"]
    assert [expects_silence([each]) for each in answers] == [True, True, True, False, False]


def test_a_quote_may_be_longer_or_shorter_than_the_known_evidence():
    quotes = ["Surgical MARGINS are\nnegative.", "margins negative", "No margins are negative.", "Margins."]
    assert [is_evidence(quote, ["margins are negative"]) for quote in quotes[:3]] == [True, True, False]
    assert not is_evidence(quotes[3], ["The margins were all well clear"])
