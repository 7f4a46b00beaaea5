"""One page of an original, with a passage and the doubtful words marked on it and in the text that was read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from patients.records.originals.alignment import Placed

Span = tuple[int, int]
_MARGIN = 0.003
# The page of words from a file within the file.
_ENCLOSED = 0


class Box(NamedTuple):
    """In shares of the page."""

    x: float
    y: float
    width: float
    height: float
    marked: bool
    doubtful: bool


class Piece(NamedTuple):
    text: str
    marked: bool
    doubtful: bool


@dataclass(frozen=True)
class Marking:
    text: str
    words: Sequence[Placed]
    passage: Span = (0, 0)

    @cached_property
    def passage_pages(self) -> list[int]:
        return sorted({each.word.page for each in self.words if self._is_marked(each)} - {_ENCLOSED})

    def boxes(self, page: int) -> Iterator[Box]:
        for each in self.words:
            word = each.word
            if word.page == page and ((marked := self._is_marked(each)) or each.doubtful):
                width, height = word.right - word.left + 2 * _MARGIN, word.bottom - word.top + 2 * _MARGIN
                yield Box(word.left - _MARGIN, word.top - _MARGIN, width, height, marked, each.doubtful)

    def pieces(self, page: int) -> Iterator[Piece]:
        """The text of that page, or all of it if the passage, or all of it, is on none."""
        first, last = self._text_of(page)
        doubtful = {(each.start, each.end) for each in self.words if each.found and each.doubtful}
        starts, ends = {start for start, _ in doubtful}, {end for _, end in doubtful}
        cuts = sorted(cut for cut in {first, last, *self.passage, *starts, *ends} if first <= cut <= last)
        in_doubt = False
        for start, end in pairwise(cuts):
            in_doubt = start in starts or (in_doubt and start not in ends)
            yield Piece(self.text[start:end], self.passage[0] <= start < self.passage[1], in_doubt)

    def _is_marked(self, placed: Placed) -> bool:
        return placed.found and self.passage[0] < self.passage[1] and placed.within(*self.passage)

    def _text_of(self, page: int) -> Span:
        """What stands between two pages' words goes with the page whose line it is on, or else with the later."""
        found = [each for each in self.words if each.found and each.word.page != _ENCLOSED]
        if not found or (self.passage[1] and not self.passage_pages):
            return 0, len(self.text)
        own = [at for at, each in enumerate(found) if each.word.page == page]
        if not own:
            return 0, 0

        def border(at: int) -> int:
            line_end = self.text.find("\n", found[at - 1].end, found[at].start)
            return found[at].start if line_end < 0 else line_end + 1

        return border(own[0]) if own[0] else 0, border(own[-1] + 1) if own[-1] + 1 < len(found) else len(self.text)
