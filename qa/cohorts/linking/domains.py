"""Where the records of each domain are kept."""

from dataclasses import dataclass


@dataclass(frozen=True)
class EventTable:
    name: str
    concept: str
    start: str
    end: str = ""
    noun: str = ""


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

# With the tables that no term links to.
EVENT_TABLES = DOMAINS | {
    "Drug era": _spanning("drug_era", "drug", "drug_era", "drug era"),
    "Condition era": _spanning("condition_era", "condition", "condition_era", "condition era"),
    "Death": EventTable("death", "cause_concept_id", "death_date", noun="death"),
    "Period": _spanning("observation_period", "period_type", "observation_period", "observation period"),
}
