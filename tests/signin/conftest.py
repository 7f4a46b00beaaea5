import pytest

from tests.signin.people import Person
from tests.signin.provider import running_provider


@pytest.fixture
def ann(db):
    return Person()


@pytest.fixture(scope="session")
def provider():
    with pytest.MonkeyPatch.context() as patch, running_provider() as running:
        patch.setenv("NO_PROXY", "localhost,127.0.0.1")
        yield running
