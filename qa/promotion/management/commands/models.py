from typing import Any

from django.core.management.base import CommandParser

from ccqa_core.commands import Outcome
from ccqa_core.errors import Refusal
from patients.audit import SYSTEM
from qa.answers.commands import ModelCommand
from qa.answers.language_models import engines, registry
from qa.answers.models import LanguageModel
from qa.engine import embedding
from qa.engine.sources import KNOWN_MODELS
from qa.promotion import activation, terminal

ACTIONS = ("add", "use", "list", "test", "profile", "vectors", "compare", "promote", "back", "history")
FIELDS = ("name", "in_use", "trial", "quant", "context", "parameters", "size", "recipe", "sha256", "facts")


class Command(ModelCommand):
    help = "Add, list, test or profile models; compare, promote or choose one, or go back. The first added is used."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=ACTIONS)
        parser.add_argument("model", nargs="?", help=f"a GGUF file, a repository, or {', '.join(KNOWN_MODELS)}")
        parser.add_argument("--quant", help="the quantisation to fetch, such as Q4_K_M")
        parser.add_argument("--name", help="the name to add it under")
        parser.add_argument(
            "--recipe", help="the recipe that clinicians' questions are to use (default: the check's best)"
        )
        parser.add_argument("--max-tokens", type=int, help="profile: the longest record (default: what fits)")
        parser.add_argument("--step", type=int, help="profile: tokens between lengths (default: they double)")
        parser.add_argument("--budget-gb", type=float, help="profile: the memory to fit in (default: what is free)")
        parser.add_argument("--set", help="compare, promote: a question set (default: the one it was tuned for)")
        parser.add_argument("--calibrate", action="store_true", help="compare: first calibrate it where it is not")
        parser.add_argument("--anyway", action="store_true", help="promote: despite the comparison's concerns")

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
            model = registry.test_model(SYSTEM, wanted, self.say)
            return Outcome(_describe(model), f"{model.name} passed its self-test.\n{_check_text(model)}")
        if action == "vectors":
            registry.fetch_embedders()
            return Outcome(
                {"models": [each.repository for each in embedding.MODELS]}, "The embedding models are in place."
            )
        if action in ("back", "history"):
            if wanted:
                raise Refusal(f"ccqa models {action} takes no name. To choose a model: ccqa models use NAME")
            return terminal.go_back() if action == "back" else terminal.history()
        if not wanted:
            raise Refusal(f"Name the model: ccqa models {action} NAME")
        if action == "compare":
            return terminal.compare(wanted, options["set"], options["calibrate"])
        if action == "promote":
            return terminal.promote(wanted, options["set"], options["anyway"])
        if action == "use":
            model, warnings = activation.choose(SYSTEM, wanted)
            for warning in warnings:
                self.say(f"Warning: {warning}")
            return Outcome(_describe(model) | {"warnings": warnings}, _line(model))
        model = registry.add_model(SYSTEM, wanted, options["quant"], options["name"], options["recipe"], self.say)
        return Outcome(_describe(model), f"{_line(model)}\n{_check_text(model)}")


def _describe(model: LanguageModel) -> dict[str, Any]:
    return {name: getattr(model, name) for name in FIELDS} | {
        "file": str(model.path),
        "base": model.base.name if model.base else None,
        "tuned_for": list(model.tuned_for),
        "patients": model.learnt_from.count() + model.erased_patients,
        "erased_patients": model.erased_patients,
        "patient_data": model.base is not None,
    }


def _line(model: LanguageModel) -> str:
    marks = [word for word, on in (("in use", model.in_use), ("trial model", model.trial)) if on]
    facts = [model.quant, f"{model.context:,} tokens", f"recipe {model.recipe}", *marks]
    line = f"{model.name}: {', '.join(filter(None, facts))}"
    if model.base:
        keys, patients = ", ".join(model.tuned_for), _describe(model)["patients"]
        line += f"\n  {model.base.name} tuned for {keys} on {patients:,} patients. Patient data: keep it on the site."
    if model.erased_patients:
        line += f"\n  Erased since it learnt from them: {model.erased_patients:,} of those patients. Tune it again."
    return line


def _check_text(model: LanguageModel) -> str:
    results = model.facts["check"]["recipes"]
    lines = [
        f"  Check, recipe {each['recipe']}: {each['right']} of {each['asked']} right, "
        f"{each['false_all_clears']} false all-clears: {'passed' if each['passed'] else 'not passed'}."
        for each in results
    ]
    if results and (best := results[0])["right"] > next(
        each["right"] for each in results if each["recipe"] == model.recipe
    ):
        lines.append(f"  {best['recipe']} did better. To use it, add the model again with --recipe {best['recipe']}.")
    if not model.judges_passages:
        lines.append("  It cannot tell whether a passage supports an answer, so its quotes are matched by words alone.")
    if model.trial:
        lines.append("  It is a trial model, and not for patient care, until it passes the check or an evaluation.")
    if not engines.has_embedder():
        lines.append("  Passages are proposed by their words alone. For better evidence, run: ccqa models vectors")
    return "\n".join(lines)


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
