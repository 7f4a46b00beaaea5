from typing import Any

from django.core.management.base import CommandParser

from patients.audit import SYSTEM
from patients.commands import Outcome
from patients.errors import Refusal
from qa.answers import registry
from qa.answers.commands import ModelCommand
from qa.answers.models import LanguageModel
from qa.engine.sources import KNOWN_MODELS

FIELDS = ("name", "in_use", "trial", "quant", "context", "parameters", "size", "recipe", "sha256")


class Command(ModelCommand):
    help = "Add a model, choose the one to use, or list them. The first one added is used."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=["add", "use", "list"])
        parser.add_argument("model", nargs="?", help=f"a GGUF file, a repository, or {', '.join(KNOWN_MODELS)}")
        parser.add_argument("--quant", help="the quantisation to fetch, such as Q4_K_M")
        parser.add_argument("--name", help="the name to add it under")
        parser.add_argument("--recipe", help="the recipe that clinicians' questions are to use with it")

    def run(self, **options: Any) -> Outcome:
        action, wanted = options["action"], options["model"]
        if action == "list":
            models = LanguageModel.objects.order_by("pk")
            text = "\n".join(_line(model) for model in models) or "No model has been added."
            return Outcome([_describe(model) for model in models], text)
        if not wanted:
            raise Refusal(f"Name the model: ccqa models {action} NAME")
        if action == "use":
            model = registry.use_model(SYSTEM, wanted)
        else:
            model = registry.add_model(SYSTEM, wanted, options["quant"], options["name"], options["recipe"])
        return Outcome(_describe(model), _line(model))


def _describe(model: LanguageModel) -> dict[str, Any]:
    return {name: getattr(model, name) for name in FIELDS} | {"file": str(model.path)}


def _line(model: LanguageModel) -> str:
    marks = [word for word, on in (("in use", model.in_use), ("trial model", model.trial)) if on]
    facts = [model.quant, f"{model.context:,} tokens", f"recipe {model.recipe}", *marks]
    return f"{model.name}: {', '.join(filter(None, facts))}"
