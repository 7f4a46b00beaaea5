"""The model files that a site has added, and the one in use."""

import re
from pathlib import Path

from django.conf import settings
from django.db import transaction

from patients import audit
from patients.audit import Actor
from patients.errors import Refusal
from qa.answers.models import LanguageModel
from qa.catalog import recipes
from qa.engine.gguf_file import check_gguf, sha256_of
from qa.engine.sources import DEFAULT_MODEL, KNOWN_MODELS, Source, fetch

# Models below this size are good for trying the product, and no more.
TRIAL_PARAMETERS = 1_000_000_000


def model_named(name: str | None = None) -> LanguageModel:
    """With no name, the model in use."""
    if model := LanguageModel.objects.filter(**{"name": name} if name else {"in_use": True}).first():
        return model
    if not name:
        raise Refusal(f"No model has been added. An administrator adds one with: ccqa models add {DEFAULT_MODEL}")
    names = ", ".join(LanguageModel.objects.order_by("name").values_list("name", flat=True))
    raise Refusal(f"No model named {name} has been added. Added so far: {names or 'none'}.")


def add_model(
    actor: Actor, wanted: str, quant: str | None = None, name: str | None = None, recipe: str | None = None
) -> LanguageModel:
    """`wanted` is a known name, a Hugging Face repository or a file. Adding the same file again is harmless."""
    from qa.engine.self_test import self_test

    if recipe:
        recipes.recipe(recipe)
    path, default_name = _obtain(wanted, quant.upper() if quant else None)
    name = name or default_name
    if len(name) > 100:
        raise Refusal("A model's name takes at most 100 characters. Give a shorter one with --name.")
    facts = self_test(path, settings.CCQA_THREADS or None, settings.CCQA_GPU_LAYERS)
    digest, stat = sha256_of(path), path.stat()
    trial = facts.parameters < TRIAL_PARAMETERS
    with transaction.atomic():
        model = LanguageModel.objects.filter(name=name).first() or LanguageModel(name=name, sha256=digest)
        if model.sha256 != digest:
            raise Refusal(f"The name {name} belongs to another file, with its answers. Give a new one with --name.")
        inside = path.is_relative_to(settings.CCQA_MODELS)
        model.file = str(path.relative_to(settings.CCQA_MODELS) if inside else path)
        model.size, model.modified_ns = stat.st_size, stat.st_mtime_ns
        model.parameters, model.context, model.quant = facts.parameters, facts.context, facts.quant
        model.trial = trial
        model.recipe = recipe or model.recipe or (recipes.SMALL_MODEL_RECIPE if trial else recipes.LARGE_MODEL_RECIPE)
        model.in_use = model.in_use or not LanguageModel.objects.filter(in_use=True).exists()
        model.save()
        audit.record(actor, "add_model", subject=name)
    return model


@transaction.atomic
def use_model(actor: Actor, name: str) -> LanguageModel:
    model = model_named(name)
    check_gguf(model.path)
    LanguageModel.objects.filter(in_use=True).update(in_use=False)
    model.in_use = True
    model.save()
    audit.record(actor, "use_model", subject=name)
    return model


def _obtain(wanted: str, quant: str | None) -> tuple[Path, str]:
    path = Path(wanted).expanduser()
    if wanted not in KNOWN_MODELS and (path.exists() or wanted.lower().endswith(".gguf")):
        if not path.exists():
            raise Refusal(f"There is no file {wanted}.")
        if quant:
            raise Refusal("--quant chooses what to fetch. A file already has its quantisation.")
        return path.absolute(), path.stem.lower()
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
    return fetch(source, quant or source.quant, settings.CCQA_MODELS), name
