"""Lines of therapy, cumulative doses, and how things stand."""

import pytest

from qa.inference.course import standing
from qa.inference.course.doses import cumulative_doses
from qa.inference.course.lines import lines_of
from tests.course.helpers import events, therapy

HISTORY = (
    "2018-03-20|Plan neoadjuvant epirubicin 90 mg/m2.",
    "2018-10-02|pathology|Left mastectomy: carcinoma.",
    "2019-01-15|Had epirubicin x4. Tamoxifen started.",
    "2022-05-10|imaging|New liver metastases.",
    "2022-06-07|Stop tamoxifen. Letrozole, ribociclib and denosumab started.",
    "2024-02-13|Progression. Olaparib started today.",
    "2024-09-01|Olaparib held for G2 pneumonitis.",
)


def test_lines_have_their_intent_dates_and_reasons():
    shown = [
        (
            each.number,
            each.intent,
            sorted(d.name for d in each.drugs),
            each.start,
            each.end,
            each.reason and each.reason.name,
        )
        for each in lines_of(events(*HISTORY))
    ]
    assert shown == [
        (0, "neoadjuvant", ["epirubicin"], "", "", None),
        (0, "adjuvant", ["tamoxifen"], "2019-01", "2022-06", "liver metastasis"),
        (1, "palliative", ["denosumab", "letrozole", "ribociclib"], "2022-06", "2024-02-13", "progression"),
        (2, "palliative", ["olaparib"], "2024-02-13", "", "pneumonitis"),
    ]


def test_a_line_says_what_its_inputs_lack():
    first, *_, last = lines_of(events(*HISTORY))
    assert (first.gaps, last.gaps, last.held) == (["start", "end"], [], True)


def test_a_drug_that_goes_on_beside_a_later_one_is_not_ended_by_it():
    now = therapy(*HISTORY[3:5], "2023-01-01|Everolimus started.", "2023-03-01|Continues letrozole and everolimus.")
    assert {"letrozole", "everolimus"} <= {each.name for each in now.events}


def test_the_current_therapy_is_the_last_lines():
    now = therapy(*HISTORY)
    assert ([each.name for each in now.events], now.as_of, now.sure) == (["olaparib"], "2024-09-01", True)


@pytest.mark.parametrize("later", ["2025-06-01|Seen.", "2024-10-01|Progression.", "2024-10-01|Plan eribulin."])
def test_it_is_unsure_once_it_is_old_or_overtaken(later):
    now = therapy(*HISTORY, later)
    assert ([each.name for each in now.events], now.sure) == (["olaparib"], False)


def test_silence_is_never_sure():
    found = events("2020-01-01|Well.")
    assert not therapy("2020-01-01|Well.").sure and not standing.spread(found, "2020-01-01").sure


@pytest.mark.parametrize(("later", "sure"), [("Well.", True), ("Bone lesions?", False)])
def test_a_statement_that_there_are_no_metastases_holds_until_a_doubt(later, sure):
    now = standing.spread(events("2020-01-01|No distant metastases.", f"2020-03-01|{later}"), "2020-03-01")
    assert ([each.status for each in now.events], now.as_of, now.sure) == (["absent"], "2020-01-01", sure)


def test_a_stage_that_notes_go_on_giving_is_no_new_denial():
    history = ["2020-01-01|Cancer, T2 N0 M0.", "2023-01-01|Seen for her cancer of stage T2N0M0."]
    now = standing.spread(events(*history, finding=lambda prompt: "absent"), "2023-01-01")
    assert (now.as_of, now.sure) == ("2020-01-01", False)


@pytest.mark.parametrize(
    ("later", "sure"),
    [("Well.", True), ("History of progression.", False), ("Partial response, and progression.", False)],
)
def test_the_diseases_status_is_unsure_if_it_has_no_date_or_a_rival(later, sure):
    assert standing.disease_status(events("2020-01-01|Partial response.", f"2020-06-01|{later}")).sure == sure


@pytest.mark.parametrize(
    ("history", "total", "as_planned"),
    [
        (HISTORY, 360, True),
        (["2019-01-15|Had 4 cycles of epirubicin 90 mg/m2."], 360, False),
        (["2019-01-15|Had epirubicin x4."], None, False),
        (["2019-01-15|Epirubicin 90 mg/m2 started, 4 cycles."], None, False),
        (["2019-01-15|Continues epirubicin 90 mg/m2, C2."], 180, False),
        (["2019-01-15|Continues epirubicin 90 mg/m2, C2.", "2019-04-15|Had epirubicin."], None, False),
        (["2019-01-15|Continues epirubicin 90 mg/m2, C2.", "2019-09-15|Tamoxifen started."], None, False),
        (["2019-01-15|Had 3 of 6 cycles of epirubicin 90 mg/m2."], 270, False),
        (["2019-01-15|Had 4 cycles of epirubicin, in total 360 mg/m2."], None, False),
        (["2019-01-15|Had 4 cycles of epirubicin 30 mg/m2 on days 1-3."], None, False),
        (["2018-12-15|Epirubicin continues at 75%.", "2019-01-15|Had 4 cycles of epirubicin 90 mg/m2."], None, False),
        (["2018-06-01|medication:kemokur|epirubicin 150 mg"] * 2, None, False),
        (["2018-06-01|medication:kemokur|epirubicin 150 mg", "2018-09-01|Continues epirubicin."], None, False),
        (["2018-06-01|Continues epirubicin 90 mg/m2.", "2019-01-15|Had epirubicin x4, at last 60 mg/m2."], None, False),
        (
            [f"2018-0{month}-01|medication:kemokur|epirubicin {dose} mg" for month, dose in ((6, 150), (7, 120))],
            270,
            False,
        ),
        (["2018-06-01|medication:kemokur|epirubicin 150 mg", "2018-07-01|medication:kemokur|epirubicin"], None, False),
    ],
)
def test_a_cumulative_dose_needs_every_dose(history, total, as_planned):
    (dose,) = cumulative_doses(events(*history), {"epirubicin"})
    assert (dose.total, dose.as_planned) == (total, as_planned)
