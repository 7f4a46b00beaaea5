"""Fills an outline from a question, one line at a time.

Code proposes the question's terms, figures and groups, and for each line lists only the values that the outline can
still take. Whoever picks among them can therefore neither invent a concept or a number, nor lose a term.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from qa.cohorts.generation.composing.amounts import DAYS
from qa.cohorts.generation.composing.parts import OF_FOCUS, OVER_TIME, Bounds, Event
from qa.cohorts.generation.composing.tokens import Token
from qa.cohorts.generation.terms import LinkedQuestion
from qa.cohorts.linking.domains import DOMAINS, EVENT_TABLES
from qa.cohorts.planning.building import has_value, roles_of
from qa.cohorts.planning.outline import AGE_NOW, ANSWER, BORN, MAX_GROUPS, MAX_ROWS, Outline, Row, letter, write_limits
from qa.cohorts.planning.outlining import row_of

# Given the lines so far, which end with a label, and the values for it: one of those. The likeliest comes first.
Pick = Callable[[str, Sequence[str]], str]
Options = dict[str, Callable[[], object]]

_MEASURES = {
    "patients": "patients", "records": "records", "different concepts": "concepts", "most common": "patients",
    "list of patients": "list", "percentage": "percent", "proportion": "proportion", "statistic": "statistics",
    "incidence": "incidence", "prevalence": "prevalence", "survival": "survival", "sequence": "sequences",
}  # fmt: skip
_ALSO_CALLED = {
    "survival": ("kaplan-meier", "kaplan meier", "time to event", "curve", "remain free"),
    "sequence": ("what order", "which order", "pathway"),
}
_QUANTITIES = {
    "age at index": "age", "age now": "age now", "year of birth": "year_of_birth", "value": "value_as_number",
    "duration": "days", "time to outcome": "interval", "time between records": "gap", "days supply": "days_supply",
    "records for each patient": "tally if any", "abstracted number": "answer",
}  # fmt: skip
_ROLES = {
    "required": ("cohort", "and"), "excluded": ("cohort", "and not"), "index": ("index", "and"),
    "outcome": ("outcome", "and"), "absent outcome": ("outcome", "and not"),
}  # fmt: skip
_RELATIONS = {"after": "after", "before": "before", "near": "around", "during": "during"}
_MOST_FIGURES, _TOP = 8, 10


@dataclass(frozen=True)
class Proposal:
    outline: Outline
    # The words that no line has used.
    left_out: list[str]
    lines: str


def first_option(lines: str, options: Sequence[str]) -> str:
    return options[0]


def propose(question: LinkedQuestion, pick: Pick = first_option) -> Proposal:
    return _Filler(question, pick).proposal()


class _Filler:
    def __init__(self, question: LinkedQuestion, pick: Pick) -> None:
        self._question, self._tokens, self._pick = question, question.tokens, pick
        self._outline, self._lines, self._left_out = Outline(), "", list(question.unread)
        self._labels: list[str] = []
        # Where each candidate stands among the tokens.
        self._places: dict[str, int] = {}
        self._ranking = False

    def proposal(self) -> Proposal:
        self._measure()
        self._criteria()
        self._timings()
        for token in self._of("AMOUNT", "AGE", "PERIOD")[:_MOST_FIGURES]:
            self._decide(token.text, self._dates(token) if token.kind == "PERIOD" else self._figure(token), True)
        self._left_out += [token.text for token in self._of("AMOUNT", "AGE", "PERIOD")[_MOST_FIGURES:]]
        self._groups()
        return Proposal(self._outline, self._left_out, self._lines.strip())

    def _of(self, *kinds: str) -> list[Token]:
        return [token for token in self._tokens if token.kind in kinds]

    def _ask(self, label: str, options: Sequence[str]) -> str:
        chosen = self._pick(f"{self._lines}{label}:", options) if len(options) > 1 else options[0]
        self._lines += f"{label}: {chosen}\n"
        return chosen

    def _decide(self, label: str, options: Options, may_drop: bool = False) -> None:
        unused: Options = {"unused": partial(self._left_out.append, label)} if may_drop else {}
        (options | unused)[self._ask(label, [*options, *unused])]()

    def _measure(self) -> None:
        outline, text = self._outline, self._question.text
        heads = dict.fromkeys(("TOP", "COMORBIDITY"), "most common")
        heads |= {"STAT": "statistic", "SHARE": "percentage", "COUNT_RECORDS": "records"}
        called = {name: [name, *_ALSO_CALLED.get(name, ())] for name in list(_MEASURES)[2:]}
        likely = [name for name, names in called.items() if any(each in text for each in names)]
        likely += [name for kind, name in heads.items() if self._of(kind)]
        offered = [name for name in _MEASURES if name != "list of patients" or not (likely or self._of("COUNT"))]
        chosen = self._ask("measure", list(dict.fromkeys([*likely, *offered])))
        outline.measure, self._ranking = _MEASURES[chosen], chosen == "most common"
        said = {word + ending for name in called.get(chosen, ()) for word in name.split() for ending in ("", "s")}
        self._left_out = [words for words in self._left_out if not set(words.split()) <= said]
        outline.per = next((token.value for token in self._of("PER")), 1000 if chosen == "incidence" else 100)
        if self._ranking:
            outline.groups, outline.top = ["concept"], _TOP
        if chosen == "statistic":
            outline.statistics = list(dict.fromkeys(token.value for token in self._of("STAT"))) or ["mean"]
            outline.days_a_unit = next((token.value for token in self._of("IN_UNIT")), 1)
            outline.quantity = _QUANTITIES[
                self._ask("of", [*dict.fromkeys([*self._likely_quantities(), *_QUANTITIES])])
            ]

    def _likely_quantities(self) -> list[str]:
        domains = [link.domain for link in self._question.slots.values()]
        span = "duration" if not self._of("FROM") else "time to outcome" if domains[1:] else "time between records"
        hinted = {
            "records for each patient": self._of("PER_PATIENT", "COUNT"),
            span: self._of("LENGTH"),
            "age at index": any(token.value.by == "age" for token in self._of("GROUP")),
            "value": "Measurement" in domains,
        }
        return [name for name in _QUANTITIES if name in self._question.text] + [name for name in hinted if hinted[name]]

    def _candidates(self) -> list[tuple[str, Row, bool]]:
        """Each with its label, and whether it may go unused, as a noun that only says what a term is."""
        outline, slots, eras = self._outline, self._question.slots, bool(self._of("ERA"))
        found: dict[str, tuple[Row, bool]] = {}
        for place, token in enumerate(self._tokens):
            if token.kind == "TERM":
                era = " era" if eras and token.value.domain in ("Drug", "Condition") else ""
                row = row_of(Event(token.value.domain + era, [token.value]), outline)
                found[next(slot for slot in slots if slots[slot] == token.value)] = row, False
            elif token.kind in ("TRAIT", "ANSWER"):
                found[token.text] = row_of(token.value, outline), False
            elif token.kind in ("DIED", "ALIVE", "OBSERVED"):
                found[token.text] = Row("Period" if token.kind == "OBSERVED" else "Death"), token.kind == "OBSERVED"
            elif token.kind in ("NOUN", "COMORBIDITY"):
                table, linked = next(iter(token.value.tables), ""), {link.domain for link in slots.values()}
                if table in DOMAINS and (self._ranking or table not in linked):
                    found[token.text] = Row(table, others=self._ranking), True
            self._places = dict.fromkeys(found, place) | self._places
        kinds = [row.kind for row, _ in found.values() if row.kind in EVENT_TABLES]
        ends_in_death = "survival" in self._question.text or len(kinds) < 2
        if outline.measure == "survival" and ends_in_death and "Death" not in kinds:
            found["death"] = Row("Death"), True
        listed = [(label, row, spare) for label, (row, spare) in found.items()]
        self._left_out += [label for label, _, _ in listed[MAX_ROWS - _MOST_FIGURES :]]
        return listed[: MAX_ROWS - _MOST_FIGURES]

    def _criteria(self) -> None:
        rows, candidates = self._outline.rows, self._candidates()
        needed, allowed = roles_of(self._outline)
        needed += ["index"] * self._ranking + ["outcome"] * (self._outline.measure in ("percent", "proportion"))
        for place, (label, row, spare) in enumerate(candidates):
            is_event, taken = row.kind in EVENT_TABLES, {each.role for each in rows}
            missing = [role for role in needed if role not in taken]
            events_left = sum(each.kind in EVENT_TABLES for _, each, _ in candidates[place:])
            roles = {"cohort", *allowed} - ({"index"} if "index" in taken or not is_event else set())
            if self._outline.measure in OVER_TIME and not is_event:
                roles.discard("outcome")
            names = [name for name, (role, _) in _ROLES.items() if role in roles]
            # The last events must fill the roles that the measure still lacks. A share may be of something else.
            if is_event and events_left <= len(missing):
                is_share = self._outline.measure in ("percent", "proportion")
                is_open = is_share and (self._of("GROUP") or candidates[place + 1 :])
                others = [name for name in names if is_open or (is_share and name == "absent outcome")]
                names = list(dict.fromkeys([*missing, *others]))
            else:
                names += ["alternative"] * bool(rows and (rows[-1].role != "index" or rows[-1].kind == row.kind))
                names += ["group"] * (row.kind == ANSWER) + ["unused"] * spare
            worded = self._roles_said(label)
            said = [name for name in names if name in worded]
            logic = [token for token in self._lead(label) if token.kind in ("OR", "NOT", "WITHOUT")]
            if (logic and not said and self._outline.measure != "survival") or len(logic) > 1:
                self._left_out += [token.text for token in logic]
            # "The incidence of A in patients with B" names its outcome first.
            is_rate = self._outline.measure in ("incidence", "prevalence") and "outcome" in missing
            likely = ["unused", *["outcome"] * is_rate]
            self._place(label, row, self._ask(label, said or sorted(names, key=lambda name: name not in likely)))

    def _lead(self, label: str) -> list[Token]:
        """The words between it and the candidate before it."""
        place = self._places.get(label, 0)
        return self._tokens[max((each for each in self._places.values() if each < place), default=-1) + 1 : place]

    def _roles_said(self, label: str) -> list[str]:
        """A small model passes over an "or" or a "not", so after one it is offered nothing else."""
        kinds = {token.kind for token in self._lead(label)}
        later = (each for each, place in self._places.items() if place > self._places.get(label, 0))
        # In "A, B or C", the comma is the word that ends the list.
        ends = ({token.kind for token in self._lead(each)} - {"COMMA"} for each in later)
        if kinds & {"OR", "NOR"} or (kinds == {"COMMA"} and "OR" in next(filter(None, ends), ())):
            return ["alternative"]
        # To stay "free of" something is not to have had the outcome yet.
        is_negated = kinds & {"NOT", "WITHOUT"} and self._outline.measure != "survival"
        return ["excluded", "absent outcome"] if is_negated else []

    def _place(self, label: str, row: Row, chosen: str) -> None:
        rows = self._outline.rows
        if chosen == "group":
            self._group(label, row.question)
        elif chosen == "alternative" and rows[-1].kind == row.kind and rows[-1].concepts and row.concepts:
            rows[-1].concepts += row.concepts
        elif chosen == "alternative" and rows[-1].role == "index":
            self._left_out.append(label)
        elif chosen != "unused":
            # Neither the one nor the other
            logic = "and not" if rows and rows[-1].logic == "and not" else "or"
            row.role, row.logic = (rows[-1].role, logic) if chosen == "alternative" else _ROLES[chosen]
            rows.append(row)
            self._labels.append(label)

    def _events(self) -> list[tuple[str, Row]]:
        return [pair for pair in zip(self._labels, self._outline.rows, strict=False) if pair[1].kind in EVENT_TABLES]

    def _timings(self) -> None:
        said_first = self._of("FIRST", "FIRST_TIME") or any(token.value.first for token in self._of("VERB"))
        followed = self._outline.measure in OVER_TIME or self._outline.quantity == "interval"
        worded = {label: self._timings_said(label) for label, _ in self._events()}
        is_open = not any(worded.values()) and self._may_be_timed()
        for label, row in self._events():
            if said_first and row.concepts:
                row.first = self._ask(f"{label} record", ["any", "first"]) == "first"
            # One that others are timed by stays untimed, so there is no circle.
            if (followed and row.role != "cohort") or any(
                each.anchor == self._letter(label) for _, each in self._events()
            ):
                continue
            options: Options = {"any time": lambda: None}
            for other, anchor in (pair for pair in self._events() if pair[1] is not row):
                for word, relation in _RELATIONS.items():
                    if relation != "during" or EVENT_TABLES[anchor.kind].end:
                        options[f"{word} {other}"] = _setter(row, relation=relation, anchor=self._letter(other))
            if worded[label] or (len(options) > 1 and is_open):
                said = {name: options[name] for name in worded[label] if name in options}
                self._decide(f"{label} timing", said or options)

    def _may_be_timed(self) -> bool:
        return bool(self._question.unread or self._of("ORDER", "THEN", "AMOUNT", "FROM"))

    def _timings_said(self, label: str) -> list[str]:
        """As in "A before B", in "B and then A", and in "of those with B, A before it"."""
        labels = [each for each, _ in self._events()]
        at, words = labels.index(label), {relation: word for word, relation in _RELATIONS.items()}
        earlier, later = labels[:at][-1:], labels[at + 1 : at + 2]
        said = [(t, other) for other in later for t in self._lead(other) if t.kind == "ORDER"]
        said += [(t, other) for other in earlier for t in self._lead(label) if t.kind == "THEN"]
        rest = [] if later else self._tokens[self._places.get(label, len(self._tokens)) :]
        said += [(t, other) for other in earlier for t in rest if t.kind in ("ORDER", "THEN")]
        return [f"{words[token.value]} {other}" for token, other in said if token.value in words]

    def _letter(self, label: str) -> str:
        return letter(self._labels.index(label))

    def _figure(self, token: Token) -> Options:
        outline, events = self._outline, self._events()
        bounds: Bounds = token.value if token.kind == "AGE" else token.value.bounds
        unit, limits = "age" if token.kind == "AGE" else token.value.unit, write_limits(bounds)
        options: Options = {}
        if unit in DAYS:
            days = write_limits(token.value.days)
            options |= {f"window of {label}": _setter(row, window=days) for label, row in events if row.relation}
            lasting = [(label, row) for label, row in events if EVENT_TABLES[row.kind].end]
            options |= {f"duration of {label}": _setter(row, days=days) for label, row in lasting}
            if outline.measure in OVER_TIME:
                options["prior observation"] = _setter(outline, washout=int(token.value.days[0][1]))
        if unit not in ("age", "times", *DAYS):
            for label, row in zip(self._labels, outline.rows, strict=False):
                if has_value(row.kind) or (row.kind == ANSWER and unit in ("", outline.questions[row.question][1])):
                    options[f"value of {label}"] = _setter(row, value=limits, unit=unit * (row.kind != ANSWER))
        if not unit and self._ranking and token.value.bare:
            options["top"] = _setter(outline, top=max(int(bounds[0][1]), 1))
        if unit in ("age", "", "year"):
            for label, row in events:
                options[f"age at {label}"] = _setter(row, age=" or ".join(filter(None, [row.age, limits])))
            options["age now"] = partial(outline.rows.append, Row(AGE_NOW, value=limits))
            if any(each.value.by == "age" for each in self._of("GROUP")):
                options["age band"] = _setter(outline, bands=", ".join(filter(None, [outline.bands, limits])))
        if unit in ("times", ""):
            options |= {f"times of {label}": _setter(row, times=limits) for label, row in events}
        return options

    def _dates(self, token: Token) -> Options:
        first, last = token.value.first, token.value.last
        days = {name: day.isoformat() if day else "" for name, day in (("since", first), ("until", last))}
        options: Options = (
            {"study period": _setter(self._outline, **days)} if self._outline.measure in OVER_TIME else {}
        )
        options |= {f"date of {label}": _setter(row, **days) for label, row in self._events()}
        years = write_limits(tuple((sign, day.year) for sign, day in ((">=", first), ("<=", last)) if day))
        born: Options = {"birth": partial(self._outline.rows.append, Row(BORN, value=years))}
        return born | options if self._of("BORN") else options

    def _groups(self) -> None:
        outline = self._outline
        dated = outline.measure in ("incidence", "prevalence") or any(row.role == "index" for row in outline.rows)
        for token in self._of("GROUP", "BY_YEAR")[:_MOST_FIGURES]:
            names = ["year"] if token.kind == "BY_YEAR" else token.value.by.split(" and ")
            follows_by = token.kind == "BY_YEAR" or any(t.start < token.start for t in self._of("BY", "SPREAD"))
            if not follows_by and names == ["age"] and outline.measure == "statistics":
                continue
            if self._ask(token.text, ["group", "no group"] if follows_by else ["no group", "group"]) != "group":
                continue
            undated = not dated and names[0] in OF_FOCUS
            required = (row for _, row in self._events() if (row.role, row.logic) == ("cohort", "and"))
            if undated and "index" in roles_of(outline)[1] and (index := next(required, None)):
                index.role, dated = "index", True
            for name in names:
                self._group(token.text, "age now" if name == "age" and not dated else name)
            if token.kind == "GROUP" and token.value.width > 1:
                outline.bands = outline.bands or str(token.value.width)

    def _group(self, label: str, name: str) -> None:
        if len(self._outline.groups) == MAX_GROUPS:
            self._left_out.append(label)
        elif name not in self._outline.groups:
            self._outline.groups.append(name)


def _setter(target: Row | Outline, **fields: Any) -> Callable[[], None]:
    return partial(vars(target).update, fields)
