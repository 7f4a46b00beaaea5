"""The tumour's nodes: code proposes the record's counts, the model says what each counts, and code adds up."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from patients.importers.rows import Kind
from qa.catalog import quantities
from qa.catalog.quantities import NODES
from qa.inference.context import Context
from qa.inference.passages import Passage, Pick
from qa.inference.readings.places import Place, around, ask_record

# With more counts than this to look at, none is picked: a sum of only some of them would be too low.
MOST_CHECKED = 24
MOST_UNCOUNTED = 10
# In characters: "two of nine lymph nodes (2/9)" is one count.
RESTATED_WITHIN = 70
# Two specimens often have 1/1 or 0/2 each. Any other count that comes twice is taken for the same one, with a doubt.
MOST_ALIKE = 3
DOUBTFUL_SUM = 0.5
# Specimens of 0/2 and 1/3 may be followed by a third of 1/5, and not by their total.
LEAST_SURE_TOTAL = 7
# The odds by which a record's counts, all read as negative, weigh against the model's reply from the whole record.
ALL_NEGATIVE = 4
SURE = 0.5
# "3/10" beside a word for nodes is nearly always the involved among the examined, so it takes more to turn it down.
SURELY_OTHER = 0.7

_LABEL = re.compile(r"\b(level|part|no\.|station|node|taso)\s?$", re.I)
_FIELD = re.compile(r"[^:\d]{1,60}:\W{0,3}\d{1,3}\W{0,3}")


@dataclass(frozen=True)
class Proposal:
    """What the model is shown, and the involved and examined nodes that it gives, if they are positive."""

    passage: Passage
    shown: str
    part: int
    whole: int
    is_share: bool


def pick_nodes(context: Context) -> Pick | None:
    """Whether any is involved is asked first. Asked for a count outright, a model gives that of the nodes examined."""
    reports = [each for each in context.passages if each.entry.kind == Kind.PATHOLOGY]
    notes = [each for each in context.passages if each.entry.kind != Kind.PATHOLOGY]
    if not any(NODES.search(each.text) for each in context.passages):
        return None
    any_involved = ask_record(context, "involved", {})
    some = any_involved["Yes"] >= SURE
    # A note retells the report, so its counts are used only where no report has any.
    counts = _counts(context, reports, some) or _counts(context, notes, some)
    parts = without_totals(counts)
    involved = [each for each in parts if each.value]
    passages = tuple(dict.fromkeys(passage for each in (*involved, *parts) for passage in each.passages))
    value, of = _sum(parts)
    examined = of if parts and all(each.of for each in parts) else None
    if involved:
        chance = (1 + any_involved["Yes"]) / 2 * math.prod(each.chance for each in involved)
        return Pick(value, examined, chance * (DOUBTFUL_SUM if _is_doubtful(counts, parts) else 1), passages)
    uncounted = [each for each in reports if NODES.search(each.text) and each not in passages]
    if some and (found := _first_with(context, uncounted or notes, "positive", SURELY_OTHER)):
        return Pick(1, None, 0.0, (found,), at_least=True)
    if not parts and (found := _first_with(context, uncounted, "negative", SURE)):
        passages = (found,)
    if not passages:
        return None
    # One passage shows that a node is involved. That none is, only all of them or the whole record can tell.
    if parts and (not some or len(uncounted) <= MOST_UNCOUNTED):
        none = ALL_NEGATIVE * (1 - any_involved["Yes"])
        return Pick(0, examined, none / (none + any_involved["Yes"]), passages)
    return Pick(0, examined, any_involved["No"], passages)


def without_totals(counts: Sequence[Pick]) -> list[Pick]:
    """The counts to add up. A report lists its specimens, and often their sum too, before or after them."""
    parts: list[Pick] = []
    for count in counts:
        is_common = (count.of or 0) <= (1 if count.value else MOST_ALIKE)
        if is_common or all(_sum([count]) != _sum([each]) for each in parts):
            parts.append(count)
    largest = max(parts, key=lambda each: each.of or 0, default=None)
    return [largest] if largest and any(_is_total(largest, each) for each in (counts, parts)) else parts


def _is_doubtful(counts: Sequence[Pick], parts: Sequence[Pick]) -> bool:
    """Two equal counts of involved nodes may be two specimens, or one that is told twice. So may a small total."""
    involved = [_sum([each]) for each in counts if each.value]
    is_small_total = len(parts) < len(counts) and _sum(parts)[1] < LEAST_SURE_TOTAL
    return is_small_total or len(set(involved)) < len(involved)


def _first_with(context: Context, passages: Sequence[Passage], result: str, least: float) -> Passage | None:
    on_nodes = [each for each in passages if NODES.search(each.text)][:MOST_UNCOUNTED]
    return next((each for each in on_nodes if context.checker.nodes_in(each.flat)[result] >= least), None)


def _is_total(total: Pick, counts: Sequence[Pick]) -> bool:
    others = [each for each in counts if _sum([each]) != _sum([total])]
    runs = (others[first:last] for first in range(len(others)) for last in range(first + 2, len(others) + 1))
    return all(each.value <= total.value for each in others) and any(_sum(run) == _sum([total]) for run in runs)


def _sum(counts: Sequence[Pick]) -> tuple[int, int]:
    return sum(each.value for each in counts), sum(each.of or 0 for each in counts)


def _counts(context: Context, passages: Sequence[Passage], some_involved: bool) -> list[Pick]:
    """Lone numbers are as often labels and cassettes, so they are read only for what no "2 of 9" tells."""
    in_order = sorted(passages, key=lambda each: each.place)
    entries = [list(own) for _, own in groupby(in_order, key=lambda each: each.entry)]
    found: list[Pick] = []
    for propose in (_shares, _lone_counts):
        read = {passage for each in found for passage in each.passages}
        proposals = [each for own in entries for each in propose(own) if each.passage not in read]
        if len(proposals) > MOST_CHECKED:
            return []
        picks = [pick for each in proposals if (pick := _read(context, each, some_involved))]
        found += [each for each in picks if each.value or not read]
        if any(each.value for each in found) or (found and not some_involved):
            break
    return found


def _read(context: Context, proposal: Proposal, some_involved: bool) -> Pick | None:
    part, whole, where = proposal.part, proposal.whole, (proposal.passage,)
    if proposal.is_share and not part and proposal.passage.entry.kind == Kind.PATHOLOGY:
        return Pick(0, whole, 1.0, where)
    verdicts = context.checker.nodes_in(proposal.shown)
    if proposal.is_share and 0 < part < whole:
        if verdicts["negative"] >= SURE and 2 * part > whole:  # "13 of 15 negative" leaves two that are not
            return Pick(whole - part, whole, DOUBTFUL_SUM * verdicts["negative"], where)
        turned_down = max(verdicts["negative"], verdicts["silent"]) >= SURELY_OTHER
        turned_down |= verdicts["positive"] < SURE and not some_involved
        chance = verdicts["positive"] / (verdicts["positive"] + verdicts["negative"] or 1)
        return None if turned_down else Pick(part, whole, chance, where)
    result = max(("positive", "negative"), key=verdicts.__getitem__)
    if verdicts[result] < SURE:
        return None
    # "Carcinoma in 12 nodes" does not say how many were examined.
    uncounted = result == "positive" and not proposal.is_share and part == whole > 1
    return Pick(part * (result == "positive"), None if uncounted else whole, verdicts[result], where)


def _shares(passages: Sequence[Passage]) -> Iterator[Proposal]:
    """Each is shown without its neighbours. "8 of 8" may count the nodes that are free."""
    text, every = passages[0].entry.text, [Place(p, share) for p in passages for share in quantities.shares(p.text)]
    groups: list[list[Place]] = []
    for before, place in pairwise([None, *every]):
        if before and place and _restates(place, before):
            groups[-1].append(place)
        elif place:
            groups.append([place])
    for at, (first, *_) in enumerate(groups):
        start, end = first.span[0], groups[at][-1].span[1]
        if NODES.search(around(text, start, end)):
            least = groups[at - 1][-1].span[1] if at else 0
            most = groups[at + 1][0].span[0] if at + 1 < len(groups) else len(text)
            shown = around(text[least:most], start - least, end - least)
            shown = shown if NODES.search(shown) else around(text[:most], start, end)
            yield Proposal(first.passage, shown, first.quantity.value, first.quantity.of or 0, is_share=True)


def _restates(place: Place, before: Place) -> bool:
    """In figures, what was just said in words."""
    alike = str(place.quantity) == str(before.quantity)
    return alike and "/" not in before.written and place.span[0] - before.span[1] <= RESTATED_WITHIN


def _lone_counts(passages: Sequence[Passage]) -> Iterator[Proposal]:
    """A form gives the nodes that are involved and those examined in two fields."""
    taken = 0
    for passage, following in zip(passages, [*passages[1:], None], strict=True):
        if passage.start >= taken and NODES.search(passage.text) and _numbers(passage.text):
            in_two = following and ":" in passage.text and _FIELD.fullmatch(following.text)
            whole = Passage(passage.entry, passage.start, following.end) if following and in_two else passage
            numbers, taken = _numbers(whole.text), whole.end
            if max(numbers) and len(numbers) <= 2:
                yield Proposal(whole, whole.flat, min(numbers), max(numbers), is_share=False)


def _numbers(text: str) -> set[int]:
    """But for those that number a specimen."""
    return {
        each.value
        for each in quantities.counts(text)
        if not _LABEL.search(text, 0, each.span[0]) and not (each.span[0] < 2 and text[each.span[1] :][:1] in ".)")
    }
