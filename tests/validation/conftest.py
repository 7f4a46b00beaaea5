import pytest

from tests import factories


@pytest.fixture
def team(db):
    return [factories.user(name, "annotator") for name in ("first", "second")]


@pytest.fixture
def lenient(settings):
    """So that a few patients can certify: 14 with no error in one test, and 17 in each of two."""
    settings.CCQA_MAX_ERROR = 0.2
