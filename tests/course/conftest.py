import pytest

from tests import factories
from tests.course.helpers import HISTORY, scripted


@pytest.fixture
def history(reader):
    scripted(reader)
    factories.load([{"patient_id": "P1", "date": date, "type": kind, "text": text} for date, kind, text in HISTORY[1:]])
    date, kind, text = HISTORY[0]
    return factories.patient("P1", text, date, type=kind)
