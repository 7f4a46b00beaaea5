import pytest

from qa.cohorts.guard.session import Limits, Session
from tests import omop


@pytest.fixture(scope="package", params=omop.DIALECTS)
def session(request):
    with Session(omop.database(request.param), Limits()) as opened:
        yield opened
