"""Changing the concepts that a term stands for."""

from collections.abc import Collection
from typing import Any

from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients.audit import Actor
from qa.cohorts import database, inquiries
from qa.cohorts.linking.links import Concept
from qa.cohorts.linking.vocabulary import Vocabulary
from qa.cohorts.models import Inquiry

MAX_CONCEPTS = 400
_SHOWN = 20


def terms_of(inquiry: Inquiry) -> list[dict[str, Any]]:
    """The linked terms, and then those for which no concept was found."""
    unlinked = [each | {"concepts": [], "descendants": True} for each in inquiry.working.get("unlinked", [])]
    return [*inquiry.working.get("links", []), *unlinked]


def search(text: str, domain: str = "") -> list[Concept]:
    with database.open_session() as session:
        found = Vocabulary(session).search(inquiries.clean_question(text), MAX_CONCEPTS)
    return [concept for concept in found if domain in ("", concept.domain)][:_SHOWN]


def relink(actor: Actor, inquiry: Inquiry, term: str, concept_ids: Collection[int], descendants: bool) -> Inquiry:
    """Asks the question again, keeping the earlier changes too."""
    if not 0 < len(wanted := set(concept_ids)) <= MAX_CONCEPTS:
        raise Refusal(_("Tick from 1 to %(limit)s concepts.") % {"limit": MAX_CONCEPTS})
    with database.open_session() as session:
        concepts = Vocabulary(session).with_ids(wanted)
    if len(concepts) < len(wanted):
        raise Refusal(_("The vocabulary no longer has one of those concepts. Search again."))
    if len(domains := sorted({concept.domain for concept in concepts})) > 1:
        raise Refusal(_("One term takes concepts of one domain, not %(domains)s.") % {"domains": ", ".join(domains)})
    overrides = inquiry.overrides | {term: {"concept_ids": sorted(wanted), "descendants": descendants}}
    return inquiries.ask(actor, inquiry.question, patient_level=inquiry.patient_level, overrides=overrides)
