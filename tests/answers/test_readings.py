"""T and N are read as the record states them, and from the size and the nodes that the model picks."""

import re

import pytest
from django.urls import reverse
from hypothesis import given, settings
from hypothesis import strategies as st

from patients.audit import SYSTEM
from qa.answers.assessment import stored_observation
from qa.facts.resolver import fact_of
from qa.inference.checks import Checker
from qa.inference.passages import Pick
from qa.inference.readings import nodes
from qa.inference.readings.nodes import without_totals
from qa.pipeline import submission
from tests import factories


def ask(text, key, name="P2"):
    patient = factories.patient(name, text, kind="pathology")
    return factories.answered(submission.ask_standard(SYSTEM, patient.public_id, [key])[0])


def codes(answer):
    return [reason["code"] for reason in fact_of(answer).reasons]


def picks_size(reader, millimetres, *favours):
    reader.favours = [str(millimetres), *favours]
    reader.length = lambda prompt: "tumour" if f"What is {millimetres} mm" in prompt else "other"


def reads_nodes(reader, *favours):
    reader.favours = favours
    reader.nodes = lambda prompt: (
        "silent" if "Review" in prompt else "negative" if re.search("negative|free", prompt) else "positive"
    )


def test_the_size_that_the_model_picks_gives_the_class(reader, model):
    picks_size(reader, 18)
    answer = ask("The specimen is 90 mm long. Invasive carcinoma 18 mm in a tumour bed of 45 mm.", "CQ8")
    (quote,) = answer.quotes
    assert (answer.value, quote["figure"], quote["gives"], quote["edition"]) == ("T1c", "18 mm", "T1c", "UICC TNM 8")
    assert quote["text"].startswith("Invasive carcinoma")


def test_a_length_that_is_no_tumours_gives_no_class(reader, model):
    reader.favours = ["62", "Unknown"]
    answer = ask("CT: a liver mass of 62 mm.", "CQ8")
    assert (answer.value, answer.scores["derived"]) == ("Unknown", [])


def test_readings_that_agree_raise_the_confidence_and_both_are_shown(reader, model):
    picks_size(reader, 23, "T2")
    reader.mass = 0.3
    both, alone = ask("Carcinoma of 23 mm. Staged as pT2.", "CQ8"), ask("Carcinoma. Staged as pT2.", "CQ8", "P3")
    assert (both.value, alone.value, both.conflicts) == ("T2", "T2", [])
    assert both.confidence > alone.confidence
    assert [quote["text"] for quote in both.quotes] == ["Staged as pT2.", "Carcinoma of 23 mm."]


def test_readings_that_differ_are_shown_with_both_passages(reader, model, browse, clinician):
    picks_size(reader, 23, "T1c")
    answer = ask("Carcinoma of 23 mm. Staged as pT1c.", "CQ8")
    assert (answer.value, answer.quotes[0]["text"]) == ("T1c", "Staged as pT1c.")
    assert [(each["text"], each["gives"]) for each in answer.conflicts] == [("Carcinoma of 23 mm.", "T2")]
    assert "readings_differ" in codes(answer)
    page = browse(clinician).get(reverse("chart", args=[answer.job.version.patient.public_id])).text
    assert "Read as 23 mm, which is T2 by UICC TNM 8" in page and "own figures give another answer" in page


def test_the_size_gives_the_letter_that_a_stated_class_lacks(reader, model):
    picks_size(reader, 18, "T1")
    answer = ask("Carcinoma of 18 mm. Staged as pT1.", "CQ8")
    assert (answer.value, answer.conflicts, answer.quotes[0]["figure"]) == ("T1c", [], "18 mm")


def test_a_class_that_does_not_go_by_size_differs_from_none(reader, model):
    picks_size(reader, 12, "T4")
    answer = ask("Carcinoma of 12 mm, ulcerating the skin. Staged as pT4b.", "CQ8")
    assert (answer.value, answer.conflicts, "readings_differ" in codes(answer)) == ("T4", [], False)


@pytest.mark.parametrize(
    ("text", "any_involved", "ratio", "stage"),
    [
        ("Level I nodes 3/10, level II nodes 2/5.", "Yes", "5/15", "N2a"),
        ("12 of 12 lymph nodes negative.", "No", "0/12", "N0"),
        ("Metastasis in two of fourteen lymph nodes (2/14). Page 1 of 2.", "Yes", "2/14", "N1a"),
        ("Sentinel node 1/1. Second sentinel node 1/1. Axillary nodes 2/9. All nodes: 4/11.", "Yes", "4/11", "N2a"),
        ("13 of 15 lymph nodes are negative.", "Yes", "2/15", "N1a"),
        ("Lymph nodes with macrometastases: 5. Total examined: 14.", "Yes", "5/14", "N2a"),
        ("One sentinel node with carcinoma. Axillary nodes are all benign (0/12).", "Yes", "1/13", "N1a"),
    ],
)
def test_nodes_are_added_up_across_specimens(reader, model, text, any_involved, ratio, stage):
    reads_nodes(reader, any_involved)
    assert (ask(text, "CQ11").value, ask(text, "CQ10", "P3").value) == (ratio, stage)


def test_nodes_that_are_not_counted_give_a_class_and_no_ratio(reader, model):
    reads_nodes(reader, "No")
    assert ask("The nodes are negative.", "CQ10").value == "N0"
    assert ask("The nodes are negative.", "CQ11", "P3").scores["derived"] == ["Unknown"]


def test_a_figure_that_counts_no_nodes_gives_no_class(reader, model):
    reads_nodes(reader, "Unknown")
    assert ask("No enlarged nodes. Review in 6/12.", "CQ10").scores["derived"] == []


def test_a_stated_all_clear_is_shown_with_the_involved_nodes(reader, model):
    reads_nodes(reader, "Yes", "N0")
    answer = ask("Staged as pN0 at first. Then metastasis was found in 2 of 9 nodes.", "CQ10")
    assert [each["figure"] for each in answer.conflicts] == ["2/9"]
    assert "readings_differ" in codes(answer)


def test_involved_nodes_with_no_count_stand_against_an_all_clear(reader, model):
    reads_nodes(reader, "Yes", "N0")
    answer = ask("Sentinel lymph node: metastatic carcinoma. Axillary nodes negative (0/12).", "CQ10")
    assert [each["text"] for each in answer.conflicts] == ["Sentinel lymph node: metastatic carcinoma."]
    assert answer.scores["derived"] == ["N1a"]


def test_a_figure_does_not_overrule_a_class_that_other_findings_give(reader, model):
    picks_size(reader, 18, "T4")
    reader.mass = 1.0
    assert ask("Carcinoma of 18 mm, which ulcerates the skin.", "CQ8").probabilities["T4"] > 0.2


def test_a_count_that_comes_twice_is_taken_once_and_doubted(reader, model):
    reads_nodes(reader, "Yes")
    once, twice = ask("Sentinel nodes 2/3.", "CQ11"), ask("Sentinel nodes 2/3. In summary, nodes: 2/3.", "CQ11", "P3")
    assert (once.value, twice.value) == ("2/3", "2/3")
    assert twice.scores["derived_chance"] < once.scores["derived_chance"]


def test_a_small_total_may_be_a_specimen_and_is_doubted(reader, model):
    reads_nodes(reader, "Yes")
    small = ask("Node A: 0/2. Node B: 1/3. Nodes: 1/5.", "CQ11")
    large = ask("Node A: 0/2. Node B: 1/13. Nodes: 1/15.", "CQ11", "P3")
    assert (small.value, large.value) == ("1/5", "1/15")
    assert small.scores["derived_chance"] < large.scores["derived_chance"]


@pytest.mark.parametrize(("yes", "stage"), [(0.6, "N0"), (0.99, "N1a")])
def test_negative_counts_outweigh_a_leaning_to_yes_and_not_a_conviction(reader, model, monkeypatch, yes, stage):
    reads_nodes(reader, "N1a")
    monkeypatch.setattr(nodes, "ask_record", lambda *_: {"Yes": yes, "No": (1 - yes) / 3, "Unknown": (1 - yes) * 2 / 3})
    assert ask("Sentinel nodes are negative (0/3).", "CQ10").value == stage


def test_words_that_the_model_turns_down_do_not_count(reader, model):
    reader.favours, reader.quotes = ["Unknown"], False
    observation = stored_observation(ask("Grade 3 diarrhoea.", "CQ7").scores)
    assert (observation.turned_down, sum(observation.mentions), sum(observation.stated)) == (("Grade 3",), 1, 0)


@pytest.mark.parametrize("subject", ["lymphovascular", "lymph vascular space"])
@pytest.mark.parametrize(("says", "value"), [("No", "No"), ("silent", "Yes")])
def test_a_passage_read_alone_outweighs_a_leaning_of_the_whole_record(reader, model, says, value, subject):
    reader.favours, reader.chooses = ["Yes", "No"], lambda prompt: says
    answer = ask(f"A carcinoma. No {subject} invasion is seen.", "CQ26")
    assert (answer.value, answer.scores["named"]) == (value, "" if says == "silent" else "No")


def test_a_leaning_on_a_passage_without_the_subjects_words_gives_no_yes(reader, model, monkeypatch):
    reader.favours, reader.mass = ["Unknown"], 0.5
    monkeypatch.setattr(Checker, "choose", lambda *_: {"Yes": 0.69, "No": 0.21, "silent": 0.1})
    assert ask("Invasion of the skin by carcinoma.", "CQ26").value == "Unknown"


def test_a_passage_does_not_overrule_a_model_that_is_sure_of_the_whole_record(reader, model):
    reader.favours, reader.chooses = ["Grade 2"], lambda prompt: "Grade 3" if "Biopsy" in prompt else "silent"
    answer = ask("Biopsy: grade 3 carcinoma. Amended after the operation to grade 2.", "CQ7")
    assert (answer.value, answer.scores["named"]) == ("Grade 2", "")


def test_the_model_is_told_what_a_synonym_means(reader, model):
    reader.favours, reader.mass = ["Grade 3"], 0.5
    reader.chooses = lambda prompt: "Grade 2" if '"moderately differentiated" is Grade 2' in prompt else "silent"
    assert ask("Invasive carcinoma, moderately differentiated.", "CQ7").value == "Grade 2"


def test_a_model_that_cannot_judge_has_no_second_reading(reader, model, monkeypatch):
    monkeypatch.setattr(type(model), "judges_passages", False)
    picks_size(reader, 23, "T2")
    answer = ask("Carcinoma of 23 mm.", "CQ8")
    assert (answer.scores["derived"], answer.quotes, reader.checks) == ([], [], [])


def test_a_model_that_cannot_judge_quotes_no_passage_for_a_code_that_is_not_there(reader, model, monkeypatch):
    monkeypatch.setattr(type(model), "judges_passages", False)
    reader.favours = ["T1"]
    answer = ask("The tumour's pathological T class is pT3, and the stage pN1.", "CQ8")
    assert (answer.value, answer.quotes) == ("T1", [])


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.lists(st.integers(1, 30).flatmap(lambda of: st.tuples(st.integers(0, of), st.just(of))), min_size=2, max_size=6),
    st.booleans(),
)
def test_a_total_beside_its_specimens_is_not_added_again(specimens, first):
    total = tuple(map(sum, zip(*specimens, strict=True)))
    stated = [total, *specimens] if first else [*specimens, total]
    assert [(each.value, each.of) for each in without_totals([Pick(*each, 1.0, ()) for each in stated])] == [total]
