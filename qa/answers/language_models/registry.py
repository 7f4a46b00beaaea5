"""The model files that a site has added, and the one in use."""

import math
import re
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from ccqa_core.errors import Refusal
from ccqa_core.messages import Message
from patients import audit
from patients.audit import Actor
from qa.answers.language_models import engines
from qa.answers.models import LanguageModel
from qa.catalog import recipes
from qa.engine import embedding, machine, profile
from qa.engine.errors import EngineError, ModelUnavailable
from qa.engine.gguf_file import SPLIT_NAME, check_gguf, parts_of, sha256_of, size_and_stamp
from qa.engine.kept.memory import budget_beside
from qa.engine.own_process import in_own_process
from qa.engine.sources import DEFAULT_MODEL, KNOWN_MODELS, Source, fetch
from qa.inference.model_trial import Findings, try_model

Say = Callable[[str], None]

# Among a file's first keys: the name, the value's type and length, and the value.
_ADAPTER_TYPE = re.compile(rb"general\.type.{12}adapter", re.DOTALL)


def model_named(name: str | None = None) -> LanguageModel:
    """With no name, the model in use."""
    if model := LanguageModel.objects.filter(**{"name": name} if name else {"in_use": True}).first():
        return model
    if not name:
        raise Refusal(
            Message(
                "No model has been added. An administrator adds one with: ccqa models add {model}", model=DEFAULT_MODEL
            )
        )
    names = ", ".join(LanguageModel.objects.order_by("name").values_list("name", flat=True))
    raise Refusal(f"No model named {name} has been added. Added so far: {names or 'none'}.")


def add_model(
    actor: Actor,
    wanted: str,
    quant: str | None = None,
    name: str | None = None,
    recipe: str | None = None,
    say: Say = lambda _: None,
    apart: bool = False,
) -> LanguageModel:
    """`wanted` is a known name, a Hugging Face repository or a file. Adding the same file again is harmless.

    A process that lives on must have the model tried `apart`, in another, or it would keep part of the GPU.
    """
    if recipe:
        recipes.recipe(recipe)
    path, default_name = _obtain(wanted, quant.upper() if quant else None, say)
    name = name or default_name
    if len(name) > 100:
        raise Refusal("A model's name takes at most 100 characters. Give a shorter one with --name.")
    if _is_adapter(path):
        raise Refusal(f"{path.name} is an adapter, not a whole model. Those that `ccqa tune` makes are listed already.")
    digest = sha256_of(path)
    own_recipe = recipe or _named(name, digest).recipe
    facts, results = _try(path, own_recipe, say, only_own=bool(recipe), apart=apart)
    with transaction.atomic():
        model = _named(name, digest)
        inside = path.is_relative_to(settings.CCQA_MODELS)
        model.file = str(path.relative_to(settings.CCQA_MODELS) if inside else path)
        model.size, model.modified_ns = size_and_stamp(path)
        model.parameters, model.context, model.quant = facts.parameters, facts.context, facts.quant
        model.facts |= {"self_test": _dated(facts.findings), "check": _dated(results)}
        model.recipe = own_recipe or results["recipes"][0]["recipe"]
        model.trial = not _has_passed(model)
        model.in_use = model.in_use or not LanguageModel.objects.filter(in_use=True).exists()
        model.save()
        audit.record(actor, "add_model", subject=name)
    return model


def fetch_embedders() -> None:
    for each in embedding.MODELS:
        each.fetch(settings.CCQA_MODELS)


def note_passed_evaluation(actor: Actor, model: LanguageModel, run_id: int) -> None:
    _store(model, "evaluation", {"run": run_id, "recipe": model.recipe})
    audit.record(actor, "pass_model", subject=model.name)


@transaction.atomic
def use_model(actor: Actor, name: str) -> LanguageModel:
    model = model_named(name)
    for each in (model, model.reading_model):
        engines.check_present(each)
    LanguageModel.objects.filter(in_use=True).update(in_use=False)
    model.in_use = True
    model.save()
    audit.record(actor, "use_model", subject=name)
    return model


def test_model(actor: Actor, name: str | None, say: Say = lambda _: None) -> LanguageModel:
    """Again, as after a new build of llama.cpp or a new GPU. A failure is stored too, for the models page."""
    model = model_named(name)
    audit.record(actor, "test_model", subject=model.name)
    try:
        engines.check_unchanged(model)
        adapter = model.path if model.base else None
        facts, results = _try(model.reading_model.path, model.recipe, say, adapter)
        _store(model, "self_test", facts.findings)
        _store(model, "check", results)
    except EngineError as error:
        _store(model, "self_test", {"failure": str(error)})
        raise
    return model


def profile_model(
    actor: Actor,
    name: str | None,
    max_tokens: int | None = None,
    step: int | None = None,
    budget_gb: float | None = None,
    say: Say = lambda _: None,
) -> dict[str, Any]:
    model = model_named(name)
    engines.check_unchanged(model)
    for option, value in (("--max-tokens", max_tokens), ("--step", step), ("--budget-gb", budget_gb)):
        if value is not None and not 0 < value < math.inf:
            raise Refusal(f"{option} must be a number above zero.")
    most = max(min(model.context, settings.CCQA_MAX_CONTEXT) - profile.HEADROOM, 1)
    if max_tokens and max_tokens > most:
        raise Refusal(f"{model.name} reads at most {most:,} tokens of a record at once. Lower --max-tokens.")
    audit.record(actor, "profile_model", subject=model.name)
    points, lengths = [], profile.lengths_up_to(max_tokens or most, step)
    for point in profile.profile(model.reading_model.path, engines.reader_options(), lengths):
        say(f"Length {point.tokens:,}: {point.failure or f'read in {point.read_seconds} s'}")
        points.append(point)
    budget = round(budget_gb * 2**30) if budget_gb else points[0].gpu_total_bytes or machine.available_bytes()
    kept = engines.keep_bytes()
    found = {
        "model": model.name,
        "machine": points[0].machine or machine.processor(),
        "points": [asdict(point) for point in points],
        "budget_bytes": budget,
        "fits_tokens": profile.longest_within(points, budget) if budget else None,
        "keep_bytes": budget_beside(max(point.peak_bytes or 0 for point in points)) if kept is None else kept,
    }
    _store(model, "profile", found)
    return found


def _is_adapter(path: Path) -> bool:
    check_gguf(path)
    with path.open("rb") as file:
        return _ADAPTER_TYPE.search(file.read(4096)) is not None


def _named(name: str, digest: str) -> LanguageModel:
    model = LanguageModel.objects.filter(name=name).first() or LanguageModel(name=name, sha256=digest)
    if model.sha256 != digest:
        raise Refusal(f"The name {name} belongs to another file, with its answers. Give a new one with --name.")
    return model


def _try(
    path: Path, recipe: str, say: Say, adapter: Path | None = None, *, only_own: bool = False, apart: bool = False
) -> Findings:
    # A site's limit on the context could leave no room for the few words of these records and their replies.
    options: dict[str, Any] = engines.reader_options() | {"max_context": max(settings.CCQA_MAX_CONTEXT, 2048)}
    if not adapter:
        say("Checking the model on records with known answers. On a CPU this can take some minutes.")
    trial = partial(try_model, path, options, recipe, adapter, only_own)
    return in_own_process(trial) if apart else trial()


def _has_passed(model: LanguageModel) -> bool:
    """With the recipe that it now has."""
    passed = [each for each in model.facts.get("check", {}).get("recipes", ()) if each["passed"]]
    return any(each.get("recipe") == model.recipe for each in (*passed, model.facts.get("evaluation", {})))


@transaction.atomic
def _store(model: LanguageModel, key: str, found: dict[str, Any]) -> None:
    model.refresh_from_db()
    model.facts[key] = _dated(found)
    model.trial = not _has_passed(model)
    model.save(update_fields=["facts", "trial"])


def _dated(found: dict[str, Any]) -> dict[str, Any]:
    return found | {"date": timezone.localdate().isoformat()}


def _obtain(wanted: str, quant: str | None, say: Say) -> tuple[Path, str]:
    path = Path(wanted).expanduser()
    if wanted not in KNOWN_MODELS and (path.exists() or wanted.lower().endswith(".gguf")):
        if not path.exists():
            raise Refusal(f"There is no file {wanted}.")
        if quant:
            raise Refusal("--quant chooses what to fetch. A file already has its quantisation.")
        return parts_of(path.absolute())[0], Path(SPLIT_NAME.sub(".gguf", path.name)).stem.lower()
    if wanted not in KNOWN_MODELS and not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", wanted):
        raise Refusal(
            f"{wanted} is not a GGUF file, a Hugging Face repository (owner/name), or one of {', '.join(KNOWN_MODELS)}."
        )
    by_repository = {source.repository: name for name, source in KNOWN_MODELS.items()}
    name = by_repository.get(wanted, wanted)
    source = KNOWN_MODELS.get(name) or Source(wanted)
    name = name.rpartition("/")[2].lower().removesuffix("-gguf")
    if quant and quant != source.quant:
        name = f"{name}-{quant.lower()}"
    path = fetch(source, quant or source.quant, settings.CCQA_MODELS)
    try:
        embedding.MULTILINGUAL.fetch(settings.CCQA_MODELS)
    except ModelUnavailable as error:
        say(f"{error} Until `ccqa models vectors` can fetch it, passages are proposed by their words alone.")
    return path, name
