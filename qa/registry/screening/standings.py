"""The ranking of a screen's patients, and which of them are news to its maker."""

import datetime as dt
from collections.abc import Sequence

from django.db import transaction
from django.db.models import Count, F, OuterRef, Q, QuerySet, Subquery
from django.utils.translation import gettext_lazy as _

from patients import access
from patients.audit import Actor
from qa.registry.models import Batch, Decision, Row, Standing
from qa.registry.screening.candidates import Candidate

Group, Outcome = Standing.Group, Decision.Outcome
_CANDIDATES = (Group.LIKELY, Group.POSSIBLE)
_RANK = ("group", "against", "missing_inclusions", "missing_exclusions")
UNDECIDED = Q(decided=None)
TABS = {
    "all": (_("All"), Q(pk__isnull=False)),
    "new": (_("New"), Q(standing__is_news=True)),
    **{
        each.name.lower(): (each.label, Q(standing__group=each) & UNDECIDED)
        for each in (*_CANDIDATES, Group.UNLIKELY, Group.RULED_OUT)
    },
    **{each.value: (each.label, Q(decided=each)) for each in Outcome},
}


def ranked(rows: QuerySet[Row]) -> QuerySet[Row]:
    """The nearest to qualifying first, each with the outcome that was last `decided`."""
    last = Decision.objects.filter(row=OuterRef("pk")).order_by("-pk").values("outcome")[:1]
    order = (F(f"standing__{name}").asc(nulls_last=True) for name in _RANK)
    return rows.annotate(decided=Subquery(last)).select_related("standing").order_by(*order, "pk")


def counts_of(rows: QuerySet[Row]) -> dict[str, int]:
    return ranked(rows).aggregate(**{name: Count("pk", filter=chosen) for name, (_title, chosen) in TABS.items()})


@transaction.atomic
def store(screen: Batch, found: Sequence[Candidate], at: dt.datetime) -> None:
    """One who is being screened again keeps their place meanwhile."""
    found = [each for each in found if not each.row.is_pending]
    # Locked, so that a patient who is erased meanwhile gets no standing.
    rows = Row.objects.filter(pk__in=[each.row.pk for each in found])
    present = set(rows.select_for_update().values_list("pk", flat=True))
    before = {each.row_id: each for each in Standing.objects.filter(row__in=present)}
    now = [_standing(each, before.get(each.row.pk), screen.screen.watching) for each in found if each.row.pk in present]
    fields = [*_RANK, "known", "is_news"]
    Standing.objects.bulk_create(now, update_conflicts=True, unique_fields=["row"], update_fields=fields)
    rows.update(indexed_at=at)


def news_for(actor: Actor) -> QuerySet[Standing]:
    own = Standing.objects.filter(is_news=True, row__batch__created_by=actor.person)
    return own.filter(row__patient__in=access.visible_patients(actor))


def mark_seen(actor: Actor, screen: Batch, rows: Sequence[int]) -> None:
    if seen := list(news_for(actor).filter(row__batch=screen, row__in=rows).values_list("pk", flat=True)):
        Standing.objects.filter(pk__in=seen).update(is_news=False)


def screens_with_news(actor: Actor) -> list[tuple[Batch, int]]:
    counts = dict(news_for(actor).values_list("row__batch").annotate(Count("pk")))
    return [(each, counts[each.pk]) for each in Batch.objects.filter(pk__in=counts).order_by("pk")]


def _standing(candidate: Candidate, before: Standing | None, watching: bool) -> Standing:
    group, missing = candidate.group, candidate.missing_inclusions
    known, is_news = (before.known, before.is_news) if before else (None, False)
    if candidate.complete and not candidate.outdated:
        # One of whom nothing speaks for the trial is no news, and becomes so when something does.
        reached = group if candidate.meets_some else max(group, Group.UNLIKELY)
        has_risen = watching and known is not None and reached < known
        known, is_news = reached, reached in _CANDIDATES and (is_news or has_risen)
    elif candidate.died or candidate.row.patient.merged_into_id:
        is_news = False
    return Standing(
        row=candidate.row,
        group=group,
        against=len(candidate.against),
        missing_inclusions=missing,
        missing_exclusions=len(candidate.missing) - missing,
        known=known,
        is_news=is_news,
    )
