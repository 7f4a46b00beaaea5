import pytest

from patients.audit import Actor
from qa.review import review_queue
from qa.review.verifications import Decision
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
    for case in review_queue.queue_for(abstractor):
        review_queue.take_case(abstractor, case.public_id)
        review_queue.decide(abstractor, case.public_id, Decision(case.answer.value))
    return table
