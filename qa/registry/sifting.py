"""Sorts a table's rows by what they need next, without loading every answer."""

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils.translation import gettext_lazy

from qa.registry.batches import unfinished
from qa.registry.lines import lines_of
from qa.registry.models import Batch, Row, SignOff, record_is_newer
from qa.review.models import Case, Verification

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
    signed, lapsed = _signed_and_lapsed(table)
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


def _in_review(table: Batch) -> set[int]:
    """Those with an open case of their own, or a dispute over the same question asked elsewhere."""
    own = Row.jobs.through.objects.filter(
        row__batch=table, job__answer__cases__isnull=False, job__answer__cases__closed_at=None
    )
    disputed = Case.objects.filter(_asks_alike(table), closed_at=None, urgency__gte=Case.Urgency.DISPUTED)
    elsewhere = table.rows.filter(patient__in=disputed.values("answer__job__version__patient"))
    return {*own.values_list("row", flat=True).distinct(), *elsewhere.values_list("pk", flat=True)}


def _signed_and_lapsed(table: Batch) -> tuple[set[int], set[int]]:
    """A sign-off holds if nothing has happened since. The few where something has are read in full."""
    sign_offs = SignOff.objects.filter(row__batch=table, ended_at=None)
    lapsed = set(sign_offs.filter(record_is_newer()).values_list("row", flat=True))
    about = _asks_alike(table) & Q(answer__job__version__patient=OuterRef("row__patient"))
    touched = sign_offs.filter(
        Q(row__asked_at__gt=F("created_at"))
        | Exists(Verification.objects.filter(about, created_at__gt=OuterRef("created_at")))
        | Exists(Case.objects.filter(about, closed_at=None))
    )
    unsure = sorted(set(touched.values_list("row", flat=True)) - lapsed)
    for start in range(0, len(unsure), CHUNK):
        rows = list(table.rows.filter(pk__in=unsure[start : start + CHUNK]))
        lapsed |= {line.row.pk for line in lines_of(table, rows) if line.lapse}
    return set(sign_offs.values_list("row", flat=True)) - lapsed, lapsed


def _asks_alike(table: Batch) -> Q:
    return Q(answer__job__question_set=table.asks.name, answer__job__key__in=table.keys, answer__job__scope={})
