import json
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from ccqa_core.commands import Outcome
from ccqa_core.errors import Refusal
from ccqa_core.files import write_private
from patients.audit import SYSTEM
from qa.answers.commands import ModelCommand
from qa.evaluation.events.labels import truths


class Command(ModelCommand):
    help = "Write the events that people have decided on as true ones, for `ccqa evaluate --events`."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, help="such as truth.jsonl")

    def run(self, **options: Any) -> Outcome:
        target, found = options["file"], list(truths(SYSTEM))
        whole = [each for each in found if each]
        rule = "A kind of event is written once each of the patient's is decided, and today's record is worked out."
        if not whole:
            raise Refusal(f"Nothing can be written. {rule}")
        write_private(target, (json.dumps(each, ensure_ascii=False).encode() + b"\n" for each in whole))
        events, left_out = sum(len(each["events"]) for each in whole), len(found) - len(whole)
        return Outcome(
            {"file": str(target), "patients": len(whole), "events": events, "left_out": left_out},
            f"Wrote {events} events of {len(whole)} patients to {target}. Patients left out: {left_out}. {rule}",
        )
