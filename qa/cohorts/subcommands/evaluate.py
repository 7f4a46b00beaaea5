"""Score questions by what their queries return: a file of tasks, or the held-out half of the built-in ones."""

from argparse import ArgumentParser
from collections.abc import Callable
from contextlib import closing
from functools import cache, partial
from pathlib import Path
from typing import Any

from django.conf import settings

from ccqa_core.commands import Outcome
from patients import audit
from qa.answers.language_models import engines
from qa.answers.language_models.registry import model_named
from qa.cohorts import database, library, people, site_pipeline
from qa.cohorts.errors import CohortError
from qa.cohorts.execution import abstracted_rows
from qa.cohorts.guard.session import Session
from qa.cohorts.retrieval.library import Library
from qa.cohorts.retrieval.stores import LocalStore
from qa.cohorts.scoring import report
from qa.cohorts.scoring.memory import RememberingModel
from qa.cohorts.scoring.running import MODES, Bench, Scored, with_gold
from qa.cohorts.scoring.tasks import own_tasks, read_tasks, split
from qa.cohorts.tasks_bank.bank import templates

_USUAL = ("full", "retrieval", "zero-shot")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("tasks", nargs="?", type=Path, metavar="TASKS.jsonl", help="scored whole, and never indexed")
    parser.add_argument("--model", help="instead of the model in use")
    parser.add_argument(
        "--modes", help=f"any of {','.join(MODES)}; by default {','.join(_USUAL)}, or for a file the first"
    )
    parser.add_argument("--fresh", action="store_true", help="forget what the model wrote in earlier runs")


def run(options: dict[str, Any], say: Callable[[str], None]) -> Outcome:
    file, model = options["tasks"], model_named(options["model"])
    modes = _modes(options["modes"]) if options["modes"] else MODES[:1] if file else _USUAL
    given = read_tasks(file) if file else None
    indexed, held_out = (list(templates()), []) if file else split(templates())
    memory = settings.CCQA_HOME / "cohort-evaluation" / f"{model.sha256}.jsonl"
    if options["fresh"]:
        memory.unlink(missing_ok=True)
    # A library of its own, so that nothing which the site has saved or ingested can hold a task.
    with database.open_session() as session, closing(LocalStore()) as store:
        audit.record(audit.SYSTEM, "evaluate_cohorts", subject=model.name)
        sources = Library(store, embedder := library.fetch_embedder(say))
        sources.ground(session.schema, indexed)
        asked = RememberingModel(lambda: engines.reader_for(model), memory)
        bench = Bench(session, sources, asked, site_pipeline.may_write(model), cache(partial(_rows_of, session)))
        golds = list(with_gold(given or own_tasks(held_out, session), bench, zero_is_empty=not file))
        if not (usable := [(task, gold) for task, gold in golds if not isinstance(gold, str)]):
            raise CohortError(f"No task can be scored on this database. The first: {golds[0][1]}")
        by_mode: dict[str, list[Scored]] = {mode: [] for mode in modes}
        for mode, scored in by_mode.items():
            for number, (task, gold) in enumerate(usable, 1):
                scored.append(bench.score(task, gold, mode))
                say(f"{mode} {number}/{len(usable)}: {scored[-1].outcome}")
    skipped = [{"id": task.id, "reason": gold} for task, gold in golds if isinstance(gold, str)]
    facts = {"model": model.name, "indexed": len(indexed), "vectors": bool(embedder), "skipped": skipped}
    figures = report.figures(by_mode) | facts
    return Outcome(figures, report.as_text(figures))


def _modes(listed: str) -> tuple[str, ...]:
    modes = tuple(dict.fromkeys(mode.strip() for mode in listed.split(",")))
    if unknown := set(modes) - set(MODES):
        raise CohortError(f"There is no mode “{min(unknown)}”. Choose from {', '.join(MODES)}.")
    return modes


def _rows_of(session: Session, table: str) -> list[dict[str, Any]]:
    return abstracted_rows(table, people.patients_by_person(session))
