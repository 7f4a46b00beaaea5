"""The built-in sets, against the classifications that they follow."""

import re
from itertools import product

import pytest

from qa.catalog import data
from qa.catalog.definitions import build_set, builtin_definition, builtin_names

SETS = {name: build_set(name, builtin_definition(name)) for name in builtin_names()}
# By set, how many questions the first release had, and a hash of their meanings.
RELEASED = {
    "breast": (21, "702a9a10d043"),
    "breast-study": (21, "e1167d2583f9"),
    "colorectal": (4, "5f54bd8be265"),
}


def derived(name, key, **answers):
    return next((rule.result for rule in SETS[name].derivations[key] if rule.holds(answers)), None)


def grid(text):
    """A row for each T, and a column for each N."""
    head, *rows = (line.split() for line in text.strip().splitlines())
    return [(t, n, f"Stage {stage}") for t, *stages in rows for n, stage in zip(head, stages, strict=True)]


@pytest.mark.parametrize("name", RELEASED)
def test_released_questions_mean_what_they_did_so_their_verifications_hold(name):
    count, meanings = RELEASED[name]
    assert data.fingerprint([each.meaning for each in SETS[name].questions.values()][:count]) == meanings


def test_the_study_keeps_its_questions_and_rules():
    study, breast = SETS["breast-study"], SETS["breast"]
    assert list(study.questions) == [f"CQ{number}" for number in range(1, 22)]
    assert study.inputs_of("CQ17") == ["CQ13", "CQ14", "CQ16"]
    for key in ("CQ10", "CQ11", "CQ13", "CQ14"):
        assert [each.excluded_by(key, {"CQ4": "DCIS"}) for each in (study, breast)] == ["CQ4", None]


def test_a_key_is_of_one_offered_set_and_none_of_those_has_a_pattern_for_the_record():
    questions = [question for each in SETS.values() if each.offered for question in each.questions.values()]
    assert len({each.key for each in questions}) == len(questions)
    assert not any(each.mentions or each.mention or each.measures or each.cues for each in questions)
    assert not any(each.synonyms or each.terms for each in SETS["lung"].questions.values())


@pytest.mark.parametrize("name", SETS)
def test_codes_and_synonyms_are_of_options_and_every_title_has_its_finnish(name):
    questions = SETS[name]
    for each in questions.questions.values():
        assert {*each.codes, *each.synonyms} <= {*each.options}, each.key
        assert all(re.fullmatch(r"C\d\d\.\d|[89]\d{3}/[23]", code) for code in each.codes.values())
        assert each.title in {*questions.labels["fi"], "Ki-67"} and each.translations["fi"]
    assert "" not in questions.groups and "ICD-O-3.2" in questions.editions


def test_a_count_of_nodes_has_its_all_clear_without_a_pattern():
    nodes = SETS["lung"].question("LU6")
    assert [nodes.misses(*pair) for pair in [("10/12", "0/12"), ("0/12", "0/3"), ("2/3", "1/3")]] == [
        True,
        False,
        False,
    ]


def test_breast_stage_groups():
    table = """
             N0  N0itc N1mi N1a  N2a  N3c
        T1mi IA   IA   IB   IIA  IIIA IIIC
        T1c  IA   IA   IB   IIA  IIIA IIIC
        T2   IIA  IIA  IIB  IIB  IIIA IIIC
        T3   IIB  IIB  IIIA IIIA IIIA IIIC
        T4   IIIB IIIB IIIB IIIB IIIB IIIC
    """
    for t, n, stage in grid(table):
        assert derived("breast", "CQ27", CQ8=t, CQ10=n, CQ12="No") == stage, (t, n)
    # Metastases may have come years later, and a class after therapy gives no stage at diagnosis.
    assert derived("breast", "CQ27", CQ8="T2", CQ10="N0", CQ12="Yes") is None
    assert derived("breast", "CQ27", CQ8="ypT2", CQ10="ypN0", CQ12="No") is None


def test_lung_stage_groups():
    table = """
              N0   N1   N2   N3
        T1:10 IA1  IIB  IIIA IIIB
        T1:11 IA2  IIB  IIIA IIIB
        T1:21 IA3  IIB  IIIA IIIB
        T2:15 IB   IIB  IIIA IIIB
        T2:40 IB   IIB  IIIA IIIB
        T2:41 IIA  IIB  IIIA IIIB
        T3:60 IIB  IIIA IIIB IIIC
        T4:80 IIIA IIIA IIIB IIIC
    """
    for t, n, stage in grid(table):
        tumour = {"LU3": t[:2], "LU4": t[3:], "LU5": n}
        stages = [derived("lung", "LU8", **tumour, LU7=m) for m in ("M0", "M1b", "M1c", "Unknown")]
        assert stages == [stage, "Stage IVA", "Stage IVB", None], tumour


def test_colorectal_stage_groups():
    table = """
            N0:0 N1:0 N1:3 N2:4 N2:6 N2:7
        T1  I    IIIA IIIA IIIA IIIA IIIB
        T2  I    IIIA IIIA IIIB IIIB IIIB
        T3  IIA  IIIB IIIB IIIB IIIB IIIC
        T4a IIB  IIIB IIIB IIIC IIIC IIIC
        T4b IIC  IIIC IIIC IIIC IIIC IIIC
    """
    for t, n, stage in grid(table):
        assert derived("colorectal", "CR12", CR2=t, CR5=n[:2], CR3=f"{n[3:]}/20", CR11="M0") == stage, (t, n)


def test_grade_groups_follow_the_gleason_sum():
    for first, second in product((3, 4, 5), repeat=2):
        group = {6: 1, 7: first - 1, 8: 4}.get(first + second, 5)
        assert derived("prostate", "PC3", PC2=f"{first}+{second}") == f"Grade group {group}"


@pytest.mark.parametrize(
    ("score", "status", "low"),
    [
        ("0", "Negative", "No"),
        ("1+", "Negative", "Yes"),
        ("2+", "Negative", "Yes"),
        ("2+", "Unknown", "Unknown"),
        ("2+", "Positive", "No"),
        ("3+", "Unknown", "No"),
        ("Unknown", "Negative", None),
    ],
)
def test_her2_low(score, status, low):
    assert derived("breast", "CQ25", CQ24=score, CQ16=status) == low


def test_psa_is_read_in_either_of_its_units():
    psa = SETS["prostate"].question("PC12")
    assert [psa.option_named(text) for text in ("6,4 µg/l", "6.4 ng/mL", "6.4 mmol/l")] == ["6.4", "6.4", None]
