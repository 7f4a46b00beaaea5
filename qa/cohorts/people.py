"""Which of CCQA's patients each person of the OMOP database is."""

from patients import access
from patients.audit import SYSTEM
from qa.cohorts import database
from qa.cohorts.guard.rendering import IDENTIFIERS, supplied_rows
from qa.cohorts.guard.session import HOUSEKEEPING, Session


def patients_by_person(session: Session) -> dict[int, int]:
    """Patients' keys by person_id. One whom the database lacks gets a negative id, so that their answers count."""
    patients = access.readable_patients(SYSTEM)
    named = patients.filter(source=database.source_of(session)).values_list("identifier", "pk", "merged_into")
    keys = {identifier: kept or own for identifier, own, kept in named}
    found = {person: keys[identifier] for person, identifier in _persons_named(session, list(keys))}
    matched = set(found.values())
    everyone = patients.filter(merged_into=None).values_list("pk", flat=True)
    return found | {-key: key for key in everyone if key not in matched}


def _persons_named(session: Session, identifiers: list[str]) -> list[tuple[int, str]]:
    if not identifiers or "person_source_value" not in session.schema.tables["person"]:
        return []
    # A person_id that two identifiers share belongs to neither: rights to one would open the other's rows.
    table = session.run(
        f"SELECT person_id, min(trim(person_source_value)) FROM {session.table('person')} WHERE person_id >= 0 "
        "GROUP BY person_id HAVING count(DISTINCT coalesce(trim(person_source_value), '')) = 1 "
        "AND min(trim(person_source_value)) IN "
        f"(SELECT identifier FROM ({supplied_rows(IDENTIFIERS, session.schema.dialect)}) AS known) ORDER BY 1",
        {IDENTIFIERS: [{"identifier": identifier} for identifier in identifiers]},
        limits=HOUSEKEEPING,
    )
    return [(person, identifier) for person, identifier in table.rows]
