"""Criteria while a person edits them. Code proposes the split and the computations, and they confirm by saving."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from ccqa_core.stored_messages import localised
from qa.catalog import data
from qa.catalog.criteria import splitting
from qa.catalog.criteria.proposing import Proposal, computation_of, propose
from qa.catalog.data import CatalogError
from qa.facts.course import site_vocabulary
from qa.registry.batches import one_line
from qa.registry.models import Criterion

MAX_CRITERIA, MAX_LENGTH, MAX_PASTED = 100, 1500, 50_000
Way = Criterion.Way
_MOST_CAUTIOUS_FIRST = (Way.READ, Way.CHECKED, Way.COMPUTED)


@dataclass(frozen=True)
class Draft:
    text: str = ""
    exclusion: bool = False
    way: str = Way.READ
    formula: str = ""

    @classmethod
    def proposed(cls, text: str, exclusion: bool, way: str = Way.COMPUTED) -> "Draft":
        """It is computed in that `way` only if the computation accounts for every word, and they have one reading."""
        if (proposal := cls(text, exclusion).proposal) is None:
            return cls(text, exclusion)
        way = Way.READ if not proposal.whole else Way.CHECKED if proposal.doubt else way
        return cls(text, exclusion, way, str(proposal.computation))

    @classmethod
    def of(cls, criterion: Criterion) -> "Draft":
        return cls(criterion.text, criterion.exclusion, criterion.way, criterion.formula)

    @cached_property
    def proposal(self) -> Proposal | None:
        return propose(self.text, site_vocabulary(), self.exclusion) if len(self.text) <= MAX_LENGTH else None

    @property
    def left_out(self) -> str:
        """The words that the proposed computation does not account for."""
        return "; ".join(self._as_proposed.left_out) if self._as_proposed else ""

    @property
    def doubt(self) -> str:
        return self._as_proposed.doubt if self._as_proposed else ""

    @property
    def only_opens(self) -> bool:
        return self.text.endswith(":")

    @property
    def _as_proposed(self) -> Proposal | None:
        """None once a person has typed a computation of their own."""
        return (
            self.proposal if self.formula and self.proposal and str(self.proposal.computation) == self.formula else None
        )

    @property
    def may_be_parted(self) -> bool:
        return len(splitting.parts_of(self.text)) > 1

    @property
    def stamp(self) -> str:
        """Tells which of its words and its computation a person has changed since it was shown."""
        return f"{data.fingerprint([self.text, self.exclusion])}:{data.fingerprint([self.way, self.formula])}"

    @property
    def fault(self) -> str:
        if max(len(self.text), len(self.formula)) > MAX_LENGTH:
            return _("A criterion takes at most %(most)d characters. Part it, or shorten it.") % {"most": MAX_LENGTH}
        if self.way != Way.READ and not self.formula:
            return _("Say how it is computed, or have the model read it.")
        try:
            computation_of(self.formula, site_vocabulary())
        except CatalogError as error:
            return localised(error)
        return ""

    def refreshed(self, shown: str) -> "Draft":
        """New words must not keep the old ones' computation unseen."""
        (words, computation), (old_words, _colon, old_computation) = self.stamp.split(":"), shown.partition(":")
        if words == old_words or computation != old_computation:
            return self
        new = Draft.proposed(self.text, self.exclusion)
        # A person has chosen the way for this very computation, so that stands unless the new words ask for more care.
        own, proposed = (_MOST_CAUTIOUS_FIRST.index(Way(each.way)) for each in (self, new))
        return self if new.formula == self.formula and own <= proposed else new

    def parts(self) -> list["Draft"]:
        return [Draft.proposed(each, self.exclusion) for each in splitting.parts_of(self.text)]


def from_pasted(text: str, way: str = Way.COMPUTED) -> tuple[list[Draft], splitting.Split]:
    if len(text) > MAX_PASTED:
        raise Refusal(_("The criteria take at most %(most)d characters in all.") % {"most": MAX_PASTED})
    split = splitting.split(text.replace("\0", " "))
    _check_count(len(split.criteria))
    ways = ((each, Way.CHECKED if each.after_opening else way) for each in split.criteria)
    return [Draft.proposed(one_line(each.text), each.exclusion, own) for each, own in ways], split


def as_criteria(drafts: Sequence[Draft]) -> list[Criterion]:
    """Numbered, and unsaved. Empty ones are passed over."""
    criteria: list[Criterion] = []
    for draft in (each for each in drafts if each.text):
        number = 1 + sum(each.exclusion == draft.exclusion for each in criteria)
        criterion = Criterion(exclusion=draft.exclusion, number=number, text=draft.text, way=draft.way)
        if fault := draft.fault:
            raise Refusal(f"{criterion.key}: {fault}")
        criterion.formula = str(computation_of(draft.formula, site_vocabulary()))
        criteria.append(criterion)
    _check_count(len(criteria))
    return criteria


def _check_count(count: int) -> None:
    if not 0 < count <= MAX_CRITERIA:
        counts = {"most": MAX_CRITERIA, "count": count}
        raise Refusal(_("A screen takes 1 to %(most)d criteria, and this has %(count)d.") % counts)
