"""What one entry is read as."""

import pytest

from qa.catalog.vocabulary import vocabulary
from qa.inference.course.reading.source import sources_of
from tests.course.helpers import brief, events, record_of


def results(text, kind="pathology", **verdicts):
    found = events(f"2020-01-01|{kind}|{text}", **verdicts)
    return [(each.name, each.value, each.sure) for each in found if each.kind == "result"]


def test_a_heading_stands_over_its_list_as_far_as_a_blank_line_or_a_label():
    text = "Earlier:\nEC\n2019: Taxol\n- Xeloda: 6 cycles\nPlan: olaparib\n\nAllergies:\nSulfa\nLatex\n\nWell"
    (entry,) = record_of(f"2020-01-01|{text}").entries
    assert [each.shown for each in sources_of(entry, vocabulary(), None)] == [
        "Earlier: EC",
        "Earlier: 2019: Taxol",
        "Earlier: - Xeloda: 6 cycles",
        "Plan: olaparib",
        "Allergies: Sulfa",
        "Allergies: Latex",
        "Well",
    ]


def test_a_drug_in_a_list_of_plans_is_planned_and_the_same_line_under_another_heading_is_no_copy():
    line = "Olaparib 300 mg by mouth twice a day"
    planned = f"2020-01-01|Plan:\nScan\n{line}"
    assert brief(events(planned)) == [("olaparib", "planned", "", "")]
    assert [each.ongoing for each in events(planned, f"2020-02-01|Continues:\nIron\n{line}")] == [True]


def test_the_later_half_of_a_sequence_is_only_planned_when_it_starts():
    found = {each.name: each.status for each in events("2020-01-01|AC-T started.")}
    assert found == {"doxorubicin": "given", "cyclophosphamide": "given", "paclitaxel": "planned"}
    assert {each.status for each in events("2020-01-01|Had AC-T.")} == {"given"}


def test_a_regimen_whose_name_has_two_meanings_is_unsure():
    assert {(each.status, each.sure) for each in events("2020-01-01|TC started.")} == {("given", False)}


def test_a_lesion_is_only_suspected_until_something_is_called_a_metastasis():
    scan = "2020-01-01|imaging|Lesions in the liver."
    assert brief(events(scan), "disease") == [("liver metastasis", "suspected", "2020-01-01", "")]
    assert {each.status for each in events(scan, "2020-02-01|Bone metastases.")} == {"present"}


def test_metastatic_is_unsure_with_no_site_and_nothing_if_said_of_nodes():
    assert [(each.name, each.sure) for each in events("2020-01-01|Metastatic cancer.")] == [
        ("distant metastasis", False)
    ]
    assert events("2020-01-01|Metastatic to two axillary nodes.") == []


@pytest.mark.parametrize("stage", ["pT2N1M0", "cT3N2aM0", "pT1cN1miM0", "T2NxcM0"])
def test_m0_is_read_within_a_stage_and_the_organ_beside_it_is_the_primarys(stage):
    found = events(
        f"2020-01-01|Lung cancer, {stage}.", finding=lambda prompt: "absent" if "distant" in prompt else "present"
    )
    assert [(each.name, each.status, each.sure) for each in found] == [("distant metastasis", "absent", True)]


def test_m1_is_read_within_a_stage():
    assert brief(events("2020-01-01|Cancer, cT3N2M1b."), "disease")[0][:2] == ("distant metastasis", "present")


@pytest.mark.parametrize("text", ["No brain metastases.", "No metastases on the scan of 2015."])
def test_a_denial_for_one_organ_or_from_long_ago_is_unsure_and_replaces_no_sure_one(text):
    assert [(each.status, each.sure) for each in events(f"2020-06-01|{text}")] == [("absent", False)]
    assert [each.start for each in events("2020-01-01|No metastases.", f"2020-06-01|{text}")] == ["2020-01-01"]


@pytest.mark.parametrize(("sizes", "grown"), [("21 mm (was 1.2 cm)", True), ("14 mm (was 12 mm)", False)])
def test_growth_from_two_sizes_is_an_unsure_progression(sizes, grown):
    found = events(f"2020-01-01|imaging|The liver metastasis is {sizes}.")
    assert [each.sure for each in found if each.name == "progression"] == [False] * grown


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("HER2 2+.", "equivocal"),
        ("HER2 2+, FISH amplified.", "positive"),
        ("HER2 2+, ISH not amplified.", "low"),
        ("HER2 1+, SISH amplified.", "positive"),
        ("HER2 0, ISH not amplified.", "negative"),
        ("ER >95%.", "positive"),
        ("ER 1-10 %.", "positive"),
    ],
)
def test_a_figure_gives_a_receptors_result(text, value):
    assert [each[1:] for each in results(text)] == [(value, True)]


def test_a_report_that_gives_a_receptor_both_ways_shows_both_as_unsure():
    assert results("Left: ER 90%, right: ER 0%.") == [("ER", "positive", False), ("ER", "negative", False)]


def test_a_result_needs_a_word_for_it_whatever_the_model_says():
    assert results("BRCA2 was sent.", "note") == results("KRAS wt.", "note") == []
    assert results("KRAS G12C.", "note") == [("KRAS", "positive", True)]


def test_a_listed_number_needs_no_model_and_one_in_a_sentence_does():
    found = results("CEA 12 (was 8), ECOG 1. Repeat the PSA in 3 months.", "note", chooses=lambda prompt: "silent")
    assert found == [("CEA", "12", True), ("ECOG", "1", True)]


def test_pr_is_a_response_or_a_receptor_and_not_both():
    found = events("2020-01-01|pathology|PR 40%.", "2021-01-01|PR on the scan.", finding=lambda prompt: "present")
    assert [(each.name, each.start[:4]) for each in found] == [("PR", "2020"), ("response", "2021")]


@pytest.mark.parametrize(
    ("text", "allergens"),
    [
        ("Allergies: penicillin, ASA.", {"penicillin", "asa"}),
        ("Allergies:\nPenicillin\nAspirin", {"penicillin", "aspirin"}),
        ("Kodeiiniallergia ja penisilliiniyliherkkyys.", {"kodeiini", "penisilliini"}),
        (
            "Allergies: penicillin (severe swelling, lips, tongue, face, throat, hands, feet), aspirin.",
            {"penicillin", "aspirin"},
        ),
    ],
)
def test_no_allergen_is_lost(text, allergens):
    assert {each.name.removeprefix("allergy: ") for each in events(f"2020-01-01|{text}")} == allergens


def test_a_list_whose_lines_have_labels_keeps_its_heading():
    (entry,) = record_of("2020-01-01|Allergies:\nPenicillin: rash\nSulfa: hives").entries
    assert [each.shown for each in sources_of(entry, vocabulary(), None)][1] == "Allergies: Sulfa: hives"


def test_a_drug_that_the_vocabulary_lacks_is_mentioned_and_never_given():
    found = events("2020-01-01|Continues examplinib and Herceptin. Her mother had samplumab.")
    assert {each.name: each.status for each in found} == {"examplinib": "unclear", "trastuzumab": "given"}


@pytest.mark.parametrize(
    ("text", "status", "start"),
    [
        ("Continues, and has been on letrozole for 3 months.", "given", "2019-10"),
        ("Continue letrozole for 5 years.", "given", ""),
        ("Continues with letrozole from 20 Feb.", "planned", "2020-02-20"),
        ("Continues letrozole, taken since February.", "given", ""),
    ],
)
def test_a_start_is_counted_from_the_entry_only_where_the_words_allow(text, status, start):
    assert brief(events(f"2020-01-15|{text}")) == [("letrozole", status, start, "")]


def test_a_date_with_two_readings_goes_by_the_entry_that_has_one_of_them():
    found = events("2009-09-02|Admitted.", "2009-12-01|Had a mastectomy on 9/2/09.")
    assert found[0].start == "2009-09-02"


def test_a_year_does_not_replace_the_month_of_an_operations_report():
    found = events("2009-09-04|pathology|Left mastectomy: carcinoma.", "2009-12-01|Had a mastectomy in 2009.")
    assert [each.start for each in found] == ["2009-09"]


def test_chemotherapy_that_is_never_named_again_does_not_go_on_for_years():
    assert [each.ongoing for each in events("2020-01-01|Docetaxel started.", "2023-01-01|Well.")] == [False]
