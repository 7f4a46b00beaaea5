"""A record of several pages, whose every entry can be told by a word."""

import datetime as dt

from patients.models import Patient
from tests import factories

FILLER = " ".join(["She is doing well, and the treatment goes on as it was planned at the last visit."] * 18)
OLDEST = "Resection of the left breast showed a carcinoma of 18 mm."


def day(number):
    return dt.date(2010, 1, 1) + dt.timedelta(number)


def long_patient(notes=120, results=0, identifier="P1"):
    """Note 0 is the oldest, and the only one that tells of the cancer."""
    who = {"patient_id": identifier, "name": "Aino Zetterlund"}
    texts = [f"Visit n{n}x. {FILLER}" if n else f"Visit n0x. {OLDEST} Zetterlund agrees." for n in range(notes)]
    factories.load([who | {"date": day(n), "text": text} for n, text in enumerate(texts)])
    if results:
        measured = {"analyte": "Hb", "unit": "g/l"}
        factories.load([who | measured | {"date": day(n % notes), "value": 10_000 + n} for n in range(results)])
    return Patient.objects.get(identifier=identifier)
