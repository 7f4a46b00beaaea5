import pytest

from tests.screening.helpers import reading


@pytest.fixture
def judge(reader):
    return reading(reader)
