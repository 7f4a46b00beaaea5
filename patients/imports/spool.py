"""Rows wait on disk until all files are read, so that each patient's are stored together, however far apart."""

import errno
import os
import pickle
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from patients.importers.rows import Row


class Spool:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        database.executescript(
            """
            CREATE TABLE people (person TEXT UNIQUE);
            CREATE TABLE rows (person TEXT, row BLOB);
            CREATE INDEX by_person ON rows (person);
            """
        )

    def add(self, row: Row) -> None:
        person = ascii((row.issuer, row.identifier))
        self._database.execute("INSERT OR IGNORE INTO people VALUES (?)", [person])
        self._database.execute("INSERT INTO rows VALUES (?, ?)", [person, pickle.dumps(row)])

    def count(self) -> int:
        return int(self._database.execute("SELECT count(*) FROM people").fetchone()[0])

    def groups(self, skipping: int = 0) -> Iterator[list[Row]]:
        """The rows of each identifier, in the order in which they came."""
        for (person,) in self._database.execute("SELECT person FROM people WHERE rowid > ? ORDER BY rowid", [skipping]):
            rows = self._database.execute("SELECT row FROM rows WHERE person = ? ORDER BY rowid", [person])
            yield [pickle.loads(row) for (row,) in rows]


@contextmanager
def spool_in(folder: Path) -> Iterator[Spool]:
    """The file has no name, so a kill leaves nothing behind."""
    descriptor, name = tempfile.mkstemp(dir=folder)
    os.close(descriptor)
    with closing(sqlite3.connect(name)) as database:
        try:
            database.executescript("PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF; PRAGMA cache_size=-32000;")
        finally:
            Path(name).unlink()
        try:
            yield Spool(database)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_FULL:
                raise
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)) from error
