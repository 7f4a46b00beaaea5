"""Noise that repeats cannot average away, after the method Diffix.

It has two layers of equal size. One is fixed by the patients and their numbers of records, so rewording a query does
not change it. The other is fixed by the query too, so two queries do not show, by giving equal figures, that they took
in the same patients.
"""

import hashlib
import math
import random
from collections.abc import Collection
from dataclasses import dataclass, field

# The standard deviation, in patients.
NOISE = 1.5
# Averaging a figure over all the groups that hold a patient must tell no more than averaging it over this many.
FREE_GROUPS = 4
_RANGE = 2**32


@dataclass(frozen=True)
class Protection:
    """What rests on fewer than `smallest` patients is hidden. With no `noise`, the rest is exact."""

    smallest: int
    noise: float = 0
    key: str = field(default="", repr=False)

    @property
    def margin(self) -> int:
        """How far above `smallest` a group may be hidden. At a known threshold, one patient would tip the scale."""
        return round(2 * self.noise)

    def seed(self, *parts: object) -> str:
        return hashlib.sha256(repr((self.key, parts)).encode()).hexdigest()[:32]

    def count(self, people: Collection[int], asked: str) -> int | None:
        """For patients who are counted outside the database. None if they are too few."""
        members = sorted(people)
        of_set, of_query = (random.Random(self.seed(members, *more)) for more in ((), (asked,)))
        if len(members) < self.smallest + of_set.randint(0, self.margin):
            return None
        return max(round(len(members) + sum(r.gauss(0, self._layer) for r in (of_set, of_query))), self.smallest)

    def enough_sql(self, patients: str, members: str, dialect: str) -> str:
        """`members` is the SQL of a number that the set of patients fixes."""
        extra = hash_sql(f"CONCAT('{self.seed('threshold')}', {members})", dialect)
        return f"{patients} >= {self.smallest} + {extra} % {self.margin + 1}"

    def draw_sql(self, name: str, members: str, asked: str, dialect: str) -> str:
        """Draws of different names are independent."""
        seeds = (f"'{self.seed(name)}', {members}", f"'{self.seed(name)}', {members}, '/', {asked}")
        return f"({self._layer} * ({' + '.join(_normal_sql(seed, dialect) for seed in seeds)}))"

    @property
    def _layer(self) -> float:
        return self.noise / math.sqrt(2)


def hash_sql(text: str, dialect: str) -> str:
    """A whole number of 32 bits, the same on both databases."""
    if dialect == "duckdb":
        return f"CAST('0x' || SUBSTRING(SHA256({text}), 1, 8) AS BIGINT)"
    digits = f"SUBSTRING(ENCODE(SHA256(CONVERT_TO({text}, 'UTF8')), 'hex'), 1, 8)"
    return f"CAST(CAST('x' || {digits} AS BIT(32)) AS BIGINT)"


def _normal_sql(seed: str, dialect: str) -> str:
    """By Box and Muller's transform."""
    hashes = (hash_sql(f"CONCAT({seed}, '{part}')", dialect) for part in ("/r", "/a"))
    radius, angle = (f"(CAST({each} + 1 AS DOUBLE PRECISION) / {_RANGE})" for each in hashes)
    return f"SQRT(-2 * LN({radius})) * COS(2 * PI() * {angle})"
