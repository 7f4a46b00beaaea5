"""An answer as `ccqa ask --json` and the API give it."""

from typing import Any

from qa.answers.pipeline.standard_answers import outcome_of
from qa.review.standing import Standing


def answer_json(standing: Standing) -> dict[str, Any]:
    answer, job, verification = standing.answer, standing.answer.job, standing.verification
    verified: dict[str, Any] = {}
    if verification:
        verified = {
            "answer": verification.value,
            "outcome": outcome_of(verification.value),
            "quotes": [verification.quote] if verification.quote else [],
            "items": [],
            "conflicts": [],
            "verified_by": verification.reviewer.username,
        }
        if verification.value != answer.value:  # the model's figure is not for this value
            verified |= {"confidence": None, "calibrated": False}
    return {
        "key": job.key or None,
        "question": job.text,
        "answer": answer.value,
        "outcome": answer.outcome,
        "confidence": answer.confidence,
        "calibrated": answer.calibrated,
        "probabilities": answer.probabilities,
        "quotes": answer.quotes,
        "items": [{"text": each["text"], "quote": answer.quotes[each["quote"]]} for each in answer.items],
        "conflicts": answer.conflicts,
        "withheld": answer.withheld,
        "needs_review": standing.needs_review,
        "disputed": bool(standing.doubts),
        "verified_by": None,
        "model_answer": answer.value,
        "review_reasons": answer.review_reasons,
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
    } | verified
