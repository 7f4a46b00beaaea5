"""Pairs of patients who may be one person. Code only proposes them."""

from collections import defaultdict
from itertools import combinations
from typing import NamedTuple

from django.core.paginator import Page, Paginator
from django.db.models import Count, Q, QuerySet

from patients import access, audit
from patients.audit import Actor
from patients.duplicates.comparison import obstacle
from patients.duplicates.models import Merge
from patients.models import Patient
from patients.roles import MERGES_PATIENTS

PAGE_SIZE = 50
# Pairs grow with the square of a group, and one so large is a placeholder rather than a person.
_LARGEST_GROUP = 10


class Twins(NamedTuple):
    """The one who is better described comes first, and else the older."""

    kept: Patient
    other: Patient


def likely_twins(actor: Actor, page_number: str | None = None) -> Page:
    """Those with a like identifier, or with the same name and birth date, whom nothing shows to be two people."""
    access.require_role(actor, MERGES_PATIENTS, "list")
    patients = access.visible_patients(actor).filter(merged_into=None)
    keys = _repeated(patients, "loose_key").values("loose_key")
    people = _repeated(patients.exclude(name="").exclude(birth_date=None), "name", "birth_date")
    groups: dict[object, list[Patient]] = defaultdict(list)
    for patient in patients.filter(Q(loose_key__in=keys) | Q(name__in=people.values("name"))).order_by("pk"):
        groups[patient.loose_key].append(patient)
        if patient.name and patient.birth_date:
            groups[patient.name, patient.birth_date].append(patient)
    pairs = dict.fromkeys(
        Twins(*sorted(pair, key=lambda each: (not each.birth_date, not each.name, each.pk)))
        for group in groups.values()
        for pair in combinations(group[:_LARGEST_GROUP], 2)
        if not obstacle(*pair)
    )
    page = Paginator(list(pairs), PAGE_SIZE).get_page(page_number)
    audit.record_each(actor, "list", {each.public_id for pair in page for each in pair})
    return page


def standing_merges(actor: Actor, page_number: str | None = None) -> Page:
    """The newest first."""
    access.require_role(actor, MERGES_PATIENTS, "list")
    visible = access.visible_patients(actor)
    merges = Merge.objects.filter(undone_at=None, kept__in=visible, other__in=visible)
    page = Paginator(merges.select_related("kept", "other", "user").order_by("-pk"), PAGE_SIZE).get_page(page_number)
    audit.record_each(actor, "list", {each.public_id for merge in page for each in (merge.kept, merge.other)})
    return page


def _repeated(patients: QuerySet[Patient], *fields: str) -> QuerySet:
    return patients.values(*fields).annotate(count=Count("pk")).filter(count__gt=1)
