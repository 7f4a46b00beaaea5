"""The screening log: a row a patient, in the order of their ranking, with each verdict and the decision."""

from collections.abc import Iterator
from typing import Any

from ccqa_core.spreadsheets import csv_chunks
from patients import audit
from patients.audit import Actor
from qa.registry import batches
from qa.registry.exports.contents import CHUNK, moment
from qa.registry.models import Batch, Criterion
from qa.registry.screening import standings
from qa.registry.screening.candidates import Candidate, shown_candidates
from qa.registry.screening.verdicts import Verdict

_OF_PATIENT = (
    "patient_id", "source", "synthetic", "standing", "against", "missing", "record_version", "record_changed",
    "unread_documents", "failure", "decision", "reason", "decided_by", "decided_at", "changed_since", "died",
)  # fmt: skip
_OF_VERDICT = ("verdict", "sure", "by", "evidence", "computed")


def entries(actor: Actor, screen: Batch) -> Iterator[dict[str, Any]]:
    audit.record(actor, "export_screen", subject=screen.subject)
    order = list(standings.ranked(batches.visible_rows(actor, screen)).values_list("pk", flat=True))
    for start in range(0, len(order), CHUNK):
        rows = batches.visible_rows(actor, screen).in_bulk(some := order[start : start + CHUNK])
        for each in shown_candidates(actor, screen, [rows[pk] for pk in some if pk in rows], "export_screen"):
            yield _patient(each) | {"criteria": [_verdict(verdict) for verdict in each.verdicts]}


def as_csv(actor: Actor, screen: Batch) -> Iterator[bytes]:
    criteria = Criterion.in_force(screen)
    titles = [f"{c.key} {c.text}" if name == "verdict" else f"{c.key}_{name}" for c in criteria for name in _OF_VERDICT]

    def row(entry: dict[str, Any]) -> list[object]:
        # By their words, since they may be edited while the file is written.
        own = {(each["key"], each["criterion"]): each for each in entry["criteria"]}
        verdicts = (own.get((c.key, c.text), {}).get(name, "") for c in criteria for name in _OF_VERDICT)
        return [*(entry[name] for name in _OF_PATIENT), *verdicts]

    return csv_chunks([*_OF_PATIENT, *titles], map(row, entries(actor, screen)))


def _patient(candidate: Candidate) -> dict[str, Any]:
    patient, decision = candidate.row.patient, candidate.decision
    return {
        "patient_id": patient.identifier,
        "source": patient.source,
        "synthetic": patient.synthetic,
        "standing": candidate.group.name.lower(),
        "against": " ".join(each.criterion.key for each in candidate.against),
        "missing": " ".join(each.criterion.key for each in candidate.missing),
        "record_version": candidate.version and candidate.version.number,
        "record_changed": candidate.outdated,
        "unread_documents": candidate.unread,
        "failure": candidate.failure,
        "decision": decision and decision.outcome,
        "reason": decision and decision.reason,
        "decided_by": decision and decision.user.username,
        "decided_at": decision and moment(decision.created_at),
        "changed_since": bool(candidate.changed_since),
        "died": candidate.died,
    }


def _verdict(verdict: Verdict) -> dict[str, Any]:
    return {
        "key": verdict.criterion.key,
        "criterion": verdict.criterion.text,
        "verdict": verdict.value,
        "sure": verdict.sure,
        "by": verdict.source,
        "evidence": " | ".join(quote["text"] for quote in verdict.quotes if quote not in verdict.conflicts),
        "computed": " | ".join(f"{each.test}: {each.account}" for each in verdict.results),
    }
