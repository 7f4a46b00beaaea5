"""The tumour's nodes: code proposes the counts near a word for nodes, the model says what each counts, and code adds up."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from patients.importers.rows import Kind
from qa.catalog import quantities
from qa.inference.context import Context
from qa.inference.passages import Passage, Pick
from qa.inference.readings.places import Place, ask_record

# With more counts than this to look at, none is picked: a sum of only some of them would be too low.
MOST_CHECKED = 24
MOST_LONE_COUNTS = 4
# In characters: "two of nine lymph nodes (2/9)" is one count.
RESTATED_WITHIN = 70
# Two specimens often have 0/1 or 1/2 each. A count of more nodes that comes twice is the same one.
MOST_ALIKE = 3
SURE = 0.5

_NODES = re.compile(r"node|nodal|lymph|imusolmu|sentinel|\bS?LNs?\b|\by?pN", re.I)


def pick_nodes(context: Context) -> Pick | None:
    """Whether any is involved is asked first. Asked for a count outright, a model gives that of the nodes examined."""
    if not any(_NODES.search(each.text) for each in context.passages):
        return None
    any_involved = ask_record(context, "involved", {})
    reports = [each for each in context.passages if each.entry.kind == Kind.PATHOLOGY]
    # A note retells the report, so its counts are used only where no report has any.
    counts = _counts(context, reports) or _counts(context, [each for each in context.passages if each not in reports])
    if not counts:
        return None
    parts = without_totals(counts)
    involved = sum(each.value for each in parts)
    borne_out = any_involved["Yes" if involved else "No"]
    telling = [each for each in parts if each.value] or parts
    chance = (1 + borne_out) / 2 * math.prod(each.chance for each in telling if each.value) * (borne_out if not involved else 1)
    passages = dict.fromkeys(passage for each in telling for passage in each.passages)
    return Pick(involved, sum(each.of or 0 for each in parts), chance, tuple(passages))


def without_totals(counts: Sequence[Pick]) -> list[Pick]:
    """The counts to add up. A report lists its specimens, and often their sum too, before or after them."""
    for total in sorted(counts, key=lambda each: -(each.of or 0))[:1]:
        others = [each for each in counts if (each.value, each.of) != (total.value, total.of)]
        if _some_add_up_to(others, total):
            return [total]
    parts: list[Pick] = []
    for count in counts:
        if (count.of or 0) <= MOST_ALIKE or all((count.value, count.of) != (each.value, each.of) for each in parts):
            parts.append(count)
    return parts


def _some_add_up_to(counts: Sequence[Pick], total: Pick) -> bool:
    """Whether a run of them does that holds the involved nodes, where there are any."""
    if any(each.value > total.value for each in counts):
        return False
    runs = (counts[first:last] for first in range(len(counts)) for last in range(first + 2, len(counts) + 1))
    return any((sum(each.value for each in run), sum(each.of or 0 for each in run)) == (total.value, total.of) for run in runs)


def _counts(context: Context, passages: Sequence[Passage]) -> list[Pick]:
    in_order = sorted(passages, key=lambda each: each.place)
    shares = list(_shares(in_order))
    if len(shares) > MOST_CHECKED:
        return []
    found = [pick for place in shares if (pick := _read_share(context, place))]
    if found:
        return found
    lone = [each for each in map(_with_next, groupby(in_order, key=lambda each: each.entry)) for each in each]
    return [] if len(lone) > MOST_CHECKED else [pick for each in lone if (pick := _read_counts(context, each))]


def _shares(passages: Sequence[Passage]) -> Iterator[Place]:
    last: Place | None = None
    for place in (Place(passage, share) for passage in passages for share in quantities.shares(passage.text)):
        if _NODES.search(place.surroundings):
            if not (last and _restates(place, last)):
                yield place
            last = place


def _restates(place: Place, before: Place) -> bool:
    """In figures, what was just said in words."""
    alike = str(place.quantity) == str(before.quantity) and place.passage.entry is before.passage.entry
    return alike and "/" not in before.written and place.span[0] - before.span[1] <= RESTATED_WITHIN


def _read_share(context: Context, place: Place) -> Pick | None:
    share, whole = place.quantity.value, place.quantity.of or 0
    if not share:
        return Pick(0, whole, 1.0, (place.passage,))
    chances = context.checker.share_of(place.written, place.surroundings)
    if chances["other"] >= SURE:
        return None
    if chances["involved"] >= chances["free"]:
        return Pick(share, whole, chances["involved"], (place.passage,))
    # "8 of 10 are negative" does not say what the other two are.
    return Pick(0, whole, chances["free"], (place.passage,))


def _with_next(group: tuple[object, Iterator[Passage]]) -> Iterator[Passage]:
    """Passages on nodes that have a count. A form gives the nodes involved and those examined on two lines."""
    passages, skip = list(group[1]), -1
    for at, passage in enumerate(passages):
        if at > skip and _NODES.search(passage.text) and quantities.counts(passage.text):
            following = passages[at + 1 : at + 2]
            if ":" in passage.text and any(_is_field(each) for each in following):
                passage, skip = Passage(passage.entry, passage.start, following[0].end), at + 1
            yield passage


def _is_field(passage: Passage) -> bool:
    return bool(re.fullmatch(r"[^:\d]{1,60}:\W{0,3}\d{1,3}\W{0,3}", passage.text))


def _read_counts(context: Context, passage: Passage) -> Pick | None:
    numbers = list(dict.fromkeys(each.value for each in quantities.counts(passage.text)))[:MOST_LONE_COUNTS]
    pairs = [(part, whole) for whole in numbers for part in dict.fromkeys([0, *numbers]) if part <= whole and whole]
    chances = context.checker.node_counts(passage.flat, pairs) if pairs else {}
    best = max(chances, key=chances.__getitem__, default=None)
    return Pick(*best, chances[best], (passage,)) if best and chances[best] >= SURE else None
