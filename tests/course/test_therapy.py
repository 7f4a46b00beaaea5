"""Switches, pauses, rechallenges and retold history, and the current therapy that they leave."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qa.catalog.partial_dates import is_after
from qa.inference.course import standing
from qa.inference.course.doses import cumulative_doses
from qa.inference.course.lines import lines_of
from tests.course.helpers import brief, events, therapy

SPREAD = "2021-12-01|imaging|Liver metastases."
FOLFOX = "2022-01-10|FOLFOX started."
COPIED = "Continues letrozole at the same dose as before."


def now(*history):
    found = therapy(SPREAD, *history)
    return " ".join(sorted(each.name for each in found.events)), found.sure


@pytest.mark.parametrize(
    "history",
    [
        ["2022-04-01|Stop FOLFOX. FOLFIRI started."],
        ["2022-04-01|FOLFIRI started. FOLFOX is stopped."],
        ["2022-04-01|FOLFIRI started."],
        ["2022-04-01|FOLFIRI started.", "2022-05-01|Continues FOLFIRI. FOLFOX was stopped."],
        ["2022-04-01|FOLFIRI started.", "2022-05-01|Had FOLFOX."],
    ],
)
def test_a_drug_that_two_regimens_share_goes_on_with_the_second(history):
    assert now(FOLFOX, *history) == ("fluorouracil irinotecan", True)
    assert [(each.number, each.start) for each in lines_of(events(SPREAD, FOLFOX, *history))] == [
        (1, "2022-01"),
        (2, "2022-04"),
    ]


def test_a_regimens_stop_leaves_the_drug_that_is_told_to_go_on():
    assert now(FOLFOX, "2022-04-01|Stop FOLFOX. Continue 5-FU.") == ("fluorouracil", True)


@pytest.mark.parametrize(
    "history",
    [
        ["2022-02-03|Stop capecitabine.", "2022-02-24|Capecitabine restarted."],
        ["2022-04-01|Capecitabine was stopped in February. Capecitabine restarted today."],
        ["2022-02-03|Capecitabine held on 1.2.2022.", "2022-03-01|Capecitabine restarted."],
        ["2022-02-03|Capecitabine held.", "2023-03-01|Capecitabine restarted."],
        ["2022-02-03|Capecitabine was held. Capecitabine restarted today."],
        ["2022-03-03|Stop capecitabine.", "2023-03-01|Xeloda restarted.", "2023-04-01|Xeloda was stopped in 3/2022."],
    ],
)
def test_a_drug_that_starts_again_is_current_once(history):
    (drug,) = therapy(SPREAD, "2022-01-10|Capecitabine started.", *history).events
    assert (drug.status, drug.end, drug.sure) == ("given", "", True)


@pytest.mark.parametrize("first", ["Paclitaxel started.", "Continues paclitaxel."])
def test_an_old_course_that_is_told_late_takes_neither_the_start_nor_the_stop_of_the_new(first):
    found = events(f"2022-01-10|{first}", "2022-02-01|Had paclitaxel in 2015.", "2022-03-01|Stop paclitaxel.")
    assert [(each.start[:4] == "2015", each.status, each.end) for each in found] == [
        (True, "given", ""),
        (False, "stopped", "2022-03"),
    ]


@pytest.mark.parametrize("second", ["Paclitaxel started.", "Continues paclitaxel."])
def test_a_rechallenge_does_not_take_the_old_courses_start(second):
    (drug,) = therapy(f"2022-01-10|Had paclitaxel in 2015. {second}").events
    assert drug.by.startswith("2022-01")


def test_a_start_that_is_recalled_is_no_word_that_the_drug_goes_on():
    assert now("2024-09-01|Letrozole started in 6/2022.") == ("letrozole", False)
    told = "2024-09-01|Letrozole started in 6/2022. Olaparib started in 2/2024. Continues olaparib."
    assert now(told) == ("olaparib", True)


def test_a_drug_that_is_only_retold_does_not_stay_current():
    history = ["2022-01-10|Letrozole started.", "2023-01-10|Olaparib started.", "2023-02-01|Had letrozole."]
    assert now(*history) == ("olaparib", True)


@pytest.mark.parametrize(
    "history",
    [
        ["2022-01-10|Carboplatin and pembrolizumab started.", "2022-04-20|Continues pembrolizumab."],
        ["2022-01-10|Letrozole started.", "2022-06-10|Continues letrozole. Olaparib started."],
        [
            "2022-01-10|Letrozole started.",
            f"2022-03-01|{COPIED}",
            "2022-06-10|Olaparib started.",
            f"2022-07-01|{COPIED}",
        ],
        ["2022-01-10|Continues Femara.", "2022-03-01|Stop Femara.", *(f"2023-0{n}-01|Continues Femara." for n in "12")],
        ["2022-01-10|Letrozole and denosumab started.", "2024-01-10|Continues letrozole."],
        ["2022-01-10|Letrozole started.", "2022-03-10|Ribociclib started."],
        ["|Progression.", "2022-01-10|Letrozole started."],
        ["|Stop letrozole.", "2022-01-10|Letrozole started."],
        ["2022-01-10|Letrozole started.", "2022-02-10|She declined letrozole at first. Continues letrozole."],
    ],
)
def test_it_is_unsure_where_a_drug_may_have_been_left_off(history):
    drugs, sure = now(*history)
    assert drugs and not sure


def test_a_drug_that_is_freshly_told_of_beside_a_later_one_is_sure():
    history = ["2022-01-10|Letrozole started.", "2022-06-10|Ribociclib started."]
    assert now(*history, "2022-07-10|Continues letrozole and ribociclib.") == ("letrozole ribociclib", True)


def test_a_copied_list_does_not_lift_a_hold():
    found = events(f"2022-01-10|{COPIED}", "2022-02-10|Letrozole held.", f"2022-03-10|{COPIED}")
    assert [each.status for each in found] == ["held"]


@pytest.mark.parametrize(
    ("stop", "left"),
    [
        ("Chemotherapy is stopped.", "pembrolizumab"),
        ("Platinum is stopped.", "pembrolizumab pemetrexed"),
        ("Chemotherapy was stopped in 2015.", "carboplatin pembrolizumab pemetrexed"),
        ("Chemotherapy is stopped. Docetaxel started.", "docetaxel"),
    ],
)
def test_a_classs_stop_is_that_of_its_own_drugs(stop, left):
    assert now("2022-01-10|Carboplatin, pemetrexed and pembrolizumab started.", f"2022-03-01|{stop}")[0] == left


def test_a_class_speaks_for_a_drug_that_is_seldom_named():
    assert now("2022-01-10|Tamoxifen started.", "2022-12-01|Endocrine therapy is stopped.") == ("", False)
    history = [
        "2022-01-10|Degarelix started.",
        "2023-01-10|Continues ADT.",
        "2023-12-01|Docetaxel started. ADT continues.",
    ]
    assert now(*history) == ("degarelix docetaxel", True)


def test_an_adjuvant_switch_ends_the_former_drug():
    found = therapy("2015-04-01|Adjuvant tamoxifen started.", "2017-04-01|Anastrozole started.")
    assert [each.name for each in found.events] == ["anastrozole"]


def test_chemotherapy_that_goes_on_after_years_of_silence_is_another_course():
    assert [each.start for each in events("2020-02-10|Carboplatin started.", "2022-04-01|Continues carboplatin.")] == [
        "2020-02",
        "",
    ]


def test_a_stop_that_is_told_long_after_the_next_drug_began_is_not_dated_by_its_entry():
    history = ["2022-01-01|Letrozole started.", "2023-01-01|Fulvestrant started.", "2024-06-01|Letrozole was stopped."]
    assert [each.end for each in lines_of(events(SPREAD, *history))] == ["2023-01", ""]


def test_neoadjuvant_chemotherapy_ends_at_the_operation_and_its_antibody_goes_on():
    begun = "2022-01-10|Neoadjuvant docetaxel and trastuzumab started."
    found = therapy(begun, "2022-04-20|pathology|Mastectomy: no carcinoma.", "2022-05-01|Continues trastuzumab.")
    assert ([each.name for each in found.events], found.sure) == (["trastuzumab"], True)


def test_a_doubtful_passage_begins_no_course_and_nor_does_its_copy():
    told = "Olaparib is perhaps started, as the board advised."
    assert brief(events(f"2022-01-10|{told}", f"2022-02-10|{told}")) == [("olaparib", "unclear", "", "")]


def test_a_copy_keeps_the_dates_and_the_meaning_that_it_had():
    told = "Had a mastectomy two weeks ago, with good healing. Starting olaparib on 20.2.2024, as agreed."
    assert brief(events(f"2024-02-13|{told}", f"2024-09-13|{told}")) == [
        ("mastectomy", "given", "2024-01", ""),
        ("olaparib", "planned", "2024-02-20", ""),
    ]


def test_a_stop_that_is_only_retold_gets_no_date():
    found = events("2022-01-10|Tamoxifen was stopped.", "2023-01-10|She stopped tamoxifen for a rash.")
    assert brief(found) == [("tamoxifen", "stopped", "", "")]


@pytest.mark.parametrize(("dose", "courses"), [("50Gy", 1), ("8 Gy", 2)])
def test_radiotherapy_with_no_date_is_told_apart_by_its_dose(dose, courses):
    assert len(events("2019-01-10|Had radiotherapy, 50 Gy.", f"2022-01-10|Had RT of {dose}.")) == courses


SENTENCES = [
    f"{drug} {verb}{date}."
    for drug in ("FOLFOX", "FOLFIRI", "Chemotherapy", "Letrozole", "AC-T x4, 60 mg/m2,", "Radiotherapy")
    for verb in ("started", "continues", "held", "stopped", "completed", "planned", "declined")
    for date in ("", " today", " in 2015", " in 3/2022")
]
ENTRIES = st.tuples(
    st.sampled_from(["", "2022-01-10", "2022-03-05", "2022-03-25", "2024-01-01"]),
    st.lists(st.sampled_from(SENTENCES), min_size=1, max_size=4).map(" ".join),
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(ENTRIES, min_size=1, max_size=6))
def test_any_history_gives_each_drug_one_course_that_goes_on_and_none_that_ends_before_it_starts(entries):
    found = events(*map("|".join, sorted(entries)))
    standing.current_therapy(found, lines_of(found), "2024-01-01")
    cumulative_doses(found, {"doxorubicin", "oxaliplatin"})
    going = [each.name for each in found if each.ongoing]
    assert len(going) == len(set(going))
    assert not any(is_after(each.start, each.end) or (each.ongoing and each.end) for each in found)
