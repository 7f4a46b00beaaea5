"""What the plan's form calls its choices."""

from django.utils.dates import MONTHS
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from qa.cohorts.generation.composing.parts import Trait
from qa.cohorts.planning.outline import AGE_NOW, ANSWER, BORN

MEASURES = {
    "patients": _("Number of patients"),
    "records": _("Number of index records"),
    "concepts": _("Number of different index concepts"),
    "percent": _("Percentage of the cohort with the outcome"),
    "count and percent": _("Number and percentage with the outcome"),
    "proportion": _("Proportion with the outcome, 0 to 1"),
    "statistics": _("Mean, median or spread"),
    "incidence": _("Incidence of the outcome, by person-years"),
    "prevalence": _("Prevalence of the outcome"),
    "survival": _("Time from index to outcome (Kaplan–Meier)"),
    "sequences": _("Sequences of the index treatments"),
    "list": _("List of patients"),
}
QUANTITIES = {
    "age": _("Age at the earliest index record"),
    "age now": _("Age this year"),
    "year_of_birth": _("Year of birth"),
    "value_as_number": _("Value of each index record"),
    "days": _("Duration of each index record"),
    "interval": _("Time from index to outcome, for those who have it"),
    "gap": _("Time between index records"),
    "tally": _("Outcome records a patient, counting those with none"),
    "tally if any": _("Outcome records a patient, of those with any"),
    "answer": _("Number in the outcome's abstracted answer"),
    "days_supply": _("Days of supply"),
    "quantity": _("Quantity dispensed"),
    "refills": _("Refills"),
}
STATISTICS = {
    "mean": _("Mean"),
    "median": _("Median"),
    "lower quartile": _("Lower quartile"),
    "upper quartile": _("Upper quartile"),
    "standard deviation": _("Standard deviation"),
    "minimum": _("Minimum"),
    "maximum": _("Maximum"),
}
TIME_UNITS = {"1": _("Days"), "7": _("Weeks"), "30": _("Months of 30 days"), "365.25": _("Years")}
FOLLOW_UPS = {"observation": _("Death, or the end of observation"), "record": _("Death, or the record's last entry")}
EARLIER = {"excluded": _("Are left out"), "kept": _("Stay, and their next one counts")}
CASES = {"during": _("Recorded in the period"), "by then": _("Recorded at any time up to its end")}
STEPS = {
    0: _("Each day: over your own patients only"),
    1: _("1 month"),
    3: _("3 months"),
    6: _("6 months"),
    12: _("12 months"),
}
_OF_PERSON = {
    "gender_concept_id": _("Sex"),
    "race_concept_id": _("Race"),
    "ethnicity_concept_id": _("Ethnicity"),
    "month_of_birth": _("Month of birth"),
}
GROUPS = {
    "": "–",
    "year": _("Calendar year"),
    "month": _("Month of the year"),
    "concept": _("Concept of the index event"),
    "code": _("Concept of the index event, with its id"),
    "days": _("Days that the index event lasts"),
    "followed": _("Years of observation after the index"),
    "age": _("Age at the index, or in the year followed"),
    "age now": _("Age this year"),
    "year_of_birth": _("Year of birth"),
    **_OF_PERSON,
    "state": _("State of residence"),
}
KINDS = {
    "Condition": pgettext_lazy("OMOP", "Diagnosis"),
    "Drug": pgettext_lazy("OMOP", "Drug"),
    "Procedure": pgettext_lazy("OMOP", "Procedure"),
    "Measurement": pgettext_lazy("OMOP", "Measurement"),
    "Observation": pgettext_lazy("OMOP", "Observation"),
    "Device": pgettext_lazy("OMOP", "Device"),
    "Visit": pgettext_lazy("OMOP", "Visit"),
    "Drug era": _("Drug era"),
    "Condition era": _("Condition era"),
    "Death": pgettext_lazy("OMOP", "Death"),
    "Period": _("Observation period"),
    **_OF_PERSON,
    BORN: _("Year of birth"),
    AGE_NOW: _("Age this year"),
    ANSWER: _("Abstracted answer"),
    "Tumour": _("Abstracted tumour"),
    "Treatment": _("Abstracted treatment"),
    "Finding": _("Abstracted spread or course"),
    "Toxicity": _("Abstracted side effect"),
    "Line": _("Abstracted line of therapy"),
}
ROLES = {
    "cohort": _("Cohort"),
    "index": _("Index event"),
    "outcome": pgettext_lazy("cohort", "Outcome"),
    "anchor": _("Only for timing"),
}
LOGIC = {"and": _("Has"), "and not": _("Has not"), "or": _("Or has"), "or not": _("Or has not")}
RECORDS = {"": _("Any record"), "first": _("The first ever")}
RELATIONS = {
    "": _("At any time"),
    "after": _("Starts after"),
    "before": _("Starts before"),
    "around": _("Starts before or after"),
    "during": _("Starts during"),
    "holding": _("Lasts over the start of"),
    "overlapping": _("Overlaps"),
    "same year": _("In the same year as"),
}
TIMES = {"": _("Separate records"), "start": _("Different days"), "concept": _("Different concepts")}
_TRAITS = {
    8532: _("Female"),
    8507: _("Male"),
    8527: _("White"),
    8516: _("Black"),
    8515: _("Asian"),
    38003563: _("Hispanic"),
}


def trait(trait: Trait) -> str:
    return str((MONTHS if trait.column == "month_of_birth" else _TRAITS)[trait.values[0]])
