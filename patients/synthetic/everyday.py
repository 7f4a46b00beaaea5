"""Draws the facts that have nothing to do with a cancer."""

import datetime as dt
from random import Random

from patients.synthetic.disease import after
from patients.synthetic.facts import Background, Screening, Visit

ALLERGIES = ("penicillin", "sulfa", "latex", "ibuprofen", "codeine", "birch")
CONDITIONS = ("hypertension", "diabetes", "hypothyroidism", "asthma", "cholesterol", "depression", "reflux")
OCCUPATIONS = ("teacher", "nurse", "accountant", "bus_driver", "cook", "librarian", "farmer", "engineer")
FINDINGS = ("fibroadenoma", "fibrocystic", "adenosis")
COMPLAINTS = (
    *("back", "knee", "shoulder", "cough", "sinusitis", "cystitis", "vertigo", "eczema"),
    *("sleep", "ankle", "headache", "ear", "eye", "heel", "stomach", "vaccination"),
)


def draw_background(rng: Random, year: int, complete: bool = False) -> Background:
    """Unless `complete`, some facts are left out, so that some questions have no answer."""

    def documented(share: float) -> bool:
        return complete or rng.random() < share

    return Background(
        allergy=rng.choice(ALLERGIES if complete else (*ALLERGIES, "none", "none", None, None)),
        conditions=tuple(rng.sample(CONDITIONS, rng.choice((1, 2) if complete else (0, 1, 1, 2, 2, 3)))),
        smoking=rng.choice(("never", "never", "former", "current")) if documented(0.7) else None,
        cigarettes=rng.choice((5, 10, 15, 20)),
        quit_year=year - rng.randint(3, 15),
        occupation=rng.choice(OCCUPATIONS) if documented(0.5) else None,
        children=rng.choice((0, 2, 2, 3, 4)) if rng.random() < 0.4 else None,
        height_and_weight=(rng.randint(154, 178), rng.randint(54, 96)) if rng.random() < 0.4 else None,
    )


def draw_screenings(rng: Random, first_year: int, rounds: int, recall: bool) -> tuple[Screening, ...]:
    """A mammogram every other year; with `recall`, one of them leads to a benign biopsy."""
    dates = [after(rng, dt.date(first_year + 2 * n, 1, 10), 0, 300) for n in range(rounds)]
    screenings = [Screening(date) for date in dates]
    if recall:
        n = rng.randrange(rounds)
        side = rng.choice(("left", "right"))
        screenings[n] = Screening(dates[n], rng.choice(FINDINGS), side, rng.randint(7, 22))
    return tuple(screenings)


def draw_visits(rng: Random, first: dt.date, last: dt.date, count: int) -> tuple[Visit, ...]:
    days = sorted(rng.sample(range((last - first).days), count))
    # Dealt from shuffled packs, so that a complaint seldom follows itself.
    packs = [c for _ in range(count // len(COMPLAINTS) + 1) for c in rng.sample(COMPLAINTS, len(COMPLAINTS))]
    return tuple(
        Visit(
            date=after(rng, first, day, day),
            complaint=complaint,
            blood_pressure=(rng.randint(116, 146), rng.randint(68, 90)),
            pulse=rng.randint(56, 88),
            haemoglobin=rng.randint(120, 150),
        )
        for day, complaint in zip(days, packs, strict=False)
    )
