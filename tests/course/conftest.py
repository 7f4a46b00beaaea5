import pytest

from tests import factories
from tests.course.helpers import HISTORY, scripted, work_out


@pytest.fixture
def history(reader):
    scripted(reader)
    factories.load([{"patient_id": "P1", "date": date, "type": kind, "text": text} for date, kind, text in HISTORY[1:]])
    date, kind, text = HISTORY[0]
    return factories.patient("P1", text, date, type=kind)


@pytest.fixture
def note(reader):
    """Adds one to a patient's record, and works the course out."""
    scripted(reader)

    def add(text, date="2024-09-01"):
        work_out(patient := factories.patient("P1", text, date))
        return patient

    return add
