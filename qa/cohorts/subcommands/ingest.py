"""Add documents, web pages or search hits to the sources that questions draw on. With none, list the sources."""

from argparse import ArgumentParser
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from django.conf import settings

from ccqa_core.commands import Outcome, rejection_lines
from patients import audit
from qa.cohorts import library
from qa.cohorts.errors import CohortError
from qa.cohorts.retrieval.chunks import Chunk
from qa.cohorts.retrieval.files import read_file
from qa.cohorts.retrieval.web import Web


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("sources", nargs="*", metavar="PATH_OR_URL", help="a file, a folder or a web page")
    parser.add_argument("--search", action="append", default=[], metavar="WORDS", help="add the endpoint's top hits")
    parser.add_argument("--remove", action="append", default=[], metavar="ORIGIN", help="as it is listed")


def run(options: dict[str, Any], say: Callable[[str], None]) -> Outcome:
    library.prepare(say)
    done: Counter[str] = Counter(added=0, unchanged=0, removed=0)
    rejected = []
    with library.open_library() as held:
        for origin in options["remove"]:
            if not held.keep(origin, []):
                raise CohortError(f"No source has the origin {origin}.")
            audit.record(audit.SYSTEM, "remove_source", subject=origin[-100:])
            done["removed"] += 1
        for where, read in _readers(options):
            try:
                if not (chunks := read()):
                    raise CohortError("It holds no text.")
            except (CohortError, OSError) as error:
                rejected.append({"where": where, "reason": getattr(error, "strerror", None) or str(error)})
                continue
            audit.record(audit.SYSTEM, "ingest_source", subject=where[-100:])
            done["added" if held.keep(chunks[0].origin, chunks) else "unchanged"] += 1
        sources = dict(sorted(Counter(chunk.origin for chunk in held.store.chunks()).items()))
    lines = [f"{count:>6} chunks  {origin}" for origin, count in sources.items()]
    lines.append(", ".join(f"{n} {what}" for what, n in done.items()) + f", {len(rejected)} rejected.")
    failure = "Some sources could not be read." if rejected else ""
    return Outcome(
        {**done, "rejected": rejected, "sources": sources}, "\n".join(lines) + rejection_lines(rejected), failure
    )


def _readers(options: dict[str, Any]) -> Iterator[tuple[str, Callable[[], list[Chunk]]]]:
    web = Web(settings.CCQA_COHORT_WEB_HOSTS, settings.CCQA_COHORT_SEARCH_URL)
    dialect = "postgres" if settings.CCQA_OMOP_URL else "duckdb"
    for source in options["sources"]:
        if "://" in source:
            yield source, partial(web.page, source)
            continue
        path = Path(source)
        inside = (
            each for each in sorted(path.rglob("*")) if each.is_file() and "/." not in f"/{each.relative_to(path)}"
        )
        for file in inside if path.is_dir() else [path]:
            yield str(file), partial(read_file, file, dialect)
    for words in options["search"]:
        yield from ((hit.url, partial(web.hit, hit)) for hit in web.search(words))
