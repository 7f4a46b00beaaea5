"""An answer as `ccqa ask --json` and the API give it."""

from typing import Any

from qa.answers.models import stored_set
from qa.facts.fact import Fact, Status
from qa.pipeline.standard_answers import outcome_of


def answer_json(fact: Fact) -> dict[str, Any]:
    answer, job, verification = fact.answer, fact.job, fact.verification
    replaced = not fact.is_the_models
    outcome = outcome_of(fact.value) if replaced else answer.outcome
    items = [{"text": each["text"], "quote": answer.quotes[each["quote"]]} for each in answer.items]
    return {
        "key": job.key or None,
        "question": job.text,
        "answer": fact.value,
        "code": job.standard_question.codes.get(fact.value) if job.key else None,
        "editions": stored_set(job.set_digest).editions if job.key else [],
        "outcome": Status.NOT_APPLICABLE if fact.excluded_by else outcome,
        "status": fact.status,
        "confidence": fact.confidence if replaced else answer.confidence,
        "calibrated": fact.calibrated,
        "probabilities": answer.probabilities,
        "quotes": fact.quotes,
        "items": [each for each in items if each["quote"] in fact.quotes and not fact.marked_quote],
        "conflicts": fact.conflicts,
        "derived_from": [each.job.key for each in fact.inputs],
        "withheld": answer.withheld,
        "needs_review": fact.needs_review,
        "disputed": bool(fact.disputes),
        "verified_by": verification and verification.reviewer.username,
        "model_answer": answer.value,
        "review_reasons": fact.reasons,
        "wordings_agree": len(set(answer.wording_answers)) == 1 if job.key else None,
        "model": job.model.name,
        "record_version": job.version.number,
        "record_tokens": answer.record_tokens,
        "scope": job.scope,
        "parts": answer.parts,
        "unread_documents": answer.unread,
        "undated_entries": answer.undated,
        "repeated": answer.repeats_id is not None,
        "timings": answer.timings,
    }
