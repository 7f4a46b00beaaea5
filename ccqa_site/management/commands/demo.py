from typing import Any

from django.core.management.base import CommandParser
from django.urls import reverse

from ccqa_site import demo, doctor, home, supervisor
from ccqa_site.management.commands.serve import add_address_arguments
from qa.answers.commands import ModelCommand
from qa.cohorts import library
from qa.engine.sources import DEFAULT_MODEL


class Command(ModelCommand):
    help = "Set up a model, synthetic patients and users, and run the web server and a worker."
    needs_home = False

    def add_arguments(self, parser: CommandParser) -> None:
        add_address_arguments(parser)
        parser.add_argument("--model", help=f"a model or GGUF file to use instead of {DEFAULT_MODEL}")
        parser.add_argument(
            "--no-calibration", action="store_true", help="queue no validation, evaluation or abstraction"
        )

    def run(self, **options: Any) -> None:
        listener = supervisor.listen(options["host"], options["port"])
        home.create_or_upgrade()
        self.say(doctor.where_the_model_runs())
        model = demo.ensure_model(options["model"], self.say)
        history = demo.ensure_history()
        patients = demo.ensure_patients()
        passwords = demo.ensure_users()
        demo.ensure_omop()
        library.prepare(self.say)
        demo.ensure_waiting_work(patients)
        if not options["no_calibration"] and demo.ensure_validation(model, patients, self.say):
            demo.ensure_abstraction(patients)
        said = [*demo.model_said(model), *demo.certificates_said(model)]
        lines = [f"\nModel: {model.name}", *(f"  {line}" for line in said)]
        lines += ["\nSign in as", *(f"  {name:<14} {password}" for name, password in passwords.items())]
        if history:
            address = supervisor.address_of(listener).rstrip("/")
            lines.append(f"\nAs clinician, start with a long history: {address}{reverse('overview', args=[history])}")
            lines.append("  The model works it out first, and the page shows how far it has come.")
            lines.append(f"Three things to try: {address}{reverse('patients')}\n")
        self.stdout.write("\n".join(lines))
        self.stdout.flush()
        supervisor.serve(listener, self.say)
