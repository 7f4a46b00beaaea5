"""What the entries tell is joined into events."""

import pytest

from tests.course.helpers import brief, events


def test_a_plan_is_not_given_until_an_entry_says_so():
    planned = "2024-02-13|We will give olaparib from 20 Feb."
    assert brief(events(planned)) == [("olaparib", "planned", "2024-02-20", "")]
    (course,) = events(planned, "2024-05-02|Continues Lynparza.")
    assert (course.status, course.start, course.start_inferred, course.ongoing) == ("given", "2024-02-20", True, True)
    assert [quote["date"] for quote in course.quotes] == ["2024-02-13", "2024-05-02"]


def test_what_was_planned_and_then_had_cites_the_passage_that_gives_it():
    (course,) = events("2018-03-20|Plan paclitaxel.", "2019-01-15|Had paclitaxel.")
    assert [quote["text"] for quote in course.quotes] == ["Plan paclitaxel.", "Had paclitaxel."]


def test_what_starts_after_its_entry_is_a_plan_whatever_the_model_says():
    assert brief(events("2024-02-13|Starting olaparib on 20.2.2024.")) == [("olaparib", "planned", "2024-02-20", "")]


def test_a_plans_month_is_not_last_years():
    assert brief(events("2025-04-22|We will give olaparib in July.")) == [("olaparib", "planned", "", "")]


def test_a_refusal_and_a_relatives_treatment_are_not_given():
    found = events("2020-01-01|Her mother had a mastectomy. She declined tamoxifen.")
    assert brief(found) == [("tamoxifen", "refused", "", "")]


def test_a_regimen_is_its_drugs_and_their_class_is_no_treatment_beside_them():
    found = events("2020-01-01|Had chemotherapy.", "2020-01-20|Had ECx4.")
    assert {each.name for each in found} == {"epirubicin", "cyclophosphamide"}


def test_a_class_stands_where_its_drugs_are_not_named():
    found = events("2020-01-01|Had chemotherapy in 2001.", "2020-03-01|Docetaxel started.")
    assert brief(found) == [("chemotherapy", "given", "2001", ""), ("docetaxel", "given", "2020-03", "")]


def test_history_that_is_copied_forward_is_one_event_and_reopens_nothing():
    told = "Tamoxifen started. Continues tamoxifen."
    (course,) = events(f"2019-01-15|{told}", "2020-03-02|Stop tamoxifen.", f"2021-06-01|{told}")
    assert (course.status, course.start, course.end, course.ongoing) == ("stopped", "2019-01", "2020-03", False)


def test_a_short_line_that_comes_again_may_be_news_and_is_unsure():
    found = events("2022-01-01|Progression.", "2024-01-01|Progression.")
    assert [(each.start, each.sure) for each in found] == [("2022-01-01", True), ("2024-01-01", False)]


def test_old_radiotherapy_that_is_retold_does_not_carry_out_a_new_plan():
    found = events("2010-08-30|Had radiotherapy.", "2011-03-01|Plan radiotherapy.", "2011-04-01|She had XRT before.")
    assert [each.status for each in found] == ["given", "planned"]


def test_a_drug_that_is_given_again_years_later_has_two_courses():
    found = events("2015-02-01|Paclitaxel started.", "2021-07-01|Weekly paclitaxel is started again.")
    assert [each.start for each in found] == ["2015-02", "2021-07"]


def test_a_held_drug_is_current_until_it_is_stopped():
    history = ["2025-05-06|T-DXd started today.", "2026-12-16|T-DXd held."]
    assert [(each.status, each.ongoing) for each in events(*history)] == [("held", True)]
    assert brief(events(*history, "2026-12-29|T-DXd stopped.")) == [
        ("trastuzumab deruxtecan", "stopped", "2025-05-06", "2026-12")
    ]


@pytest.mark.parametrize(
    ("other", "start"), [("Seen on 7/30/10.", "2010-07-10"), ("Seen on 30/7/10.", "2010-10-07"), ("Well.", "2010")]
)
def test_a_date_with_two_readings_goes_by_the_records_others_or_stays_partial(other, start):
    assert events("2011-02-01|Had a mastectomy on 7/10/10.", f"2011-03-01|{other}")[0].start == start


def test_an_operation_is_dated_by_its_own_report_and_not_by_one_that_recalls_it():
    found = events("2018-10-02|pathology|History of lumpectomy. Left mastectomy: carcinoma.")
    assert sorted(brief(found)) == [("lumpectomy", "given", "", ""), ("mastectomy", "given", "2018-10", "")]


def test_coded_entries_need_no_model():
    found = events(
        "2018-08-08|medication:kemokur|docetaxel",
        "2018-08-29|medication:kemokur|docetaxel",
        "2018-12-18|operation:leikkaukset|HAC20 Oikean rinnan poisto, ZXA00",
        "2019-02-01|medication:kuuri3|Kapesitabiini: 6 sykliä(2019-2-1 – 2019-5-17)",
        "2019-06-01|medication:Prescription|Prescription: Letrozole 2.5 mg",
        "2019-07-01|procedure:Procedure|Procedure (not-done): Oophorectomy",
        judges=False,
    )
    assert brief(found) == [
        ("docetaxel", "given", "2018-08-08", ""),
        ("mastectomy", "given", "2018-12-18", ""),
        ("capecitabine", "given", "2019-02-01", "2019-05-17"),
        ("letrozole", "prescribed", "2019-06-01", ""),
        ("oophorectomy", "unclear", "", ""),
    ]


def test_a_model_that_cannot_judge_asserts_nothing():
    found = events("2020-01-01|Tamoxifen was never given. No liver metastases.", judges=False)
    assert found and {each.status for each in found} == {"unclear"}


def test_a_metastasis_is_one_event_from_the_scan_that_raised_it():
    found = events(
        "2022-05-10|imaging|Liver lesions?",
        "2022-05-24|pathology|Liver core: metastatic carcinoma.",
        "2024-02-13|Known liver mets.",
    )
    assert brief(found, "disease") == [("liver metastasis", "present", "2022-05-10", "")]


def test_finnish_writes_a_site_and_its_metastasis_as_one_word():
    assert [each.name for each in events("2022-05-10|Todettiin maksametastaaseja.")] == ["liver metastasis"]


def test_each_specimen_has_its_receptors_and_a_note_adds_none():
    found = events(
        "2018-03-06|pathology|ER 90%, PR <1%, HER2 1+.",
        "2018-03-20|ER positive.",
        "2025-04-08|pathology|ER 0%.",
    )
    assert [(each.start[:4], each.name, each.value) for each in found] == [
        ("2018", "ER", "positive"),
        ("2018", "HER2", "low"),
        ("2018", "PR", "negative"),
        ("2025", "ER", "negative"),
    ]


def test_a_note_adds_a_receptor_only_if_it_is_of_a_later_specimen():
    report = "2018-03-06|pathology|ER 90%, HER2 2+, ISH not amplified."
    found = events(report, "2018-04-01|HER2 2+.", "2024-04-01|ER positive in 3/2024.")
    assert [(each.name, each.start[:4]) for each in found] == [("ER", "2018"), ("HER2", "2018"), ("ER", "2024")]


def test_a_symptom_is_a_side_effect_only_after_a_treatment_and_if_not_denied():
    found = events("2020-01-01|Has nausea.", "2020-06-01|Docetaxel started.", "2020-07-01|G2 neuropathy. No rash.")
    assert [(each.name, each.value) for each in found if each.kind == "toxicity"] == [("neuropathy", "2")]


def test_each_allergy_is_an_event():
    found = events("2020-01-01|Allergies: penicillin, aspirin.")
    assert {each.name for each in found} == {"allergy: penicillin", "allergy: aspirin"}
