import pytest

from patients.audit import Actor
from qa.review import reviewing
from tests import factories
from tests.registry.helpers import LEFT, run_table


@pytest.fixture(autouse=True)
def left_sided_model(reader):
    reader.favours = LEFT


@pytest.fixture
def table(clinician, patient):
    """One patient's side and subtype, answered and not calibrated."""
    return run_table(clinician, [patient])


@pytest.fixture
def abstractor(db):
    """Reviews, and so may take a row all the way to its sign-off."""
    return Actor(factories.user("abstractor", "reviewer"))


@pytest.fixture
def verified_table(table, abstractor):
    for case in reviewing.queue_for(abstractor):
        reviewing.take_case(abstractor, case.public_id)
        reviewing.decide(abstractor, case.public_id, reviewing.Decision(case.answer.value))
    return table
