import datetime as dt

import pytest

from patients.records.text import Record, RecordEntry
from qa.answers.abstraction.cancers import cancers_in, differing_statements
from qa.answers.scope import WHOLE_RECORD, Scope
from qa.answers.sets import current_set

CANCER = r"carcinoma|\bDCIS\b|karsinoom"
LEFT = "Left breast, core biopsy. Invasive ductal carcinoma, 18 mm."


def report(text, year=2018):
    return RecordEntry(year, dt.date(year, 1, 1), None, "pathology", (), text)


@pytest.mark.parametrize(
    "later",
    [
        "Right breast, mastectomy: lobular carcinoma in situ.",
        "Right breast, re-excision: margins free of carcinoma.",
        "Liver, biopsy: metastatic carcinoma, consistent with the left breast primary.",
        "Clinical information: left breast carcinoma in 2018.\nSkin of the back: naevus.",
        "History: left breast cancer.\nColon, biopsy: adenocarcinoma.",
        "Skin of the right breast: basal cell carcinoma.",
        "Esitiedot: vasemman rinnan karsinooma 2018.\nMaksabiopsia: adenokarsinooma.",
        "Oikean rintakehän iho: okasolukarsinooma.",
    ],
)
def test_these_make_no_second_cancer(later):
    assert cancers_in(Record((report(LEFT), report(later, 2023))), CANCER) == [WHOLE_RECORD]


@pytest.mark.parametrize(
    "text",
    [
        "A. Left breast: invasive carcinoma.\nB. Right breast: benign.\nLaterality: Left.\nType: ductal carcinoma.",
        "A. Left breast: invasive carcinoma.\nB. Right breast: benign.\nC. Left axilla: carcinoma in one node.",
        "Left breast, excision.\nPre-op dx breast carcinoma.\nInvasive carcinoma.",
    ],
)
def test_a_finding_is_not_put_in_the_other_breast(text):
    assert cancers_in(Record((report(text),)), CANCER) == [WHOLE_RECORD]


@pytest.mark.parametrize(
    "other",
    [
        "Right breast, excision: invasive carcinoma beside the previous biopsy site.",
        "Right breast: invasive carcinoma with lobular carcinoma in situ and a nodal metastasis.",
        "Rt breast: invasive carcinoma.",
        "Breast - right: invasive carcinoma.",
        "Breast, core biopsy, right: invasive carcinoma.",
        "Procedure: excision.\nSpecimen laterality: Right.\nHistologic type: invasive carcinoma.",
        "Mamma l.dx: carcinoma ductale.",
        "Oik. rinta, paksuneulanäyte: duktaalinen karsinooma.",
    ],
)
def test_these_are_a_cancer_in_the_other_breast(other):
    assert cancers_in(Record((report(LEFT), report(other))), CANCER) == [Scope(side="left"), Scope(side="right")]


@pytest.mark.parametrize(
    "text",
    [
        "Lt breast: invasive carcinoma. Right breast: benign.",
        "L breast: invasive carcinoma. Right breast: benign.",
        "Right breast: a cyst. The contralateral breast has a 2 cm mass.",
        "Oikea rinta siisti. Vas. rinnassa 2 cm tuumori.",
        "Oikea rinta siisti. Toisessa rinnassa 2 cm tuumori.",
        "Final dx breast carcinoma, grade 2.",
    ],
)
def test_a_side_keeps_a_report_that_may_be_about_it(text):
    assert Scope(side="left").holds(report(text))


@pytest.mark.django_db
def test_a_margin_is_not_another_size_of_the_tumour():
    def sizes(later):
        record = Record((report(LEFT), report(later, 2019)))
        return [each.value for each in differing_statements(current_set("breast").question("CQ9"), record, Scope())]

    assert sizes("Left breast, re-excision. The closest margin is 4 mm.") == []
    assert sizes("Left breast, resection. Carcinoma, 31 mm. The closest margin is 4 mm.") == ["18", "31"]


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("later", "values"),
    [("ER negative.", ["90", "0"]), ("ER ja PR negatiiviset.", ["90", "0"]), ("ER positive PR negative.", [])],
)
def test_a_receptor_that_has_turned_negative_differs(later, values):
    record = Record((report("Left breast. ER 90 %."), report(later, 2019)))
    found = differing_statements(current_set("breast").question("CQ13"), record, Scope())
    assert [each.value for each in found] == values
