"""Sorts a table's rows by what they need next, without loading every answer."""

from collections import Counter

from django.db.models import Exists, Max, OuterRef, Q, QuerySet
from django.utils.translation import gettext_lazy

from qa.answers.models import Answer
from qa.catalog.questions import NOT_APPLICABLE
from qa.facts.models import Case, Verification
from qa.registry.batches import unfinished
from qa.registry.lines import lines_of
from qa.registry.models import Batch, Row, SignOff, calibrator_is_withdrawn, record_is_newer, tumours_have_changed

GROUPS = {
    "all": gettext_lazy("All"),
    "review": gettext_lazy("In review"),
    "ready": gettext_lazy("Ready to sign"),
    "signed": gettext_lazy("Signed off"),
    "lapsed": gettext_lazy("Sign-off lapsed"),
    "unfinished": gettext_lazy("To ask again"),
}
CHUNK = 100


def sift(table: Batch, rows: QuerySet[Row]) -> dict[str, list[int]]:
    """The primary keys in each group, in the table's order."""
    states = dict(rows.values_list("pk", "state"))
    behind = set(unfinished(rows).values_list("pk", flat=True))
    reviewed = _in_review(table)
    signed, lapsed = _signed_and_lapsed(table, reviewed)
    done = {pk for pk, state in states.items() if state == Row.State.DONE}
    members = {
        "all": states.keys(),
        "review": reviewed,
        "ready": done - behind - reviewed - signed,
        "signed": signed,
        "lapsed": lapsed,
        "unfinished": behind,
    }
    return {group: [pk for pk in states if pk in members[group]] for group in GROUPS}


def is_settled_in_table(table: Batch) -> bool:
    return not table.queues_doubts or table.columns.filter(draft=False).exists()


def _in_review(table: Batch) -> set[int]:
    """A question has one case, which may stand on an answer that was asked for elsewhere."""
    keys, of_tumour = table.question_set.to_ask(table.keys), Q(answer__job__scope__has_key="tumour")
    cases = Case.objects.filter(Q(answer__job__scope={}) | of_tumour, closed_at=None, answer__job__key__in=keys)
    cases = cases.exclude(flags=None)  # a random check of an accepted answer holds no row back
    patients = cases.filter(answer__job__question_set=table.question_set.name).values("answer__job__version__patient")
    # What is settled in the table has no case.
    unqueued = Q(unsure=True) if is_settled_in_table(table) else Q(pk__in=[])
    return set(table.rows.filter(Q(patient__in=patients) | unqueued).values_list("pk", flat=True))


def _signed_and_lapsed(table: Batch, in_review: set[int]) -> tuple[set[int], set[int]]:
    """A sign-off holds if nothing has happened since. The few where something has are read in full."""
    sign_offs = SignOff.objects.filter(row__batch=table, ended_at=None)
    signed = list(sign_offs.values_list("row", "row__patient", "row__asked_at", "created_at"))
    if not signed:
        return set(), set()
    since = Verification.objects.filter(created_at__gt=min(at for *_, at in signed))
    verified = dict(since.values_list("answer__job__version__patient").annotate(Max("created_at")))
    lapsed = set(sign_offs.filter(record_is_newer() | tumours_have_changed("row__")).values_list("row", flat=True))
    uncalibrated = sign_offs.filter(calibrator_is_withdrawn("row"))
    any_verified = Exists(Verification.objects.filter(answer__job__version__patient=OuterRef("row__patient")))
    lapsed |= set(uncalibrated.exclude(any_verified).values_list("row", flat=True))
    touched = {*in_review, *uncalibrated.values_list("row", flat=True), *_touched_by_rules(table, sign_offs)}
    unsure = [
        row
        for row, patient, asked_at, at in signed
        if row not in lapsed and (row in touched or max(asked_at or at, verified.get(patient, at)) > at)
    ]
    for start in range(0, len(unsure), CHUNK):
        rows = list(table.rows.filter(pk__in=unsure[start : start + CHUNK]))
        lapsed |= {line.row.pk for line in lines_of(table, rows) if line.lapse}
    lines = Counter(row for row, *_ in signed)
    wholly = {row for row, tumours in sign_offs.values_list("row", "row__tumours") if lines[row] >= len(tumours)}
    return wholly - lapsed, lapsed


def _touched_by_rules(table: Batch, sign_offs: QuerySet[SignOff]) -> set[int]:
    """Rows whose record has been asked more since, or may rule out a question that was signed as applying."""
    answers = Answer.objects.filter(job__version=OuterRef("version"), job__question_set=table.question_set.name)
    asked_since = Exists(answers.filter(job__finished_at__gt=OuterRef("created_at")))
    gates = [gate for key in table.keys for gate in table.question_set.exclusions.get(key, ())]
    asked = Answer.objects.filter(
        job__key__in={gate.question.key for gate in gates}, job__question_set=table.question_set.name
    )
    given = {
        *asked.values_list("value", flat=True).distinct(),
        *asked.values_list("verifications__value", flat=True).distinct(),
    }
    ruling_out = {
        value for value in given if any(gate.holds(gate.question.option_named(value or "")) for gate in gates)
    }
    gated = answers.filter(job__key__in={gate.question.key for gate in gates}).filter(
        Q(value__in=ruling_out, verifications=None) | Q(verifications__value__in=ruling_out)
    )
    signed = sign_offs.filter(Exists(gated)).values_list("row", "answers")
    unruled = {row for row, values in signed if NOT_APPLICABLE not in values.values()}
    return unruled | set(sign_offs.filter(asked_since).values_list("row", flat=True))
