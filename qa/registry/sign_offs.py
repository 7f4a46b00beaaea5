"""Signing a row off, and the review that must come first."""

from dataclasses import replace
from uuid import UUID

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from ccqa_core.errors import Refusal
from patients import access, audit
from patients.audit import Actor
from patients.roles import REVIEWS
from qa.answers.locks import lock_answers
from qa.facts.models import Case
from qa.registry.batches import open_row
from qa.registry.lines import Line, line_numbered, lines_of
from qa.registry.models import Batch, Row, SignOff
from qa.review import claims, review_queue
from qa.review.automatic_cases import update_cases


def obstacle(line: Line) -> str:
    """Why the row cannot be signed off, if it cannot."""
    if line.outdated:
        return _("The record has changed since these answers. Ask again before signing off.")
    if line.tumours_changed:
        return _("The patient's tumours have changed since these answers. Ask again before signing off.")
    if not line.complete:
        return _("Every question needs an answer before the row is signed off.")
    if count := line.doubtful:
        return ngettext(
            "%(count)d answer needs review before the row is signed off.",
            "%(count)d answers need review before the row is signed off.",
            count,
        ) % {"count": count}
    return ""


def sign_off(actor: Actor, table: Batch, patient_id: UUID, fingerprint: str, tumour: int | None = None) -> SignOff:
    """`fingerprint` is that of the line which the signer was shown."""
    row = open_row(actor, table, patient_id, "view_row")
    with transaction.atomic():
        Row.objects.select_for_update().get(pk=row.pk)  # two signers take turns
        # Taken before the answers are read, so that a review saved meanwhile counts as a later one.
        now = timezone.now()
        line = line_numbered(lines_of(table, [row]), tumour)
        if reason := obstacle(line):
            raise Refusal(reason)
        if fingerprint != line.fingerprint:
            raise Refusal(_("Nothing was signed: an answer has changed since you opened the row. Read it again."))
        if signed := line.valid_sign_off:
            return signed
        row.sign_offs.filter(tumour=line.number, ended_at=None).update(ended_at=now)
        audit.record(actor, "sign_off", patient_id, subject=table.subject)
        version = line.answers[0].job.version
        return row.sign_offs.create(
            user=actor.person, tumour=line.number, version=version, answers=line.values, created_at=now
        )


def withdraw(actor: Actor, table: Batch, patient_id: UUID, tumour: int | None = None, seen: str | None = None) -> None:
    """`seen` is the key of the sign-off that the actor was asked about."""
    row = open_row(actor, table, patient_id, "withdraw_sign_off")
    if (signed := line_numbered(lines_of(table, [row]), tumour).sign_off) is None:
        return
    if seen not in (None, str(signed.pk)):
        raise Refusal(_("Nothing was withdrawn: the row has been signed off anew meanwhile."))
    row.sign_offs.filter(pk=signed.pk, ended_at=None).update(ended_at=timezone.now(), withdrawn_by=actor.user)


def last_withdrawn(line: Line) -> SignOff | None:
    """Unless the line has been signed since."""
    last = line.row.sign_offs.filter(tumour=line.number).select_related("user", "withdrawn_by").order_by("pk").last()
    return last if last and last.withdrawn_by else None


def may_restore(actor: Actor, line: Line, withdrawn: SignOff) -> bool:
    """Nobody can put back the name of a signer who took it away, or put a name under what has changed."""
    asked_since = line.row.asked_at and line.row.asked_at > withdrawn.created_at
    holds = not (asked_since or replace(line, sign_off=withdrawn).lapse)
    return holds and actor.user in (withdrawn.user, withdrawn.withdrawn_by)


def restore(actor: Actor, table: Batch, patient_id: UUID, tumour: int | None = None) -> None:
    row = open_row(actor, table, patient_id, "view_row")
    with transaction.atomic():
        Row.objects.select_for_update().get(pk=row.pk)
        line = line_numbered(lines_of(table, [row]), tumour)
        if line.sign_off:
            return
        if not (withdrawn := last_withdrawn(line)) or not may_restore(actor, line, withdrawn):
            raise Refusal(_("The sign-off cannot be restored. Read the row, and sign it off anew."))
        row.sign_offs.filter(pk=withdrawn.pk).update(ended_at=None, withdrawn_by=None)
        audit.record(actor, "restore_sign_off", patient_id, subject=table.subject)


def take_for_review(actor: Actor, table: Batch, patient_id: UUID, key: str = "", tumour: int | None = None) -> Case:
    """Claims the patient's first doubtful answer, or the one to this question."""
    access.require_role(actor, REVIEWS, "review", patient_id)
    row = open_row(actor, table, patient_id, "review")
    # A withdrawn calibrator makes answers doubtful without filling the queue.
    line = line_numbered(lines_of(table, [row]), tumour)
    of_set = [cell.fact for cell in line.cells if cell.fact and not cell.column]
    facts = [fact for fact in of_set if key in ("", fact.job.key)]
    inputs = [each.answer for fact in facts for each in fact.inputs]
    if answers := [*(fact.answer for fact in of_set), *inputs]:
        with transaction.atomic():
            lock_answers(answers[0].job.version_id)
            update_cases(row.patient_id, answers)
    cases = review_queue.queue_for(actor).filter(
        answer__job__version__patient=row.patient,
        answer__job__question_set=table.question_set.name,
        answer__job__key__in=[*(each for each in table.keys if key in ("", each)), *(each.job.key for each in inputs)],
    )
    cases = cases.exclude(flags=None)  # a random check, with no doubt behind it
    own = cases.filter(answer__in=answers)
    if case := claims.claim_first(actor, own) or claims.claim_first(actor, cases):
        return case
    raise Refusal(_("Nothing here is open to you: another reviewer has it, or you flagged it yourself."))
