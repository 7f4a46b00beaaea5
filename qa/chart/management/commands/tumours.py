from typing import Any

from django.core.management.base import CommandParser

from ccqa_core import tasks
from ccqa_core.commands import Outcome
from ccqa_core.errors import Refusal
from patients.audit import SYSTEM
from patients.commands import add_patient_arguments, patient_from
from qa.answers.commands import ModelCommand
from qa.answers.models import Job
from qa.chart.tumour_json import tumour_json
from qa.facts.proposals import ensure_search
from qa.facts.tumours import tumours_of
from qa.pipeline import worker


class Command(ModelCommand):
    help = "List a patient's primary tumours. The model looks for them first, if it has not done so in this record."

    def add_arguments(self, parser: CommandParser) -> None:
        add_patient_arguments(parser)

    def run(self, **options: Any) -> Outcome:
        patient = patient_from(options, "view_tumours")
        search = Job.objects.filter(pk=ensure_search(SYSTEM, patient, Job.Priority.WAITING_PERSON).pk)
        try:
            worker.run_until_done(search)
        finally:
            tasks.cancel(search.filter(asked_by=None, in_batch=False))
        if (job := search.get()).status != Job.Status.DONE:
            raise Refusal(job.failure or "The search was cancelled.")
        tumours, lines = tumours_of(patient), []
        for row in (*tumours.listed, *tumours.possible):
            diagnosed = f"diagnosed {row.diagnosed}" if row.diagnosed else "date not known"
            lines.append(f"{row.number}. {row.primary.place().capitalize()}, {diagnosed}. {row.get_state_display()}.")
            lines += [
                f"   “{' '.join(each['text'].split())}” {each['date'] or 'undated'}" for each in tumours.quotes(row)
            ]
        if options["json"] and tumours.possible:
            self.say(f"Possible tumours that wait for a person, and are left out: {len(tumours.possible)}.")
        listed = [tumour_json(tumours, row) for row in tumours.listed]
        return Outcome(listed, "\n".join(lines) or "The model found no primary tumour.")
