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
        (
            "3.1 Eligibility Criteria\n3.1.1 Adults\n3.1.2 Fit\n3.2 Ineligibility Criteria\nGout",
            ["I Adults", "I Fit", "E Gout"],
        ),
        ("Adults\nExclusion Criteria (any of the following):\nGout", ["I Adults", "E Gout"]),
        ("Inclusion criteria (all must be met)\n- Adults\nNon-inclusion criteria\n- Gout", ["I Adults", "E Gout"]),
        ("1.Adults\n2.Fit\nE.4 Principal exclusion criteria\n1.Gout", ["I Adults", "I Fit", "E Gout"]),
        ("I1. Adults\nPatients will be excluded if they meet any of the following:\nE1. Gout", ["I Adults", "E Gout"]),
        ("Exclusion criteria for Part A:\n1) Gout\n2) Flu", ["E for Part A: Gout", "E for Part A: Flu"]),
        ("Exclusions\n1. Flu in the week before\ninclusion\n2. Gout", ["E Flu in the week before inclusion", "E Gout"]),
        ("Inclusion\nPatients are not eligible if:\n- Gout", ["I Patients are not eligible if: Gout"]),
        ("Exclusion\nPatients must not meet any of the following:\n- Gout\n- Flu", ["E Gout", "E Flu"]),
        ("Inclusion: 1. Adults. 2. ECOG 0 to 3. Or so. 3. Fit", ["I Adults.", "I ECOG 0 to 3. Or so.", "I Fit"]),
        ("1 Adults\n2 Fit\n\n18 Years", ["I Adults", "I Fit", "I 18 Years"]),
        ("* T3, or\n* N1\n\nOR\n\n* M1\n* Fit", ["I T3, or N1 OR M1", "I Fit"]),
        ("Exclusion\n- Gout; and\n- Flu AND\n- Fever", ["E Gout; and", "E Flu AND Fever"]),
        ("* ALT ≤ ULN\n* NOTE: higher with metastases", ["I ALT ≤ ULN NOTE: higher with metastases"]),
        ("Hb ≥ 9 g/dL\nunless transfused\nFit", ["I Hb ≥ 9 g/dL unless transfused", "I Fit"]),
        ("Relapse in a patient with an\nECOG of 0\nFit", ["I Relapse in a patient with an ECOG of 0", "I Fit"]),
        ("1. Adults\nCohort B only\n2. Age ≥ 70", ["I Adults", "I Cohort B only: Age ≥ 70"]),
        ("• Organs\no ANC \uf0b3 1.5\no ALT \uf0a3 ULN", ["I Organs: ANC ≥ 1.5; ALT ≤ ULN"]),
    ],
)
def test_other_layouts(pasted, expected):
    assert texts(pasted) == expected


def test_a_pdfs_wrapped_lines_footers_and_subheadings():
    pasted = """5.1 Inclusion Criteria
Participants are eligible to be included in the study only if all of the following criteria
apply:
Age
1. Adults
2. HER2-
negative disease that is measurable by RECIST
1.1. Irradiated lesions count.
ABC-123 Amendment 2   Page 34 of 120
3. Measurable by RECIST
4. Fit"""
    assert texts(pasted) == [
        "I Adults",
        "I HER2-negative disease that is measurable by RECIST 1.1. Irradiated lesions count.",
        "I Measurable by RECIST",
        "I Fit",
    ]
    assert [each[:12] for each in split(pasted).passed_over] == ["ABC-123 Amen", "Participants", "Age"]
    assert not split(pasted).headed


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
        (
            "No chemotherapy within 4 weeks or radiotherapy within 2 weeks",
            "no chemotherapy within 4 weeks and no radiotherapy within 2 weeks",
        ),
        ("ECOG PS 0/1; and", "ECOG ≤ 1"),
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
        ("Bilirubin ≤ 1.5 x ULN, unless due to Gilbert's syndrome", "unless due to Gilbert's syndrome"),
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
        ("ALT > 3 x ULN with bilirubin > 2 x ULN", "and, or"),
        ("Creatinine ≤ 1.5 x ULN (creatinine clearance ≥ 50 mL/min)", "and, or"),
        ("Creatinine ≤ 1.5 x ULN / CrCl ≥ 50 mL/min", "and, or"),
        ("Must not have received chemotherapy within 4 weeks; radiotherapy within 2 weeks", "not"),
        ("ANC ≥ 1.500/mm3", "ANC"),
        ("WBC ≥ 3,000 x 10^9/L", "WBC"),
        ("Haemoglobin ≥ 90 g/dL", "Haemoglobin"),
        ("ECOG 0,1", "ECOG"),
        ("Performance status ≥ 70", "Performance"),
        ("Life expectancy of at least 12 weeks", "Life expectancy"),
    ],
)
def test_any_other_word_is_reported_and_cannot_be_saved_as_a_computation(criterion, left_out):
    proposal = propose(criterion, vocabulary())
    assert not proposal.whole
    assert left_out in " ".join(proposal.left_out)
    with pytest.raises(CatalogError, match="cannot be computed"):
        computation_of(criterion, vocabulary())


@pytest.mark.parametrize(
    ("criterion", "exclusion", "doubt"),
    [
        ("Any of the following: PSA > 20 ng/mL; Ki-67 ≥ 20%", False, "all of its parts"),
        ("AST or ALT ≤ 2.5 x ULN", False, "all of its parts"),
        ("Age ≥ 70, ECOG 0-2; age ≥ 18, ECOG 2", False, "all of its parts"),
        ("Chemotherapy and radiotherapy within 4 weeks", True, "all of its parts"),
        ("Patients younger than 18 years and patients older than 75 years", True, "all of its parts"),
        ("No chemotherapy within 4 weeks", True, "as a requirement"),
        ("Previous LVEF < 50%", True, "earlier time"),
        ("Chemotherapy more than 12 months ago", False, "earlier time"),
        ("AST/ALT < 2", False, "U/L is assumed"),
        ("SBRT within 7 days", True, "narrower than radiotherapy"),
        ("ECOG 2-4", True, ""),
        ("AST or ALT > 3 x ULN prior to study entry", True, ""),
        ("Prior radiation therapy, taxanes or Herceptin within 4 weeks", True, ""),
        ("Bilirubin ≤ 1.5 x ULN; AST/ALT ≤ 3 x ULN; age 18-75", False, ""),
    ],
)
def test_a_wording_with_two_readings_is_doubted(criterion, exclusion, doubt):
    proposal = propose(criterion, vocabulary(), exclusion)
    assert (proposal.whole, bool(proposal.doubt), doubt in proposal.doubt) == (True, bool(doubt), True)


def test_listed_limits_of_an_exclusion_are_alternatives():
    assert propose("ALT > 3 x ULN; bilirubin > 2 x ULN", vocabulary(), exclusion=True).computation.any_of


def _limits(analyte):
    def in_unit(unit):
        numbers = st.decimals(*(end / analyte.units.get(unit, 1) for end in analyte.plausible), places=2)
        signs = st.sampled_from([">=", "<=", ">", "<", "="])
        return st.builds(Limit, st.just(analyte.name), signs, numbers, st.just(unit))

    return st.sampled_from([*analyte.units, laboratory.UPPER_NORMAL]).flatmap(in_unit)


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
    tests.sort(key=lambda each: getattr(each, "none", False))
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
