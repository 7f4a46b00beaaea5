from uuid import UUID

from patients import access
from patients.audit import Actor
from patients.errors import Refusal
from patients.importers import headers
from patients.importers.rows import Rejection
from patients.importers.tables import read_table
from patients.importing import InputFile


def patients_listed(actor: Actor, file: InputFile, source: str | None = None) -> list[UUID]:
    table = read_table(file.name, file.content())
    if not (column := headers.find(table.columns, headers.IDENTIFIER)):
        raise Refusal(f"{file.name} has no column patient_id.")
    found: dict[str, UUID] = {}
    for row in table.rows():
        try:
            if isinstance(row, Rejection):
                raise Refusal(row.reason)
            if (identifier := row.cells[column]) not in found:
                found[identifier] = access.identify(actor, identifier, source)
        except Refusal as refusal:
            raise Refusal(f"{row.where}: {refusal}") from None
    return list(found.values())
