"""The table of goals, from whatever has been measured so far."""

from collections.abc import Iterator
from statistics import median
from typing import Any

Results = dict[str, Any]
Row = tuple[str, str, str, bool | None]

# Memory is flat if its peak in the last quarter is no more than this above its peak in the second.
FLAT_SHARE = 0.05
FEWEST_PATIENTS = 100


def best(tries: dict[str, Any], figure: str = "seconds") -> tuple[str, float] | None:
    times = {setting: found[figure] for setting, found in tries.items() if figure in found}
    return min(times.items(), key=lambda item: item[1], default=None)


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
    for rows in (_study, _peers, _first, _next, _click, _memory, _quotes):
        lines += [f"| {name} | {goal} | {found} | {verdicts[met]} |" for name, goal, found, met in rows(results)]
    if notes := [*_notes(results)]:
        lines += ["", *(f"- {note}" for note in notes)]
    return "\n".join(lines)


def _study(results: Results) -> Iterator[Row]:
    if (study := results.get("study")) and (ours := results.get("ours")):
        ratio, prompts = study["seconds"] / ours["seconds"], results["about"]["prompts"]
        scaled = f", scaled from {study['timed']} of the {prompts} prompts" if study["timed"] < prompts else ""
        found = f"{ratio:.1f} times: {ours['seconds']:.1f} s against {study['seconds']:.0f} s{scaled}"
        yield "Reading the record again for each question", "20 times faster", found, ratio >= 20


def _peers(results: Results) -> Iterator[Row]:
    times = {
        name: won[1] for name in ("llama-server", "create_chat_completion") if (won := best(results.get(name, {})))
    }
    if times and (ours := results.get("ours")):
        ratio = min(times.values()) / ours["seconds"]
        theirs = " and ".join(f"{seconds:.1f} s ({name})" for name, seconds in times.items())
        found = f"{ratio:.2f} times: {ours['seconds']:.1f} s against {theirs}"
        outlasted = any("stopped_after" in each for each in results.get("llama-server", {}).values())
        met = ratio >= 1.3 if len(times) == 2 or outlasted or ratio < 1.3 else None
        yield "The faster of llama-server and `create_chat_completion`", "1.3 times faster", found, met


def _first(results: Results) -> Iterator[Row]:
    bare = [
        won[1] for name in ("llama-server", "create_chat_completion") if (won := best(results.get(name, {}), "read"))
    ]
    if bare and (ours := results.get("one_by_one")):
        ratio = ours["first"] / min(bare)
        found = f"{ratio:.2f} times: {ours['first']:.1f} s against {min(bare):.1f} s"
        yield "Our first answer, against llama.cpp's bare reading", "within 1.15 times", found, ratio <= 1.15


def _next(results: Results) -> Iterator[Row]:
    if ours := results.get("one_by_one"):
        times = list(ours["later"].values())
        middle, slowest = ((ours["read"] + seconds) / seconds for seconds in (median(times), max(times)))
        meeting = sum((ours["read"] + seconds) / seconds >= 20 for seconds in times)
        found = (
            f"{middle:.0f} times for the median question ({median(times):.2f} s), {slowest:.0f} for the slowest "
            f"({max(times):.2f} s); {meeting} of {len(times)} reach 20"
        )
        yield "A question on a record already read, against the first", "20 times faster", found, middle >= 20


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
    if ours := results.get("ours"):
        yield f"CCQA: {ours['settings']}. Reading took {ours['read']:.1f} s, and scoring {ours['scoring']:.1f} s."
    if restoring := results.get("one_by_one", {}).get("restoring"):
        yield f"After another patient's question, the record was restored in {restoring:.2f} s."
    for name in ("llama-server", "create_chat_completion"):
        for setting, found in results.get(name, {}).items():
            if "seconds" in found:
                yield f"{name}, {setting}: {found['seconds']:.1f} s, of which reading {found['read']:.1f} s."
            elif "stopped_after" in found:
                yield f"{name}, {setting}: stopped, as one prompt took over {found['stopped_after']:.0f} s."
    yield from (f"Not measured, {name}: {reason}" for name, reason in results["not_measured"].items())
