"""What holds for a question about a patient now. Every page, export, cohort table and API route reads it from here."""

from qa.review.facts.fact import Fact, Status
from qa.review.facts.identity import identity_of
from qa.review.facts.resolver import fact_of, for_resolving, note_shown, resolve

__all__ = ["Fact", "Status", "fact_of", "for_resolving", "identity_of", "note_shown", "resolve"]
