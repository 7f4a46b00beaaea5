from typing import Any

from django.core.management.base import CommandParser

from ccqa_core.commands import Outcome
from patients.commands import add_patient_arguments, patient_from
from qa.answers.commands import ModelCommand
from qa.chart.searching import search_now
from qa.chart.tumour_json import tumour_json
from qa.facts.set_choice import OfferedSets
from qa.facts.tumours import tumours_of


class Command(ModelCommand):
    help = "List a patient's primary tumours. The model looks for them first, if it has not done so in this record."

    def add_arguments(self, parser: CommandParser) -> None:
        add_patient_arguments(parser)

    def run(self, **options: Any) -> Outcome:
        patient = patient_from(options, "view_tumours")
        search_now(patient)
        tumours, sets, lines = tumours_of(patient), OfferedSets(), []
        for row in (*tumours.listed, *tumours.possible):
            diagnosed = f"diagnosed {row.diagnosed}" if row.diagnosed else "date not known"
            lines.append(f"{row.number}. {row.primary.place().capitalize()}, {diagnosed}. {row.get_state_display()}.")
            lines += [
                f"   “{' '.join(each['text'].split())}” {each['date'] or 'undated'}" for each in tumours.quotes(row)
            ]
        if options["json"] and tumours.possible:
            self.say(f"Possible tumours that wait for a person, and are left out: {len(tumours.possible)}.")
        listed = [tumour_json(tumours, row, sets) for row in tumours.listed]
        return Outcome(listed, "\n".join(lines) or "The model found no primary tumour.")
