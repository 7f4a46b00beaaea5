"""Where the records of each domain are kept."""

from dataclasses import dataclass

from qa.cohorts.cdm.schema import EVENTS, LINES


@dataclass(frozen=True)
class EventTable:
    name: str
    concept: str
    start: str
    end: str = ""
    noun: str = ""
    # Tests of a row, with {0} for its alias: whether it is such an event, and whether one with no end goes on.
    holds: str = ""
    goes_on: str = ""
    value: str = "value_as_number"


def _spanning(name: str, prefix: str, dates: str, noun: str) -> EventTable:
    return EventTable(name, f"{prefix}_concept_id", f"{dates}_start_date", f"{dates}_end_date", noun)


DOMAINS = {
    "Condition": _spanning("condition_occurrence", "condition", "condition", "diagnosis"),
    "Drug": _spanning("drug_exposure", "drug", "drug_exposure", "drug exposure"),
    "Procedure": EventTable("procedure_occurrence", "procedure_concept_id", "procedure_date", noun="procedure"),
    "Measurement": EventTable("measurement", "measurement_concept_id", "measurement_date", noun="measurement"),
    "Observation": EventTable("observation", "observation_concept_id", "observation_date", noun="observation"),
    "Device": _spanning("device_exposure", "device", "device_exposure", "device"),
    "Visit": _spanning("visit_occurrence", "visit", "visit", "visit"),
}


def _abstracted(noun: str, holds: str, concept: str = "name", end: str = "") -> EventTable:
    """A month or a year stands for its first day as a start, and for its last as an end."""
    return EventTable(EVENTS, concept, "start_earliest", end, f"abstracted {noun}", holds, "{0}.ongoing = 'Yes'")


# These have names in place of concepts. What was only planned, suspected or ruled out is no event.
ABSTRACTED_EVENTS = {
    "Tumour": _abstracted("tumour", "{0}.name = 'diagnosis'", "value"),
    "Treatment": _abstracted(
        "treatment", "{0}.kind = 'treatment' AND {0}.status IN ('given', 'held', 'stopped')", end="end_latest"
    ),
    "Finding": _abstracted("finding", "{0}.kind = 'disease' AND {0}.name <> 'diagnosis' AND {0}.status = 'present'"),
    "Toxicity": _abstracted("side effect", "{0}.kind = 'toxicity' AND {0}.status = 'present'"),
    "Line": EventTable(
        LINES, "drugs", "start_earliest", "end_latest", "abstracted line", "", "{0}.status <> 'ended'", "line_number"
    ),
}

# With the tables that no term links to.
EVENT_TABLES = (
    DOMAINS
    | ABSTRACTED_EVENTS
    | {
        "Drug era": _spanning("drug_era", "drug", "drug_era", "drug era"),
        "Condition era": _spanning("condition_era", "condition", "condition_era", "condition era"),
        "Death": EventTable("death", "cause_concept_id", "death_date", noun="death"),
        "Period": _spanning("observation_period", "period_type", "observation_period", "observation period"),
    }
)
