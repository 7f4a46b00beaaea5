"""The tumour's size: code proposes each length in the record, and the model says which it is."""

from patients.importers.rows import Kind
from qa.catalog import quantities
from qa.inference.context import Context
from qa.inference.passages import Pick
from qa.inference.readings.places import Place, ask_record

MOST_OFFERED = 30
# So many of the model's favourites are looked at where they stand, each in so many places.
MOST_CHECKED, MOST_PLACES = 4, 2
LEAST_SHARE = 0.02
IS_TUMOUR = 0.3


def pick_size(context: Context) -> Pick | None:
    places: dict[int, list[Place]] = {}
    for passage in sorted(context.passages, key=lambda each: each.entry.kind != Kind.PATHOLOGY):
        for length in quantities.lengths(passage.text):
            if length.value in places or len(places) < MOST_OFFERED:
                places.setdefault(length.value, []).append(Place(passage, length))
    if not places:
        return None
    shares = ask_record(context, "size", {str(size): _spellings(size, own) for size, own in places.items()})
    likeliest = sorted(places, key=lambda size: -shares[str(size)])[:MOST_CHECKED]
    picks = [_checked(context, places[size]) for size in likeliest if shares[str(size)] >= LEAST_SHARE]
    weights = {pick: shares[str(pick.value)] * pick.chance for pick in picks if pick.chance >= IS_TUMOUR}
    if not weights:
        return None
    best = max(weights, key=weights.__getitem__)
    return Pick(
        best.value, None, best.chance * weights[best] / (sum(weights.values()) + shares["silent"]), best.passages
    )


def _spellings(size: int, places: list[Place]) -> list[str]:
    written = [place.written for place in places[:MOST_PLACES]]
    return list(dict.fromkeys([f"{size / 10:g} cm", f"{size / 10:.1f} cm", f"{size} mm", *map(str.lower, written)]))


def _checked(context: Context, places: list[Place]) -> Pick:
    chances = {
        each: context.checker.length_of(each.written, each.surroundings)["tumour"] for each in places[:MOST_PLACES]
    }
    best = max(chances, key=chances.__getitem__)
    return Pick(best.quantity.value, None, chances[best], (best.passage,))
