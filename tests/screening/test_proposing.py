"""Splitting pasted criteria, and the computations that are proposed for them."""

import datetime as dt
import re
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qa.catalog.criteria import laboratory
from qa.catalog.criteria.computations import Computation, Limit, Timing
from qa.catalog.criteria.proposing import computation_of, propose
from qa.catalog.criteria.splitting import parts_of, split
from qa.catalog.data import CatalogError
from qa.catalog.vocabulary import vocabulary

QUICK = settings(max_examples=60, derandomize=True, deadline=None)


def texts(pasted):
    return [("E " if each.exclusion else "I ") + each.text for each in split(pasted).criteria]


def test_a_registrys_layout_is_split_and_a_list_within_stays_whole():
    pasted = """Inclusion Criteria:

    * Age \\>= 18 years
    * Adequate organ function:

      * ANC ≥ 1.5 x 10\\^9/L;
      * Platelets ≥ 100 x 10\\^9/L
    * Measurable disease that has grown since
      the last scan

    Key Exclusion Criteria:

    Patients are excluded if any of these applies:
     9. Pregnancy
    10. Heart disease
        a) unstable angina
        b) infarction
    11. Exclusion from another trial"""
    assert texts(pasted) == [
        "I Age >= 18 years",
        "I Adequate organ function: ANC ≥ 1.5 x 10^9/L; Platelets ≥ 100 x 10^9/L",
        "I Measurable disease that has grown since the last scan",
        "E Pregnancy",
        "E Heart disease: unstable angina; infarction",
        "E Exclusion from another trial",
    ]
    assert split(pasted).passed_over == ["Patients are excluded if any of these applies:"]


@pytest.mark.parametrize(
    ("pasted", "expected"),
    [
        ("Breast cancer\nECOG 0-1\n\nEXCLUSIONS\nPregnancy", ["I Breast cancer", "I ECOG 0-1", "E Pregnancy"]),
        ("Inclusion criteria: Adults. Exclusion criteria: Pregnancy", ["I Adults.", "E Pregnancy"]),
        ("Sisäänottokriteerit:\n- Rintasyöpä\nPoissulkukriteerit:\n- Raskaus", ["I Rintasyöpä", "E Raskaus"]),
        ("One of the following criteria:\n- T3\n- N1", ["I One of the following criteria: T3; N1"]),
        ("1.5 cm or larger\n-2 SD or below", ["I 1.5 cm or larger", "I -2 SD or below"]),
    ],
)
def test_other_layouts(pasted, expected):
    assert texts(pasted) == expected


@QUICK
@given(
    st.lists(
        st.tuples(
            st.integers(0, 6), st.sampled_from(["", "- ", "1. ", "a) ", "2.1. "]), st.sampled_from(["", ":", ";", "\n"])
        )
    )
)
def test_no_word_is_lost_whatever_the_layout(lines):
    pasted = "\n".join(f"{' ' * indent}{mark}word{n}{end}" for n, (indent, mark, end) in enumerate(lines))
    assert re.findall(r"word\d+", " ".join(texts(pasted))) == [f"word{n}" for n in range(len(lines))]


def test_parts_keep_their_opening_words():
    assert parts_of("Organ function: A (x; y); B") == ["Organ function: A (x; y)", "Organ function: B"]


@pytest.mark.parametrize(
    ("criterion", "computation"),
    [
        ("Age ≥ 18 years at the time of signing informed consent", "age ≥ 18 years"),
        ("Patients must be 18 years of age or older.", "age ≥ 18 years"),
        ("Aged between 40 and 75", "age ≥ 40 years and age ≤ 75 years"),
        ("Age > 18 and <= 70 years", "age > 18 years and age ≤ 70 years"),
        ("Patients under 18 years", "age < 18 years"),
        ("Younger than 18 years or older than 65 years", "age < 18 years or age > 65 years"),
        ("Radiotherapy in the last two weeks", "radiotherapy within 2 weeks"),
        ("Younger than 6 months", "age < 6 months"),
        ("ECOG performance status of 0, 1 or 2", "ECOG ≤ 2"),
        ("Eastern Cooperative Oncology Group (ECOG) performance status 0–1", "ECOG ≤ 1"),
        ("Absolute neutrophil count (ANC) ≥ 1,500/mm³", "neutrophils ≥ 1500 /mm3"),
        ("Platelets ≥100 × 10⁹/L, Hb ≥9.0g/dL (5.6 mmol/L)", "platelets ≥ 100 10^9/L and haemoglobin ≥ 9 g/dL"),
        ("Platelet count at least 100,000", "platelets ≥ 100000 /mm3"),
        ("AST and ALT ≤ 2.5 times the upper limit of normal (ULN)", "AST ≤ 2.5 x ULN and ALT ≤ 2.5 x ULN"),
        ("Total bilirubin ≤ ULN", "bilirubin ≤ 1 x ULN"),
        ("Creatinine ≤ 1.5 x ULN or eGFR ≥ 60 mL/min/1.73 m2", "creatinine ≤ 1.5 x ULN or eGFR ≥ 60 mL/min"),
        ("Neutrofiilit vähintään 1,5 E9/l", "neutrophils ≥ 1.5 10^9/L"),
        ("Left ventricular ejection fraction (LVEF) below 50%", "LVEF < 50 %"),
        (
            "Chemotherapy or radiotherapy within 4 weeks before the first dose",
            "chemotherapy within 4 weeks or radiotherapy within 4 weeks",
        ),
        (
            "No prior Herceptin or taxanes in the past 12 months",
            "no trastuzumab within 12 months and no taxane within 12 months",
        ),
        ("At least 21 days since last chemotherapy", "no chemotherapy within 21 days"),
        ("Cancer diagnosed after 2020", "cancer diagnosis since 2021-01-01"),
        ("Progression on or after 1 March 2025", "progression since 2025-03-01"),
    ],
)
def test_a_criterion_that_is_wholly_accounted_for(criterion, computation):
    proposal = propose(criterion, vocabulary())
    assert (str(proposal.computation) if proposal.whole else None) == computation


@pytest.mark.parametrize(
    ("criterion", "left_out"),
    [
        ("Women aged 18 years or older", "Women"),
        ("Bilirubin ≤ 1.5 x ULN, unless due to Gilbert's syndrome", "Gilbert"),
        ("Patients must not have bilirubin > 2 mg/dL", "not"),
        ("Age at cancer diagnosis under 50", "cancer diagnosis"),
        ("Chemotherapy within 6 months before mastectomy", "mastectomy"),
        ("Urine creatinine > 100 mg/dL", "Urine"),
        ("Haemoglobin ≥ 9", "Haemoglobin"),
        ("Creatinine < .5 mg/dL", "Creatinine"),
        ("Platelets > 100 g/L", "Platelets"),
        ("ECOG 0 or 2", "ECOG"),
        ("ALT < 40 U/L and AST < 40 U/L or ECOG ≤ 1", "and, or"),
        ("Platelets ≥ 100 x 10^9/L; creatinine < 1.5 mg/dL or eGFR ≥ 50", "and, or"),
        ("Progression since 03/04/2025", "Progression"),
        ("Life expectancy of at least 12 weeks", "Life expectancy"),
    ],
)
def test_any_other_word_is_reported_and_cannot_be_saved_as_a_computation(criterion, left_out):
    proposal = propose(criterion, vocabulary())
    assert not proposal.whole
    assert left_out in " ".join(proposal.left_out)
    with pytest.raises(CatalogError, match="cannot be computed"):
        computation_of(criterion, vocabulary())


def test_listed_limits_of_an_exclusion_are_alternatives():
    assert propose("ALT > 3 x ULN; bilirubin > 2 x ULN", vocabulary(), exclusion=True).computation.any_of


def _limits(analyte):
    units = st.sampled_from([*analyte.units, laboratory.UPPER_NORMAL])
    numbers = st.decimals("0.01", "200000", places=2)
    return st.builds(Limit, st.just(analyte.name), st.sampled_from([">=", "<=", ">", "<", "="]), numbers, units)


_EVENTS = st.sampled_from([*laboratory.stored("words")["events"], "docetaxel", "mastectomy"])
_TESTS = st.one_of(
    st.sampled_from(list(laboratory.analytes().values())).flatmap(_limits),
    st.builds(Limit, st.just("age"), st.just(">="), st.integers(1, 99).map(Decimal), st.just("years")),
    st.builds(Timing, _EVENTS, st.just("within"), st.integers(1, 90), st.just("weeks"), st.none(), st.booleans()),
    st.builds(
        Timing, _EVENTS, st.sampled_from(["since", "before"]), day=st.dates(dt.date(1990, 1, 1), dt.date(2040, 1, 1))
    ),
)


@QUICK
@given(st.lists(_TESTS, min_size=1, max_size=3, unique=True), st.booleans())
def test_a_computation_reads_back_as_itself(tests, any_of):
    computation = Computation(tuple(tests), any_of and len(tests) > 1)
    assert computation_of(str(computation), vocabulary()) == computation


@QUICK
@given(
    st.lists(
        st.sampled_from(
            [
                "age",
                "ECOG",
                "Hb",
                "no",
                "taxane",
                "within",
                "since",
                "between",
                "and",
                "or",
                "-",
                ",",
                "≥",
                "or more",
                "18",
                "2020",
                "0",
                "1.5",
                "years",
                "x ULN",
                "g/L",
                "ago",
            ]
        ),
        max_size=8,
    )
)
def test_whatever_is_proposed_can_be_saved(words):
    computation = propose(" ".join(words), vocabulary()).computation
    assert computation_of(str(computation), vocabulary()) == computation


@pytest.mark.parametrize(
    ("label", "name"),
    [
        ("B-Hb", "haemoglobin"),
        ("Hemoglobin [Mass/volume] in Blood", "haemoglobin"),
        ("Hemoglobin A1c", "HbA1c"),
        ("Bilirubin.total [Mass/volume] in Serum or Plasma", "bilirubin"),
        ("Bilirubin.direct", None),
        ("U-Krea", None),
        ("Neutrophils/100 leukocytes", None),
        ("Mean corpuscular hemoglobin", None),
    ],
)
def test_a_coded_result_is_of_a_test_only_if_its_name_says_no_more(label, name):
    assert getattr(laboratory.analyte_of(label), "name", None) == name
