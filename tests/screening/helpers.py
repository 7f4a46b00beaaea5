"""A trial and its patients, with a model that goes by the words that the test gives it."""

import datetime as dt

from django.utils import timezone

from patients.models import Patient
from qa.registry.models import Screen
from qa.registry.screening import decisions, drafts, screens
from qa.registry.screening.candidates import candidates_of
from tests import factories
from tests.course.helpers import scripted
from tests.registry.helpers import work

CRITERIA = """Inclusion criteria:
1. Age 18 years or older
2. Histologically confirmed breast cancer
3. Haemoglobin ≥ 9 g/dL

Exclusion criteria:
1. Known brain metastases
2. Chemotherapy within 4 weeks before the first dose
"""
BIOPSY = "Biopsy confirmed breast cancer."
CLEAR_BRAIN, BRAIN = "MRI shows no brain metastases.", "MRI shows brain metastases."
_SAYS = {("breast cancer", BIOPSY): "Yes", ("brain", CLEAR_BRAIN): "No", ("brain", BRAIN): "Yes"}


def reading(reader):
    def verdict(passage, asked):
        return next((says for (words, text), says in _SAYS.items() if words in asked and text in passage), "Unknown")

    def apart(passage, asked):
        said = verdict(passage, asked)
        return {"Yes": "No", "No": "Yes"}.get(said, said) if asked.startswith("No ") else said

    scripted(reader)
    reader.criterion = lambda prompt: apart(*prompt.split("\nStatement: "))
    reader.favours = lambda record, prompt: [verdict(record, prompt.question.rpartition("Statement: ")[2])]
    return reader


def ago(days):
    return (timezone.localdate() - dt.timedelta(days=days)).isoformat()


def person(identifier, *sentences, haemoglobin=None, born="1960-01-01", **columns):
    own = {"patient_id": identifier, "birth_date": born, **columns}
    factories.load([own | {"date": ago(5), "text": " ".join(sentences) or "Seen in the clinic."}])
    if haemoglobin:
        measure(identifier, haemoglobin, ago(3))
    return Patient.objects.get(identifier=identifier)


def measure(identifier, haemoglobin, date):
    result = {"analyte": "B-Hb", "value": haemoglobin, "unit": "g/l", "reference": "117-155"}
    factories.load([{"patient_id": identifier, "date": date, **result}])


def screen_of(actor, patients, criteria=CRITERIA, **plan):
    made = screens.start(
        actor, screens.Plan("TRIAL-1", drafts.from_pasted(criteria)[0], **plan), [p.pk for p in patients]
    )
    work()
    return made


def candidate(screen, patient):
    return candidates_of(screen, [screen.rows.get(patient=patient)])[0]


def verdict(screen, patient, key):
    return next(each for each in candidate(screen, patient).verdicts if each.criterion.key == key)


def settle(actor, screen, patient, key, value):
    shown = verdict(screen, patient, key)
    decisions.settle(actor, screen, patient.public_id, shown.criterion.pk, value, shown.state)


def decide(actor, screen, patient, outcome, reason=""):
    return decisions.decide(actor, screen, patient.public_id, outcome, reason, candidate(screen, patient).fingerprint)


def watch():
    """As the worker does a minute later."""
    Screen.objects.update(watched_at=None)
    work()
