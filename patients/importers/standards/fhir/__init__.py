"""FHIR R4, in JSON, NDJSON or XML. Elements are read by shape, so DSTU2, STU3 and R5 mostly read too."""

import zlib
from collections.abc import Iterator

from patients.importers.rows import Rejection, Row
from patients.importers.standards.fhir.entries import entries_of, is_clinical
from patients.importers.standards.fhir.parsing import Located, scopes
from patients.importers.standards.fhir.references import Directory, References


class FhirFiles:
    """The FHIR files of one import, read together since a resource's patient may stand in any of them.

    Until all are seen each waits packed, as parsed JSON takes many times the room of its text.
    """

    def __init__(self) -> None:
        self._waiting: list[tuple[str, bytes]] = []
        self._shared = Directory()

    def add(self, name: str, text: str) -> None:
        """Raises UnreadableFile."""
        for scope in scopes(name, text):
            if not isinstance(scope, Rejection):
                self._shared.add_shared(scope)
        self._waiting.append((name, zlib.compress(text.encode(errors="replace"), 1)))

    def read(self) -> Iterator[Iterator[Row | Rejection]]:
        """The rows of each file in turn."""
        self._waiting.reverse()
        while self._waiting:
            name, packed = self._waiting.pop()
            yield self._rows(name, zlib.decompress(packed).decode())

    def _rows(self, name: str, text: str) -> Iterator[Row | Rejection]:
        for scope in scopes(name, text):
            if isinstance(scope, Rejection):
                yield scope
                continue
            references = References(scope, self._shared)
            yield from (_row(each, references) for each in scope if is_clinical(each.resource))


def _row(located: Located, references: References) -> Row | Rejection:
    try:
        person = references.patient_of(located)
        if isinstance(person, str):
            return Rejection(located.where, person)
        wholes = references.wholes_of(located, person) if located.type == "Observation" else []
        return person.row(located.where, entries_of(located, references, wholes))
    except (AttributeError, TypeError, ValueError, KeyError):
        return Rejection(located.where, "The resource does not have the structure that FHIR gives its type.")
