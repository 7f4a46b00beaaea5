"""Turns a page into Markdown in which tables are still tables and code is still fenced."""

import re
from collections.abc import Iterable, Sequence

from bs4 import BeautifulSoup, Tag

_WIDEST_SPAN = 50
_BLOCKS = ["p", "div", "li", "dt", "dd", "section", "article", "blockquote", "br"]


def read_html(data: bytes, encoding: str | None = None) -> tuple[str, str]:
    """Its title and its text."""
    page = BeautifulSoup(data, "html.parser", from_encoding=encoding)
    title = _words(page.title) if page.title else ""
    for hidden in page(["script", "style", "title", "nav", "template", "noscript"]):
        hidden.extract()
    kept: list[str] = []
    while block := page.find(["table", "pre"]):
        kept.append(_table(block) if block.name == "table" else _code(block.get_text()))
        block.replace_with(f"\ue001\ue000{len(kept) - 1}\ue000\ue001")
    for heading in page(re.compile(r"^h[1-6]$")):
        heading.replace_with(f"\ue001## {_words(heading)}\ue001")
    for block in page(_BLOCKS):
        block.insert_before("\ue001")
        block.insert_after("\ue001")
    paragraphs = filter(None, (" ".join(part.split()) for part in page.get_text().split("\ue001")))
    numbered = dict(enumerate(kept))
    return title, re.sub(
        r"\ue000(\d{1,9})\ue000", lambda found: numbered.get(int(found[1]), ""), "\n\n".join(paragraphs)
    )


def markdown_table(rows: Iterable[Sequence[str]]) -> str:
    cells = [[" ".join(cell.split()).replace("|", r"\|") for cell in row] for row in rows if row]
    width = max(map(len, cells), default=0)
    lines = ["| " + " | ".join([*row, *[""] * (width - len(row))]) + " |" for row in cells]
    return "\n".join([lines[0], "|" + " --- |" * width, *lines[1:]]) if lines else ""


def _table(table: Tag) -> str:
    """A merged cell is repeated in each place that it covers, so that every row reads alone."""
    rows = [row for row in table.find_all("tr") if row.find_parent("table") is table]
    grid: list[dict[int, str]] = [{} for _ in rows]
    for number, row in enumerate(rows):
        column = 0
        for cell in row.find_all(["td", "th"]):
            if cell.find_parent("tr") is not row:
                continue
            while column in grid[number]:
                column += 1
            for line in grid[number : number + _span(cell, "rowspan")]:
                line.update(dict.fromkeys(range(column, column + _span(cell, "colspan")), _words(cell)))
    caption = f"## {_words(table.caption)}\n\n" if table.caption else ""
    return caption + markdown_table([line.get(i, "") for i in range(max(line, default=-1) + 1)] for line in grid)


def _span(cell: Tag, name: str) -> int:
    found = re.fullmatch(r"\s*([1-9][0-9]{0,3})\s*", str(cell.get(name, "")))
    return min(int(found[1]), _WIDEST_SPAN) if found else 1


def _code(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text.strip(chr(10))}\n{fence}"


def _words(tag: Tag) -> str:
    return " ".join(tag.get_text(" ").split())
