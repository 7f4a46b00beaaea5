"""Reads a JSONL file of patients' true events."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from ccqa_core.errors import Refusal
from patients.importers.decoding import decode
from patients.importers.files import InputFile
from qa.catalog import partial_dates
from qa.inference.course.events import EventKind, Status

MAX_MB = 50


def _partial_date(date: str) -> str:
    if date and not partial_dates.is_valid(date):
        raise ValueError("write a day, a month or a year as 2024-02-20, 2024-02 or 2024")
    return date


_Name = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00]*$")]


class TrueEvent(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    kind: EventKind
    name: _Name
    status: Status
    start: Annotated[str, AfterValidator(_partial_date)] | None = None
    value: str | None = None
    # Other names that are as right.
    also: list[str] = []
    optional: bool = False


class Truth(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    patient_id: _Name
    source: _Name | None = None
    record_version: int | None = None
    events: list[TrueEvent]
    # Those of which `events` holds every one.
    kinds: list[EventKind] = Field(list(EventKind), min_length=1)
    current_therapy: list[str] | None = None
    metastatic: Literal["yes", "no", "unknown"] | None = None


def read_truths(file: InputFile) -> tuple[dict[str, Truth], list[dict[str, str]]]:
    """The good lines by where they stand, and where and why the others are not. A reason never repeats the line."""
    if file.size > MAX_MB * 2**20:
        raise Refusal(f"A file of true events takes at most {MAX_MB} MB. Split it.")
    truths, rejected = {}, []
    for number, text in enumerate(decode(file.content()).split("\n"), 1):
        try:
            if text.strip():
                truths[f"line {number}"] = Truth.model_validate_json(text)
        except ValidationError as error:
            rejected.append({"where": f"line {number}", "reason": _reason(error)})
    if not (truths or rejected):
        raise Refusal("The file of true events is empty.")
    return truths, rejected


def _reason(error: ValidationError) -> str:
    first = error.errors()[0]
    if not first["loc"]:
        return "It is not one JSON object."
    return f"{'.'.join(map(str, first['loc']))}: {first['msg'].removeprefix('Value error, ')}."
