"""A synthetic patient, and which case and language each position in a set gets."""

import datetime as dt
from dataclasses import dataclass
from random import Random

from patients.synthetic.cases import HARD_CASES, draw_history
from patients.synthetic.cells import lay_out
from patients.synthetic.chart import write_chart
from patients.synthetic.facts import History
from patients.synthetic.truth import derive_truth
from patients.synthetic.wording import Voice

LANGUAGES = ("en", "fi")

# Each hard case has two variants. They stand an odd distance apart, so they fall in different languages.
_CYCLE = (
    ("ordinary", 0),
    *((case, variant) for variant in (0, 1) for case in HARD_CASES),
    ("long_history", 0),
)


@dataclass(frozen=True)
class SyntheticPatient:
    """`truth` maps CQ1 to CQ21 to the answer, or to None where the question does not apply."""

    identifier: str
    name: str
    birth_date: dt.date
    language: str
    case: str
    cells: dict[str, str]
    truth: dict[str, str | None]
    history: History


def generate(count: int, seed: int = 0, language: str | None = None) -> list[SyntheticPatient]:
    """The first `count` patients of a seed. With no language, English and Finnish alternate."""
    if count < 0:
        raise ValueError(f"The number of patients cannot be negative: {count}.")
    if language is not None and language not in LANGUAGES:
        raise ValueError(f"Unknown language {language!r}: choose {' or '.join(LANGUAGES)}.")
    return [_patient(index, seed, language) for index in range(count)]


def _patient(index: int, seed: int, language: str | None) -> SyntheticPatient:
    turn, place = divmod(index, len(_CYCLE))
    case, variant = _CYCLE[place]
    language = language or LANGUAGES[(turn + place) % 2]
    identifier = f"SYN-{seed}-{language.upper()}-{index + 1:03}"
    # Seeded by the identifier alone, so that one identifier never names two different patients.
    history = draw_history(Random(f"{identifier} facts"), case, variant, brief=index == 0)
    rng = Random(f"{identifier} text")
    voice = Voice(language, rng)
    return SyntheticPatient(
        identifier=identifier,
        name=voice.say("name"),
        birth_date=history.birth_date,
        language=language,
        case=case,
        cells=lay_out(write_chart(history, voice), rng, tidy=index == 0),
        truth=derive_truth(history),
        history=history,
    )
