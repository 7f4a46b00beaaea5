"""Words for dates, drugs and regimens in one language."""

from collections.abc import Iterable
from dataclasses import dataclass
from random import Random

from patients.synthetic.metastatic.facts import Regimen, When
from patients.synthetic.metastatic.wording import drugs, english, finnish
from patients.synthetic.wording import choose

_LANGUAGES = {"en": english, "fi": finnish}


@dataclass(frozen=True)
class Voice:
    language: str
    rng: Random

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    def template(self, key: str) -> str:
        return choose(_LANGUAGES[self.language].PHRASES[key], self.rng)

    def say(self, key: str, **slots: object) -> str:
        return self.template(key).format(**slots)

    def listed(self, words: Iterable[str]) -> str:
        *others, last = words
        return f"{', '.join(others)} {self.say('and')} {last}" if others else last

    def date(self, when: When, adverbial: bool = False) -> str:
        """`adverbial` gives "in March 2021" for "March 2021"."""
        day, month = when.date, _LANGUAGES[self.language].MONTHS[when.date.month - 1]
        key = f"{'on' if adverbial else 'date'}.{when.precision.name.lower()}"
        return self.say(key, d=day.day, m=day.month, y=day.year, month=month)

    def figures(self, text: str) -> str:
        for english_form, own in _LANGUAGES[self.language].FIGURES.items():
            text = text.replace(english_form, own)
        return text

    def name(self, name: str) -> str:
        """Of a drug or a procedure."""
        if name not in drugs.NAMES:
            return self.say(f"procedure.{name}")
        in_finnish, others = drugs.NAMES[name]
        if others and self.chance(0.3):
            return choose(others, self.rng)
        return in_finnish if self.language == "fi" else name

    def names(self, names: Iterable[str]) -> str:
        return self.rng.choice((" + ".join, self.listed))([self.name(name) for name in names])

    def regimen(self, regimen: Regimen) -> str:
        if regimen.form == "radiotherapy":
            return self.say(f"radiotherapy.{regimen.shorthand}")
        if regimen.shorthand and self.chance(0.8):
            return self.say(f"regimen.{regimen.shorthand}")
        return self.names(regimen.doses)

    def dosed(self, regimen: Regimen) -> str:
        doses = self.listed(f"{self.name(name)} {self.figures(dose)}" for name, dose in regimen.doses.items())
        return f"{self.say(f'regimen.{regimen.shorthand}')} ({doses})" if regimen.shorthand else doses

    def metastases(self, sites: Iterable[str]) -> str:
        return self.listed(self.say(f"metastases.{site}") for site in sites)
