"""Who walks the routes."""

from dataclasses import dataclass

from patients.roles import Role

HERE, ELSEWHERE = "General", "Elsewhere"


@dataclass(frozen=True)
class Person:
    name: str
    roles: frozenset
    unit: str = HERE
    has_emergency_access: bool = False


def _person(name, roles, *more):
    return Person(name, frozenset(roles.split()), *more)


NOBODY = _person("", "", ELSEWHERE)
SIGNED_IN = [
    # Each role alone, all in the patient's own unit.
    *(_person(role, role) for role in Role.values),
    _person("researcher", "analyst clinician"),
    _person("outsider", "clinician", ELSEWHERE),
    _person("outside_expert", "clinician annotator curator reviewer analyst", ELSEWHERE),
    _person("on_call", "clinician", ELSEWHERE, True),
]
