"""Prints reports as scans, imports them, and counts the words that come back.

    python -m benchmarks.ocr [reports.csv] [--pages 30] [--quality office|poor|fax]

A row's longest cell is its report, and gives one page. With no file, the synthetic Finnish records are used.
benchmarks/swedish.csv has three invented, model-written reports. The Liberation and DejaVu fonts must be installed.
"""

import argparse
import csv
import io
import os
import random
import re
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from patients.importers.documents import ocr
from patients.importers.documents.attachments import read_document
from patients.importers.rows import Entry
from patients.importers.text import normalise
from patients.synthetic.patient import generate

FONTS = ("LiberationSerif-Regular.ttf", "LiberationSans-Regular.ttf", "LiberationMono-Regular.ttf", "DejaVuSans.ttf")
NEGATION = re.compile(r"\W*(no|not|non\w*|negati\w+|without|absent|ei|eikä|ilman|inte|ingen|inga|ej|utan)\W*", re.I)
KINDS: dict[str, Callable[[str], object]] = {
    "all": bool,
    "with digits": re.compile(r"\d").search,
    "negations": NEGATION.fullmatch,
}
PRINT_DPI = 400


class Quality(NamedTuple):
    """`blur` is in the scan's pixels, and `noise` in levels of grey."""

    dpi: int
    blur: float
    noise: float
    bilevel: bool = False


QUALITIES = {"office": Quality(200, 0.5, 6), "poor": Quality(120, 0.8, 16), "fax": Quality(130, 0.6, 18, True)}


class Read(NamedTuple):
    """A word that came back, and what was printed in its place."""

    text: str
    printed: str
    confidence: float


def printed(report: str, chance: random.Random) -> tuple[Image.Image, list[str]]:
    """An A4 page in type of 10 to 12 points, and the words that fit on it."""
    page = Image.new("L", (round(8.27 * PRINT_DPI), round(11.69 * PRINT_DPI)), 245)
    font = ImageFont.truetype(chance.choice(FONTS), chance.choice((10, 11, 12)) * PRINT_DPI / 72)
    lines: list[list[str]] = [[]]
    for word in report.split():
        if font.getlength(" ".join([*lines[-1], word])) > page.width - 2 * PRINT_DPI:
            lines.append([])
        lines[-1].append(word)
    tops = range(PRINT_DPI, page.height - PRINT_DPI, round(1.3 * font.size))
    for top, line in zip(tops, lines, strict=False):
        ImageDraw.Draw(page).text((PRINT_DPI, top), " ".join(line), 25, font)
    return page, [word for line in lines[: len(tops)] for word in line]


def scanned(page: Image.Image, quality: Quality, chance: random.Random) -> bytes:
    """A PDF that holds only a picture, askew by 0.3 to 1.5 degrees."""
    page = page.rotate(chance.choice((-1, 1)) * chance.uniform(0.3, 1.5), Image.Resampling.BILINEAR, fillcolor=245)
    page = page.resize([side * quality.dpi // PRINT_DPI for side in page.size], Image.Resampling.BOX)
    levels = np.asarray(page.filter(ImageFilter.GaussianBlur(quality.blur)))
    noisy = levels + np.random.default_rng(chance.getrandbits(32)).normal(0, quality.noise, levels.shape)
    picture = Image.fromarray(noisy > 165 if quality.bilevel else noisy.clip(0, 255).astype(np.uint8))
    picture.save(file := io.BytesIO(), "PDF", resolution=quality.dpi)
    return file.getvalue()


def compared(words: list[str], entry: Entry) -> Iterator[Read]:
    """A word is right only with its case, its punctuation and its place in the order."""
    read = entry.original.words if entry.original else ()
    for change, start, end, first, last in SequenceMatcher(None, words, [w.text for w in read], False).get_opcodes():
        for word in read[first:last]:
            yield Read(word.text, word.text if change == "equal" else " ".join(words[start:end]), word.confidence or 0)


def print_doubts(read: list[Read]) -> None:
    print("\nShare of the wrong words and of the right ones under each confidence. Case and end punctuation aside.")
    limits = sorted({0.6, 0.7, 0.8, 0.85, 0.9, 0.93, ocr.DOUBTFUL_BELOW})
    print(f"{'':26}{'n':>6}", *(f"{limit:6.2f}" for limit in limits))
    for name, is_kind in KINDS.items():
        words = [each for each in read if is_kind(each.text) or any(map(is_kind, each.printed.split()))]
        for label, right in (("wrong", False), ("right", True)):
            scores = [
                each.confidence for each in words if (_bare(each.text) in map(_bare, each.printed.split())) == right
            ]
            shares = (sum(score < limit for score in scores) / (len(scores) or 1) for limit in limits)
            print(f"{name + ', ' + label:26}{len(scores):6}", *(f"{share:6.1%}" for share in shares))


def _bare(word: str) -> str:
    return word.strip(".,;:").casefold()


def reports_in(path: Path | None, count: int) -> list[str]:
    if path is None:
        return [normalise(max(patient.cells.values(), key=len)) for patient in generate(count, language="fi")]
    csv.field_size_limit(2**24)
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [max(row, key=len) for row in islice(csv.reader(file), 1, count + 1)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("reports", type=Path, nargs="?")
    parser.add_argument("--pages", type=int, default=30)
    parser.add_argument("--quality", choices=QUALITIES, default="office")
    options = parser.parse_args()
    if problem := ocr.missing():
        parser.error(problem)
    reports = reports_in(options.reports, options.pages)
    chance = random.Random(0)
    read: list[Read] = []
    total, reported, seconds = 0, 0, 0.0
    for report in reports:
        page, words = printed(report, chance)
        data = scanned(page, QUALITIES[options.quality], chance)
        before = sum(os.times()[:4])
        entries = read_document(data, Entry("", "document"))
        seconds += sum(os.times()[:4]) - before
        read += compared(words, entries[0])
        total, reported = total + len(words), reported + entries[-1].unread
    right = sum(each.text == each.printed for each in read)
    print(f"{len(reports)} pages, {total:,} words: {right / total:.2%} came back exactly, among {len(read):,} read.")
    print(f"{seconds / len(reports):.1f} CPU seconds a page. {reported} pages were reported as not wholly read.")
    print_doubts(read)


if __name__ == "__main__":
    main()
