from typing import Any

from django.core.management.base import CommandParser

from ccqa_core.commands import Outcome
from patients.commands import add_patient_arguments, patient_from
from qa.answers.commands import ModelCommand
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

    def run(self, **options: Any) -> Outcome:
        patient = patient_from(options, "view_course")
        work_out_now(patient)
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
    remarks = [line.reason and f"for {words.term_name(line.reason.name)}", words.line_gaps(line)]
    head = f"{words.line_name(line)}: {words.drug_names(line.drugs)}, {line.start or '?'} – {end}"
    return "; ".join([head, *filter(None, remarks)])
