"""The site's library of sources."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.conf import settings

from qa.cohorts import database
from qa.cohorts.retrieval.library import Library
from qa.cohorts.retrieval.stores import FaissStore, LocalStore, PgvectorStore, Store
from qa.cohorts.tasks_bank.bank import templates
from qa.engine import embedding
from qa.engine.errors import EngineError


@contextmanager
def open_library() -> Iterator[Library]:
    with closing(open_store()) as store:
        yield Library(store, embedding.ENGLISH.installed(settings.CCQA_MODELS))


def fetch_embedder(say: Callable[[str], None]) -> embedding.Embedder | None:
    try:
        return embedding.ENGLISH.fetch(settings.CCQA_MODELS)
    except EngineError as error:
        say(f"{error} Until `ccqa cohorts ingest` can fetch it, sources are searched by words alone.")
        return None


def prepare(say: Callable[[str], None]) -> None:
    """Does now what the first question would otherwise wait for, and the download that it would not make."""
    fetch_embedder(say)
    with open_library() as library:
        library.embed_the_rest()
        if database.is_set_up():
            with database.open_session() as session:
                library.ground(session.schema, templates())


def is_shared() -> bool:
    return settings.CCQA_COHORT_STORE.startswith("postgres")


def local_file() -> Path:
    return settings.CCQA_HOME / "cohort-library.sqlite3"


def exists() -> bool:
    return is_shared() or local_file().exists()


def open_store() -> Store:
    if is_shared():
        return PgvectorStore(settings.CCQA_COHORT_STORE)
    kind = FaissStore if settings.CCQA_COHORT_STORE == "faiss" else LocalStore
    return kind(local_file())
