"""The table of goals, from whatever has been measured so far."""

from collections.abc import Iterator
from statistics import median
from typing import Any

from qa.stats.comparison import mcnemar_exact

Results = dict[str, Any]
Row = tuple[str, str, str, bool | None]

# Memory is flat if its peak in the last quarter is no more than this above its peak in the second.
FLAT_SHARE = 0.05
FEWEST_PATIENTS = 100


def table(results: Results) -> str:
    about = results["about"]
    lines = [
        f"{about['model']}, recipe {about['recipe']}; a synthetic record of {about['tokens']:,} tokens; "
        f"{about['prompts']} prompts; {about['machine']}.",
        "",
        "| Against | Goal | Measured | Met |",
        "| --- | --- | --- | --- |",
    ]
    verdicts = {True: "yes", False: "NO", None: "–"}
    for rows in (_peers, _copied, _first, _next, _restart, _study, _click, _memory, _quotes):
        lines += [f"| {name} | {goal} | {found} | {verdicts[met]} |" for name, goal, found, met in rows(results)]
    if notes := [*_notes(results)]:
        lines += ["", *(f"- {note}" for note in notes)]
    return "\n".join(lines)


def _study(results: Results) -> Iterator[Row]:
    if (study := results.get("study")) and (ours := _of_rounds(results, "ours", "seconds")):
        ratio, prompts = study["seconds"] / median(ours), results["about"]["prompts"]
        scaled = f", scaled from {study['timed']} of the {prompts} prompts" if study["timed"] < prompts else ""
        found = f"{ratio:.1f} times: {median(ours):.1f} s against {study['seconds']:.0f} s{scaled}"
        yield "Reading the record again for each question", "20 times faster", found, ratio >= 20


def _peers(results: Results) -> Iterator[Row]:
    rounds = [each for each in results["rounds"] if each.get("ours") and each["peers"]]
    if pairs := [(each["ours"]["seconds"], _least(each["peers"], "seconds")) for each in rounds]:
        ratio, found = _compared(pairs)
        yield (
            "The faster of llama-server and `create_chat_completion`",
            "1.5 times faster",
            found,
            _met(results, ratio >= 1.5),
        )


def _copied(results: Results) -> Iterator[Row]:
    if not (rounds := _copied_rounds(results)):
        return
    ratio, found = _compared([(each["ours"]["seconds"], each["peer"]["seconds"]) for each in rounds])
    yield "The same peer, on notes that are half copied forward", "2.5 times faster", found, _met(results, ratio >= 2.5)
    ours = _right(rounds, "ours")
    for side, name in (("peer", "that peer"), ("whole", "our reading of every word")):
        theirs = _right(rounds, side)
        gained, lost = (sum(pair == wanted for pair in zip(ours, theirs, strict=True)) for wanted in ((1, 0), (0, 1)))
        chance = mcnemar_exact(gained, lost)
        found = f"{sum(ours)} against {sum(theirs)} of {len(ours)}: {gained} gained, {lost} lost, p = {chance:.2f}"
        yield f"Right answers there, against {name}", "not shown worse", found, gained >= lost or chance >= 0.05


def _first(results: Results) -> Iterator[Row]:
    rounds = [each for each in results["rounds"] if each.get("ours") and each["peers"]]
    if pairs := [(each["ours"]["first"], _least(each["peers"], "read")) for each in rounds]:
        ratio, found = _compared(pairs, faster=False)
        yield "Our first answer with its evidence, against the bare reading", "within 1.15 times", found, ratio <= 1.15


def _next(results: Results) -> Iterator[Row]:
    for ours in (each["ours"] for each in results["rounds"] if "later" in each.get("ours", {})):
        for kind, name in (("later", "standard"), ("free", "free")):
            if times := list(ours[kind].values()):
                meeting = sum(ours["first"] / seconds >= 20 for seconds in times)
                found = (
                    f"{meeting} of {len(times)} are: {ours['first'] / median(times):.0f} times at the median, and "
                    f"{ours['first'] / max(times):.0f} for the slowest; {_spread(times)} s"
                )
                yield (
                    f"Any {name} question on a read record, against the first",
                    "20 times faster",
                    found,
                    meeting == len(times),
                )


def _restart(results: Results) -> Iterator[Row]:
    rounds = [each for each in results["rounds"] if each.get("ours") and each.get("restart")]
    if pairs := [(each["restart"]["seconds"], each["ours"]["first"]) for each in rounds]:
        ratio, found = _compared(pairs)
        yield "The first question after a restart, against the first", "20 times faster", found, ratio >= 20


def _click(results: Results) -> Iterator[Row]:
    if clicks := results.get("click", {}).get("clicks"):
        first, *later = (each["beyond"] for each in clicks)
        middle = median([first, *later])
        found = f"{middle:.2f} s at the median of {len(clicks)}; {first:.2f} s for the first"
        found += f", and at most {max(later):.2f} s after it" if later else ""
        yield "From the click to the answer, beyond the engine's time", "under 0.4 s", found, middle < 0.4


def _memory(results: Results) -> Iterator[Row]:
    if len(sizes := results.get("memory", {}).get("megabytes", [])) >= 4:
        count = len(sizes)
        peaks = [max(sizes[count * quarter // 4 : count * (quarter + 1) // 4]) for quarter in range(4)]
        found = f"peaks by quarter: {', '.join(f'{peak:.0f}' for peak in peaks)} MB"
        found += f", with {results['memory']['keep_mb']} MB for kept records"
        met = peaks[3] <= peaks[1] * (1 + FLAT_SHARE) if count >= FEWEST_PATIENTS else None
        yield f"The worker's memory over {count} patients", "flat", found, met


def _quotes(results: Results) -> Iterator[Row]:
    if quotes := results.get("quotes"):
        found = f"{quotes['seconds']:.1f} s more for {quotes['answers']} answers, of which {quotes['quoted']} got one"
        yield "Quotes", "reported apart", found, None


def _notes(results: Results) -> Iterator[str]:
    if reading := _of_rounds(results, "ours", "read"):
        settings, scoring = _of_rounds(results, "ours", "settings")[0], _of_rounds(results, "ours", "scoring")
        yield f"CCQA, {settings}: reading {_spread(reading)} s, and scoring {_spread(scoring)} s."
    for name, trial in results["trials"].items():
        if runs := [each["peers"][name] for each in results["rounds"] if name in each["peers"]]:
            whole, reading = ([each[figure] for each in runs] for figure in ("seconds", "read"))
            yield f"{name}: {_spread(whole)} s, of which reading {_spread(reading)} s."
        else:
            yield f"{name}: only the trial, in {trial['read']:.1f} s against {_least(results['trials'], 'read'):.1f} s."
    if rounds := _copied_rounds(results):
        read, whole = (median(each[side]["tokens"] for each in rounds) for side in ("ours", "whole"))
        share = median(each["share"] for each in rounds)
        yield f"Of {rounds[0]['notes']} notes {share:.0%} was copied, and we read {read:,.0f} of {whole:,.0f} tokens."
    yield from (f"Not measured, {name}: {reason}" for name, reason in results["not_measured"].items())


def _compared(pairs: list[tuple[float, float]], faster: bool = True) -> tuple[float, str]:
    """Each pair is our time and the other's in one round, when the machine was about as fast for both."""
    ratios = [theirs / ours if faster else ours / theirs for ours, theirs in pairs]
    ours, theirs = (median(side) for side in zip(*pairs, strict=True))
    return median(ratios), f"{_spread(ratios, 2)} times: {ours:.1f} s against {theirs:.1f} s"


def _spread(values: list[float], digits: int = 1) -> str:
    ends = f" ({min(values):.{digits}f}–{max(values):.{digits}f})" if len(values) > 1 else ""
    return f"{median(values):.{digits}f}{ends}"


def _met(results: Results, against_those_run: bool) -> bool | None:
    both_tried = len({name.partition(",")[0] for name in results["trials"]}) == 2
    return against_those_run if both_tried or not against_those_run else None


def _least(tries: dict[str, Any], figure: str) -> float:
    return min(each[figure] for each in tries.values())


def _of_rounds(results: Results, side: str, figure: str) -> list[Any]:
    return [each[side][figure] for each in results["rounds"] if side in each]


def _copied_rounds(results: Results) -> list[Results]:
    return [each["copied"] for each in results["rounds"] if {"ours", "peer", "whole"} <= each.get("copied", {}).keys()]


def _right(rounds: list[Results], side: str) -> list[bool]:
    return [each[side]["answers"][key] == answer for each in rounds for key, answer in each["truth"].items()]
