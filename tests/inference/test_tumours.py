"""What code proposes to the model, and what it derives from the model's verdicts."""

import datetime as dt

import pytest

from patients.records.text import Record, RecordEntry
from qa.catalog.definitions import build_set, builtin_definition
from qa.catalog.recipes import recipe
from qa.catalog.sites import Primary
from qa.inference.context import Context
from qa.inference.reports import differing_reports
from qa.inference.sections import locate
from qa.inference.tumours import find_tumours
from tests.scripted import ScriptedReader

LEFT = "Left breast, mastectomy: invasive ductal carcinoma."
QUESTIONS = build_set("breast", builtin_definition("breast")).questions


def entry(text, year=2018, kind="pathology"):
    return RecordEntry(year, dt.date(year, 3, 1), None, kind, (), text)


def context(*entries, reader=None, **fields):
    return Context(Record(entries), recipe("stem"), reader or ScriptedReader(), **fields)


def found(*entries, **fields):
    return [(f.primary.place(), f.primary.diagnosed, f.sure) for f in find_tumours(context(*entries, **fields))]


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("Rt breast: invasive carcinoma.", "right breast"),
        ("Procedure: lumpectomy.\nSpecimen laterality: Right.\nHistologic type: invasive carcinoma.", "right breast"),
        ("Invasive carcinoma.\nSpecimen: breast.\nLaterality: Left.", "left breast"),
        ("Mamma l.dx: carcinoma ductale.", "right breast"),
        ("Oik. rinta, paksuneulanäyte: duktaalinen karsinooma.", "right breast"),
        ("Specimens: A. Left breast. B. Right breast.\nDiagnosis:\nA. Invasive carcinoma.\nB. Benign.", "left breast"),
        ("Left breast: a cyst.\nSigmoid colon: adenocarcinoma.", "colon or rectum"),
        ("RUL, wedge: adenocarcinoma.", "right lung"),
    ],
)
def test_a_diagnosis_is_proposed_for_the_organ_and_side_of_its_heading(text, place):
    (located,) = (
        each for each in locate(entry(text)) if "carcinoma" in each.passage.text or "karsi" in each.passage.text
    )
    assert [each.place() for each in located.places] == [place]


@pytest.mark.parametrize("verdict", ["spread", "benign", "suspected", "relative", "silent"])
def test_the_model_and_no_word_decides_that_a_passage_is_of_no_primary(verdict):
    reader = ScriptedReader()
    reader.cancer = lambda prompt: verdict if "right" in prompt else "primary"
    assert found(entry(LEFT), entry("Right breast: carcinoma.", 2022), reader=reader) == [
        ("left breast", "2018-03-01", True)
    ]


def test_later_reports_on_the_same_place_are_the_same_tumour_and_are_quoted():
    (tumour,) = find_tumours(context(entry(LEFT), entry("Addendum on the left breast carcinoma: PIK3CA.", 2024)))
    assert (tumour.primary.diagnosed, [each.entry.date.year for each in tumour.passages]) == (
        "2018-03-01",
        [2018, 2024],
    )


def test_each_side_and_each_organ_is_a_tumour_the_earliest_first():
    entries = entry("Bilateral mastectomy. Left: carcinoma. Right: carcinoma."), entry("Rectum: carcinoma.", 2015)
    assert [place for place, *_ in found(*entries)] == ["colon or rectum", "left breast", "right breast"]


def test_a_note_gives_only_the_date_that_it_states_and_a_relative_gives_none():
    assert found(entry("She had left breast cancer in 2009.", kind="note")) == [("left breast", "2009", True)]
    assert found(entry("History of left breast cancer.", kind="note")) == [("left breast", "", True)]
    assert found(entry(LEFT), entry("Mother had breast cancer 1998.", 2019, "note"))[0][1] == "2018-03-01"


def test_a_second_tumour_in_the_same_breast_needs_the_report_to_say_so():
    reader = ScriptedReader()
    reader.favours = ["Yes"]
    entries = entry(LEFT), entry("Left breast: lobular carcinoma, a new primary.", 2024)
    assert [date for _, date, _ in found(*entries, reader=reader)] == ["2018-03-01", "2024-03-01"]


def test_history_that_is_copied_forward_costs_no_more_checks():
    reader = ScriptedReader()
    found(entry(LEFT), *(entry(f"Visit {n}: left breast cancer.", 2019 + n, "note") for n in range(9)), reader=reader)
    assert len(reader.checks) == 1


def test_a_model_too_small_to_judge_leaves_a_second_tumour_to_a_person():
    entries = entry(LEFT), entry("Right breast: carcinoma.", 2022)
    assert [sure for *_, sure in found(*entries, judges=False)] == [True, False]


def test_a_tumours_question_reads_every_entry_and_quotes_none_about_the_other():
    both = entry("A. Left breast: carcinoma. ER 95 %.\nB. Right breast: carcinoma. ER 0 %.")
    tumours = Primary("breast", "left", "2018", 1), Primary("breast", "right", "2018", 2)
    asked = context(both, entry("On letrozole.", 2019, "note"), tumour=1, tumours=tumours)
    assert asked.record.text in asked.reading_of(asked.record).record
    assert {each.text for each in asked.passages} == {"A. Left breast: carcinoma.", "ER 95 %.", "On letrozole."}
    assert "left breast (2018)" in asked.focus() and "ER 0" not in asked.body


class TestDifferingReports:
    def values(self, key, *texts, supports=True):
        reader = ScriptedReader()
        reader.quotes = supports
        entries = (entry(text, 2018 + n) for n, text in enumerate(texts))
        return [value for value, _ in differing_reports(context(*entries, reader=reader), QUESTIONS[key])], reader

    def test_two_figures_of_one_class_agree_and_the_model_is_not_asked(self):
        values, reader = self.values("CQ13", "ER 90%.", "ER 95%.")
        assert (values, reader.checks) == ([], [])

    def test_a_result_in_words_is_not_checked_as_a_percentage(self):
        _, reader = self.values("CQ13", "ER 90 %.", "ER negative.")
        assert ["percentage" in prompt for _, prompt in reader.checks] == [True, False]

    def test_two_sizes_do_not_differ(self):
        assert self.values("CQ9", "Tumour size 12 mm.", "Tumour size 18 mm.")[0] == []

    @pytest.mark.parametrize("first", ["ER 90 %.", "ER positive (Allred 8/8)."])
    def test_a_receptor_that_is_lost_differs(self, first):
        assert self.values("CQ13", first, "Liver: carcinoma. ER negative.")[0] == ["Positive", "Negative"]

    def test_the_model_says_which_of_two_results_in_a_sentence_is_the_specimens(self):
        def supports(prompt):
            return ("3+" in prompt) == ("Answer: Positive" in prompt)

        texts = "HER2 negative.", "HER2 3+ (primary was HER2 negative)."
        assert self.values("CQ16", *texts, supports=supports)[0] == ["Negative", "Positive"]

    def test_a_value_that_the_model_finds_to_be_of_something_else_differs_from_nothing(self):
        texts = "DCIS, grade 3.", "Invasive carcinoma, grade 2."
        assert self.values("CQ7", *texts, supports=lambda prompt: "DCIS" not in prompt)[0] == []
