from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from ccqa_core.commands import Outcome
from ccqa_core.errors import Refusal
from ccqa_core.files import write_private
from patients.audit import SYSTEM
from patients.commands import add_patient_arguments, patient_from
from qa.answers.commands import ModelCommand
from qa.chart import mcode
from qa.chart.course_json import course_json
from qa.chart.overview import words
from qa.chart.searching import work_out_now
from qa.facts.course import course_of
from qa.inference.course.events import Event
from qa.inference.course.lines import Line


class Command(ModelCommand):
    help = (
        "Show the course of a patient's disease. The model works it out first, if it has not done so for this record."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        add_patient_arguments(parser)
        parser.add_argument("--fhir", type=Path, metavar="FILE", help="also write it there, as an mCODE FHIR bundle")

    def run(self, **options: Any) -> Outcome:
        if (target := options["fhir"]) and (target.is_dir() or not target.parent.is_dir()):
            raise Refusal(f"{target} cannot be written. Name a file in a folder that exists.")
        patient = patient_from(options, "view_course")
        work_out_now(patient)
        if target:
            write_private(target, [mcode.as_file(mcode.export_course(SYSTEM, patient.public_id))])
            self.say(f"Wrote {target}.")
        course = course_of(patient)
        lines = [*map(_event, course.events), *map(_line, course.lines)]
        return Outcome(
            course_json(course), "\n".join(lines) or "The model found no event. That is not the same as none."
        )


def _event(event: Event) -> str:
    trust = "confirmed" if event.confirmed else "not confirmed" if event.sure else "unsure"
    name = f"{words.event_name(event)}, {event.value}" if event.tumour else words.event_name(event)
    return f"{words.event_dates(event):<32} {name}: {words.event_status(event).lower()} ({trust})"


def _line(line: Line) -> str:
    end = "on hold" if line.held else "going on" if line.ongoing else line.end or "?"
    remarks = [f"for {words.term_name(line.reason.name)}" if line.reason else "", words.line_gaps(line)]
    head = f"{words.line_name(line)}: {words.drug_names(line.drugs)}, {words.line_start(line) or '?'} – {end}"
    return "; ".join([head, *filter(None, remarks)])
