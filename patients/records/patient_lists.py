from uuid import UUID

from ccqa_core.errors import Refusal
from patients import access
from patients.audit import Actor
from patients.importers import headers
from patients.importers.rows import Rejection
from patients.importers.tables import read_table
from patients.records.imports import InputFile


def identifiers_listed(file: InputFile) -> dict[str, str]:
    """Each identifier, with where in the file it first stands."""
    table = read_table(file.name, file.content())
    if not (column := headers.find(table.columns, headers.IDENTIFIER)):
        raise Refusal(f"{file.name} has no column patient_id.")
    places: dict[str, str] = {}
    for row in table.rows():
        if isinstance(row, Rejection):
            raise Refusal(f"{row.where}: {row.reason}")
        places.setdefault(row.cells[column], row.where)
    if not places:
        raise Refusal(f"{file.name} lists no patient.")
    return places


def listed_or_all(actor: Actor, file: InputFile | None, source: str | None) -> list[UUID] | None:
    """None stands for every patient, which whoever names a source cannot mean."""
    if source and not file:
        raise Refusal("A source only says whose identifiers a list holds. Give the list of patients too.")
    return patients_listed(actor, file, source) if file else None


def patients_listed(actor: Actor, file: InputFile, source: str | None = None) -> list[UUID]:
    found = []
    for identifier, where in identifiers_listed(file).items():
        try:
            found.append(access.identify(actor, identifier, source))
        except Refusal as refusal:
            raise Refusal(f"{where}: {refusal}") from None
    return found
