"""The passages of the two readings, for an answer or against it."""

from dataclasses import dataclass, field

from qa.catalog import staging
from qa.catalog.questions import Question
from qa.inference.context import Context
from qa.inference.passages import Passage, Pick
from qa.inference.readings import allows, picked
from qa.inference.readings.stated import stating
from qa.stats.calibration import Observation

MOST_SHOWN = 5

# With each, what its quote is to say of it: the `figure` that was read or `summed`, and the class that this `gives`.
Noted = dict[Passage, dict[str, str | bool]]


@dataclass(frozen=True)
class Quotes:
    supporting: Noted = field(default_factory=dict)
    against: Noted = field(default_factory=dict)
    # Whether no other passage need be looked for, as the answer stands in none.
    suffice: bool = False


def of_readings(context: Context, question: Question, observation: Observation, option: str) -> Quotes:
    named, against = observation.named, Noted()
    if named and not question.agrees(named, option):
        against = {passage: {} for passage in stating(context, question, named, 1)}
    if not observation.derived or not (pick := picked(context, question)):
        return Quotes(against=against)
    derived, table = observation.derived[0], staging.tables().get(question.staging)
    note: dict[str, str | bool] = {"figure": _figure(pick, table.quantity if table else question.quantity)}
    note |= {"gives": derived, "edition": table.edition} if table and not pick.at_least else {}
    note |= {"summed": True} if len(pick.passages) > 1 else {}
    figures = dict.fromkeys(pick.passages[:MOST_SHOWN], note)
    if not allows(question, pick, option, derived):
        return Quotes(against=against | figures)
    if pick.at_least or (table and not table.is_same(option, derived)):
        return Quotes(against=against)
    return Quotes(figures, against, suffice=not named)


def _figure(pick: Pick, quantity: str) -> str:
    if quantity == "size":
        return f"{pick.value} mm"
    return f"{'≥' * pick.at_least}{pick.value}/{pick.of or '?'}"
