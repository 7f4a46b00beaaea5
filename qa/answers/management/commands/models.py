from typing import Any

from django.core.management.base import CommandParser

from patients.audit import SYSTEM
from patients.commands import Outcome
from patients.errors import Refusal
from qa.answers import registry
from qa.answers.commands import ModelCommand
from qa.answers.models import LanguageModel
from qa.engine.sources import KNOWN_MODELS

FIELDS = ("name", "in_use", "trial", "quant", "context", "parameters", "size", "recipe", "sha256", "facts")


class Command(ModelCommand):
    help = "Add a model, choose the one to use, list them, or test or profile one. The first one added is used."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=["add", "use", "list", "test", "profile"])
        parser.add_argument("model", nargs="?", help=f"a GGUF file, a repository, or {', '.join(KNOWN_MODELS)}")
        parser.add_argument("--quant", help="the quantisation to fetch, such as Q4_K_M")
        parser.add_argument("--name", help="the name to add it under")
        parser.add_argument("--recipe", help="the recipe that clinicians' questions are to use with it")
        parser.add_argument("--max-tokens", type=int, help="profile: the longest record (default: what fits)")
        parser.add_argument("--step", type=int, help="profile: tokens between lengths (default: they double)")
        parser.add_argument("--budget-gb", type=float, help="profile: the memory to fit in (default: what is free)")

    def run(self, **options: Any) -> Outcome:
        action, wanted = options["action"], options["model"]
        if action == "list":
            models = LanguageModel.objects.order_by("pk")
            text = "\n".join(_line(model) for model in models) or "No model has been added."
            return Outcome([_describe(model) for model in models], text)
        if action == "profile":
            limits = (options["max_tokens"], options["step"], options["budget_gb"])
            found = registry.profile_model(SYSTEM, wanted, *limits, say=self.say)
            return Outcome(found, _profile_text(found))
        if action == "test":
            model = registry.test_model(SYSTEM, wanted)
            return Outcome(_describe(model), f"{model.name} passed its self-test.")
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


def _profile_text(found: dict[str, Any]) -> str:
    lines = [f"{found['model']} on {found['machine']}", " tokens   read, s  question, s  memory, GB  on GPUs, GB"]
    for point in found["points"]:
        figures = point["failure"] or (
            f"{point['read_seconds']:8.2f} {point['question_seconds']:12.2f} "
            f"{point['peak_bytes'] / 2**30:11.2f} {point['gpu_bytes'] / 2**30:12.2f}"
        )
        lines.append(f"{point['tokens']:7,}  {figures}")
    if found["budget_bytes"]:
        budget, fits = f"{found['budget_bytes'] / 2**30:.3g} GB", found["fits_tokens"]
        lines.append(f"Records of up to {fits:,} tokens fit in {budget}." if fits else f"It does not fit in {budget}.")
        lines.append(f"Kept records take up to {found['keep_bytes'] / 2**30:.3g} GB more (CCQA_KEEP_MB).")
    return "\n".join(lines)
