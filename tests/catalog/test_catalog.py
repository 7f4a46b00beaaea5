import datetime as dt
from dataclasses import replace

import pytest

from patients import synthetic
from qa.catalog.data import fingerprint
from qa.catalog.definitions import build_set, builtin_definition
from qa.catalog.language import question_language, record_language
from qa.catalog.mentions import count_mentions, numbers_stated
from qa.catalog.prompts import wording
from qa.catalog.recipes import Variant, recipe, recipe_names
from qa.catalog.site_patterns import implied_options


def question_set(name):
    return build_set(name, builtin_definition(name))


BREAST = question_set("breast")


@pytest.mark.parametrize("recipe_name", recipe_names())
@pytest.mark.parametrize("set_name", ["breast", "breast-study"])
def test_every_recipe_can_ask_all_21_questions(set_name, recipe_name):
    questions = question_set(set_name).questions
    assert list(questions) == [f"CQ{n}" for n in range(1, 22)]
    for question in questions.values():
        choice = recipe(recipe_name).choice(question, Variant(guidance=True))
        assert list(choice.spellings) == question.all_options
        assert len(set(choice.wordings)) == 2
        assert all(question.guidance in prompt.question for prompt in choice.wordings)
        spelled = [text for texts in choice.spellings.values() for text in texts]
        assert len(set(spelled)) == len(spelled)


def test_the_studys_set_has_fewer_options_and_its_own_rule():
    study = question_set("breast-study")
    assert study.question("CQ3").options == ["Left", "Right", "Bilateral"]
    assert [len(study.question(key).options) for key in ("CQ8", "CQ10")] == [19, 13]
    assert all(set(q.all_options) <= set(BREAST.question(q.key).all_options) for q in study.questions.values())
    assert "2015" in recipe("study").choice(study.question("CQ3"), Variant()).wordings[0].question
    assert "2015" not in recipe("study").choice(study.question("CQ1"), Variant()).wordings[0].question


def test_the_generators_truth_is_on_offer_and_never_contradicts_itself():
    for patient in synthetic.generate(72):
        truth = {key: value for key, value in patient.truth.items() if value is not None}
        assert all(value in BREAST.question(key).all_options for key, value in truth.items())
        assert [rule.message for rule in BREAST.contradictions if rule.holds(truth)] == []


def test_a_signature_follows_the_prompt_and_nothing_else():
    stem, side = recipe("stem"), BREAST.question("CQ3")
    variants = [
        Variant(),
        Variant(guidance=True),
        Variant(scorer="sum"),
        Variant(wordings=(1,)),
        Variant(free_text=True),
    ]
    assert len({stem.signature(side, variant) for variant in variants}) == len(variants)
    assert stem.signature(side, Variant(quotes=False)) == replace(stem, name="other").signature(side, Variant())


@pytest.mark.parametrize(("name", "released"), [("stem", "c1dd315dd7e5"), ("study", "37f72dee35b3")])
def test_stored_calibrators_and_adapters_still_fit_their_recipe(name, released):
    assert fingerprint([recipe(name).signature(each, Variant()) for each in BREAST.questions.values()]) == released


def test_braces_in_a_question_or_a_record_stay_text():
    assert "{record} {0}" in recipe("study").reading("{record} {0}").record
    assert "{answer}" in wording("en").prompt("fact", "{answer}", dt.date.min, [("{x}", "{y}")], ["{z}"]).question


@pytest.mark.parametrize(
    ("key", "text", "expected"),
    [
        ("CQ8", "pT1bN0M0", {"T1b": 1}),
        ("CQ8", "stage pTlc, pNO", {"T1c": 1}),
        ("CQ8", "ypT2 ypN1a, earlier cT3", {"ypT2": 1}),
        ("CQ10", "pT1bN0M0", {"N0": 1}),
        ("CQ10", "NO TUMOR. No tumor. pT2, pNO", {"N0": 1}),
        ("CQ10", "pN0(i+) and pN1mi", {"N0itc": 1, "N1mi": 1}),
        ("CQ10", "ypT2N1a", {"ypN1a": 1}),
        ("CQ3", "Vasemman rinnan karsinooma. Bilateral mammography.", {"Left": 1}),
        ("CQ5", "Invasive lobular carcinoma with ductal carcinoma in situ", {"Lobular": 1}),
        ("CQ8", "Sent to the lab. T2-weighted MRI, free T4 normal. Tx: letrozole. pT4b(m)N3aL1", {"T4": 1}),
        ("CQ10", "pT2N0(i+), pN1(mi)", {"N0itc": 1, "N1mi": 1}),
        ("CQ4", "DCIS. No evidence of invasive carcinoma.", {"DCIS": 1}),
        ("CQ6", "Did not receive neoadjuvant therapy. Ei saanut neoadjuvanttihoitoa.", {}),
        ("CQ12", "No bone metastases were seen. Ei luustometastaaseja.", {}),
        ("CQ16", "HER2 negative ER positive. Geeni ei ollut monistunut.", {"Negative": 2}),
        ("CQ19", "She declined radiotherapy. Radiotherapy was not given.", {}),
        ("CQ7", "gradus III, grade 2", {"Grade 2": 1, "Grade 3": 1}),
    ],
)
def test_mentions(key, text, expected):
    question = BREAST.question(key)
    counts = dict(zip(question.options, count_mentions(question, question.options, text), strict=True))
    assert {option: n for option, n in counts.items() if n} == expected


@pytest.mark.parametrize(
    ("key", "expected"), [("CQ13", ["90"]), ("CQ14", ["5"]), ("CQ15", ["20"]), ("CQ9", ["18"]), ("CQ11", ["2/14"])]
)
def test_numbers_stated(key, expected):
    text = "Tumour 18 mm, margin 1.5 mm. ER 90 %, PR: 5%, Ki-67 20 %. Metastasis in 2 of 14 nodes."
    assert numbers_stated(BREAST.question(key), text) == expected


@pytest.mark.parametrize(
    ("key", "text", "expected"),
    [("CQ13", "ER negative, PR 60 %", []), ("CQ13", "ER <1%", ["0"]), ("CQ11", "Review in 3/12.", [])],
)
def test_a_neighbours_figure_is_not_taken(key, text, expected):
    assert numbers_stated(BREAST.question(key), text) == expected


@pytest.mark.parametrize(
    ("key", "text", "expected"),
    [
        ("CQ8", "Tumor size: 1.8 x 2.6 cm. Specimen 14 x 9 cm.", ("T2",)),
        ("CQ8", "Invasiivisen karsinooman läpimitta (mm): 9", ("T1", "T1b")),
        ("CQ8", "Carcinoma is 3 mm from the margin.", ()),
        ("CQ10", "Sentinel node (0/1). Four of twelve axillary nodes are involved.", ("N2", "N2a")),
        ("CQ10", "The sentinel node is negative for carcinoma.", ("N0",)),
        ("CQ10", "Several of the nodes are soft.", ()),
    ],
)
def test_options_implied_by_a_measure(key, text, expected):
    assert implied_options(BREAST.question(key), text) == expected


@pytest.mark.parametrize(
    ("key", "text", "option"),
    [
        ("CQ3", " left", "Left"),
        ("CQ8", "pt1c", "T1c"),
        ("CQ13", "90 %", "90"),
        ("CQ9", "18.0", "18"),
        ("CQ11", "3/2", None),
    ],
)
def test_options_as_people_write_them(key, text, option):
    assert BREAST.question(key).option_named(text) == option


def test_languages():
    assert question_language("Milloin potilas leikattiin?", "en") == "fi"
    assert question_language("When was the operation?", "fi") == "en"
    assert [question_language("pTNM?", own) for own in ("en", "fi")] == ["en", "fi"]
    for patient in synthetic.generate(12):
        assert record_language(" ".join(patient.cells.values())) == patient.language
