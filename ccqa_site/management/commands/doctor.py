from dataclasses import asdict
from typing import Any

from django.core.management.base import CommandParser

from ccqa_core.commands import Outcome
from ccqa_site import doctor
from patients.commands import SiteCommand


class Command(SiteCommand):
    help = "Check this installation: llama.cpp and the GPU, the data folder, the database, the model and the workers."
    needs_home = False

    def add_arguments(self, parser: CommandParser) -> None:
        only = parser.add_mutually_exclusive_group()
        only.add_argument("--gpu", action="store_true", help="check llama.cpp and the GPU only, and require one")
        only.add_argument("--worker", action="store_true", help="check only that a worker of this host is alive")

    def run(self, **options: Any) -> Outcome:
        if options["worker"]:
            findings = [doctor.own_worker()]
        else:
            findings = list(doctor.engine_findings(require_gpu=True) if options["gpu"] else doctor.findings())
        problems = [each.check for each in findings if each.state == "problem"]
        return Outcome(
            {"ok": not problems, "checks": [asdict(each) for each in findings]},
            "\n".join(f"{each.state:8} {each.check}: {each.message}" for each in findings),
            f"Needs attention: {', '.join(problems)}." if problems else "",
        )
