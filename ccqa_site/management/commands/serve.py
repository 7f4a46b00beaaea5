from typing import Any

from django.core.management.base import CommandParser

from ccqa_site import doctor, supervisor
from patients.commands import SiteCommand
from patients.models import User
from qa.answers.models import LanguageModel
from qa.engine.sources import DEFAULT_MODEL


def add_address_arguments(parser: CommandParser) -> None:
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=8000, help="0 takes any free port")


class Command(SiteCommand):
    help = "Run the web server and a worker, until Ctrl-C."

    def add_arguments(self, parser: CommandParser) -> None:
        add_address_arguments(parser)
        parser.add_argument("--no-worker", action="store_true", help="for when workers run elsewhere")

    def run(self, **options: Any) -> None:
        listener = supervisor.listen(options["host"], options["port"])
        if not options["no_worker"]:
            self.say(doctor.where_the_model_runs())
        if not LanguageModel.objects.exists():
            self.say(f"No model has been added, so nothing can be asked yet: ccqa models add {DEFAULT_MODEL}")
        if not User.objects.exists():
            self.say("There are no users, so nobody can sign in yet: ccqa users add NAME --role clinician")
        supervisor.serve(listener, self.say, with_worker=not options["no_worker"])
