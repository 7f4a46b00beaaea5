"""Reads what a question asks for: a count, a share, a statistic or a ranking, and by what groups."""

import re
from dataclasses import replace

from qa.cohorts.errors import Declined
from qa.cohorts.generation.composing.criteria import Criteria, main_verb
from qa.cohorts.generation.composing.grouping import take_groups
from qa.cohorts.generation.composing.parts import (
    OLDEST,
    SHARES,
    SPANS,
    AgeNow,
    Criterion,
    Event,
    Group,
    Not,
    Plan,
    Trait,
    all_of,
    holds,
    walk,
)
from qa.cohorts.generation.composing.phrases import Fork, at, past, phrases
from qa.cohorts.generation.composing.tokens import Token, misplaced
from qa.cohorts.linking.answers import Answer
from qa.cohorts.linking.domains import DOMAINS, EVENT_TABLES

_HEADS = ("COUNT", "COUNT_RECORDS", "SHARE", "STAT", "TOP", "SPREAD", "LIST")
_TOP = 10
_PATIENTS = ("PEOPLE", "TRAIT", "AGE")


class Question:
    def __init__(self, tokens: list[Token], fork: Fork) -> None:
        self._fork, self._criteria = fork, Criteria(fork)
        self._groups, self._grouped, tokens = take_groups(phrases(tokens, fork))
        self._tokens = _without_opening(tokens)

    def plan(self) -> Plan:
        kinds = {token.kind for token in self._tokens}
        if "TOP" in kinds or ("OTHER" in kinds and not kinds & {"COUNT", "STAT", "SHARE"}):
            plan = self._ranking()
        elif "STAT" in kinds:
            plan = self._statistics()
        elif "SHARE" in kinds:
            plan = self._share()
        elif kinds & {"COUNT", "COUNT_RECORDS"} or self._groups:
            plan = self._count()
        elif kinds & {"LIST", "ASK"} and at(self._tokens, 1).kind != "EVENT" and kinds & set(_PATIENTS):
            self._take("LIST", "ASK")
            plan = Plan("list", self._read())
        else:
            raise Declined("Ask for a count, a percentage, an average, a ranking or a list of patients.")
        self._group(plan)
        self._verify(plan)
        return plan

    def _take(self, *kinds: str) -> list[Token]:
        taken = [token for token in self._tokens if token.kind in kinds]
        self._tokens = [token for token in self._tokens if token.kind not in kinds]
        return taken

    def _split_at(self, *kinds: str) -> tuple[list[Token], Token | None, list[Token]]:
        """Around the first token of the kinds, which is taken out."""
        index = next((i for i, token in enumerate(self._tokens) if token.kind in kinds), None)
        if index is None:
            return [], None, self._tokens
        before, head, after = self._tokens[:index], self._tokens[index], self._tokens[index + 1 :]
        self._tokens = [*before, *([Token("WHO", None, "")] if before else []), *after]
        return before, head, after

    def _read(self) -> list[Criterion]:
        return self._criteria.read([token for token in self._tokens if token.kind != "ASK"])

    def _count(self) -> Plan:
        if self._groups:
            self._take("SPREAD")
        _, head, rest = self._split_at("COUNT", "COUNT_RECORDS")
        subject = rest[past(rest, 0, "OF", "ASK", "BRACKET") :]
        subject = subject[: past(subject, 0, *_PATIENTS, "EVENT", "ANSWER", "AMOUNT", "NOT")]
        if head and head.kind == "COUNT_RECORDS":
            first = next((token for token in rest if token.kind == "EVENT" and not _names_people(rest, token)), head)
            return self._about("records", first.value.event if first is not head else misplaced(head))
        first = at(subject, 0)
        if first.kind != "EVENT" or any(token.kind in _PATIENTS for token in subject):
            return Plan("patients", self._read())
        event = first.value.event
        if event.distinct:
            return self._about("concepts", event)
        if event.table == "Death":
            return Plan("patients", self._read())
        if first.value.counted or (event.links and event.table in ("Procedure", "Visit")) or self._fork(2):
            return self._about("records", event)
        return Plan("patients", self._read()) if event.links else self._about("concepts", event)

    def _about(self, measure: str, event: Event) -> Plan:
        plan = Plan(measure, self._read())
        _focus(plan, event)
        return plan

    def _ranking(self) -> Plan:
        tokens = self._tokens
        sizes = [
            token for index, token in enumerate(tokens)
            if token.kind == "AMOUNT" and token.value.bare and not token.value.unit
            and {at(tokens, index - 1).kind, at(tokens, index + 1).kind} & {"TOP", "LIST"}
        ]  # fmt: skip
        self._tokens = [token for token in tokens if token not in sizes[:1]]
        other, words = self._take("OTHER"), self._take("TOP", "LIST")
        ranked = next((token for token in self._tokens if token.kind == "EVENT" and not token.value.event.links), None)
        if not ranked or ranked.value.event.table not in DOMAINS or self._groups:
            misplaced(*words, *other)
        plan = self._about("patients", event := ranked.value.event)
        plan.groups = [Group("concept")]
        is_plural = re.search(r"(?<!i)s$", ranked.text)
        plan.top = int(sizes[0].value.bounds[0][1]) if sizes else _TOP if is_plural else 1
        if other:
            alike = [each for each in plan.criteria() if isinstance(each, Event) and each.table == event.table]
            event.excluding = [link for each in alike for link in each.links]
        return plan

    def _share(self) -> Plan:
        per = self._take("PER")
        plan = self._plain_share()
        if per and (plan.measure != "percent" or len(per) > 1):
            misplaced(*per)
        plan.per = per[0].value if per else 100
        return plan

    def _plain_share(self) -> Plan:
        before, head, rest = self._split_at("SHARE")
        assert head
        before = [token for token in before if token.kind != "ASK"]
        rest = rest[past(rest, 0, "OF") :]
        subject = rest[: past(rest, 0, *_PATIENTS, "EVENT", "ANSWER")]
        of_patients = any(token.kind in _PATIENTS for token in subject)
        of_term = at(rest, 0).kind == "EVENT" and ("prevalence" in head.text or _is_condition(rest[0]))
        if not (of_patients or of_term) and main_verb(rest) > 0:
            misplaced(head, at(rest, 0))
        base, counted = _denominator(rest, of_patients, has_base=any(t.kind != "VERB" for t in before))
        cohort = self._criteria.read([*before, *base])
        if len(self._groups) and counted and of_patients and main_verb(rest) == len(rest) and self._fork(2):
            # "The percentage of patients with A by sex" may be each sex's share of those patients.
            return Plan(head.value, cohort + self._criteria.read(counted))
        if not (part := self._criteria.read(counted)) and not self._groups:
            misplaced(head)
        if "prevalence" in head.text and any(isinstance(e, Event) and e.period for each in part for e in walk(each)):
            raise Declined("Prevalence in a period has several definitions. Ask what percentage of whom had it then.")
        for anchor in _anchors_outside(part, cohort):
            # Those without B after A are of those with A. Those with B after A may be of everyone.
            if anchor in part or self._fork(2):
                cohort.append(anchor)
        part = [criterion for criterion in part if criterion not in cohort] or part
        # Of an abstracted answer, nothing is known for the patients whose records were not read.
        answers = [each for criterion in part for each in walk(criterion) if isinstance(each, Answer)]
        cohort += dict.fromkeys(replace(answer, values=(), bounds=()) for answer in answers)
        return Plan(head.value, cohort, subject=all_of(part) if part else None)

    def _statistics(self) -> Plan:
        first = next(index for index, token in enumerate(self._tokens) if token.kind == "STAT")
        end = past(self._tokens, first, "STAT", "AND", "COMMA")
        words = [token for token in self._tokens[first:end] if token.kind == "STAT"]
        del self._tokens[first:end]
        if at(self._tokens, first - 1).kind == "COMMA":
            self._tokens[first - 1] = Token("WHO", None, "")
        plan = Plan("statistics", statistics=tuple(dict.fromkeys(word.value for word in words)))
        kinds = [token.kind for token in self._tokens]
        units = self._take("IN_UNIT")
        if "LENGTH" in kinds or "COLUMN" in kinds:
            self._length(plan)
            plan.days_a_unit = units[0].value if units else 1
        elif "PER_PATIENT" in kinds or "COUNT" in kinds:
            self._records_a_patient(plan)
        else:
            self._value(plan, past(self._tokens, min(first, len(self._tokens) - 1), "OF"), words[0])
        if (
            units
            and plan.quantity not in SPANS
            and units[0].text != ("in years" if "age" in plan.quantity else "in days")
        ):
            misplaced(units[0])
        return plan

    def _value(self, plan: Plan, index: int, word: Token) -> None:
        index = next((i for i, token in enumerate(self._tokens) if token.text == "how old"), index)
        index += at(self._tokens, index).kind in ("NOW", "PEOPLE") and at(self._tokens, index + 1).kind == "GROUP"
        token = at(self._tokens, index)
        if token.value in (Group("age"), Group("year_of_birth")):
            del self._tokens[index]
            plan.cohort, plan.quantity = self._read(), token.value.by
            if plan.quantity == "age" and (event := self._aged_at(plan)):
                _focus(plan, event)
            elif plan.quantity == "age":
                plan.quantity = "age now"
        elif token.kind == "ANSWER" and not token.value.values:
            del self._tokens[index]
            plan.cohort, plan.quantity, plan.subject = [*self._read(), token.value], "answer", token.value
        elif token.kind == "EVENT" and token.value.event.table == "Measurement" and token.value.event.links:
            plan.cohort, plan.quantity = self._read(), "value_as_number"
            _focus(plan, token.value.event)
        else:
            misplaced(word, token)

    def _length(self, plan: Plan) -> None:
        columns, lengths = self._take("COLUMN"), self._take("LENGTH")
        if not any(token.kind == "AMOUNT" for token in self._tokens):
            self._take("LASTING")
        events = [index for index, token in enumerate(self._tokens) if token.kind == "EVENT"]
        start = next((index for index, token in enumerate(self._tokens) if token.kind == "FROM"), None)
        if start is not None and not columns:
            end = past(self._tokens, start + 1, "VERB", "NEXT")
            if (
                end in events
                and at(self._tokens, end + 1).kind not in ("TO", "AND")
                and self._tokens[end].value.counted
            ):
                self._gap(plan, start, self._tokens[end])
                return
            last = past(self._tokens, end + 2, "NEXT", "VERB")
            if end not in events or last not in events or at(self._tokens, end + 1).kind not in ("TO", "AND"):
                misplaced(*self._tokens[start : last + 1])
            plan.focus, plan.subject = self._tokens[end].value.event, self._tokens[last].value.event
            self._tokens[start : last + 1] = [Token("WHO", None, "")]
            plan.cohort, plan.quantity = self._read(), "interval"
            return
        if not events or len(columns) > 1 or _names_people(self._tokens, self._tokens[events[0]]):
            misplaced(*columns, *lengths)
        event = self._tokens[events[0]].value.event
        if event.table != "Drug" if columns else not EVENT_TABLES[event.table].end:
            misplaced(*columns, *lengths, self._tokens[events[0]])
        if (
            at(self._tokens, events[0] - 1).kind == "TO"
            or event.timing
            or any(t.kind == "WINDOW" for t in self._tokens)
        ):
            misplaced(*lengths, self._tokens[events[0]])
        plan.cohort, plan.quantity = self._read(), columns[0].value if columns else "days"
        _focus(plan, event)

    def _gap(self, plan: Plan, start: int, named: Token) -> None:
        """Reads "the time between prescriptions of A"."""
        if self._tokens[start].text != "between" or named.value.event.first or not named.value.event.links:
            misplaced(self._tokens[start], named)
        self._tokens = [token for token in self._tokens if token.kind not in ("FROM", "NEXT")]
        plan.cohort, plan.quantity = self._read(), "gap"
        _focus(plan, named.value.event)

    def _records_a_patient(self, plan: Plan) -> None:
        with_none, each = self._take("WITH_NONE"), self._take("PER_PATIENT")
        _, head, rest = self._split_at("COUNT")
        counted = at(rest, past(rest, 0, "OF"))
        if counted.kind != "EVENT" or not (each or any(token.kind in _PATIENTS for token in rest)):
            misplaced(*each, *filter(None, [head]), counted)
        event = plan.subject = counted.value.event
        if not event.links and not counted.value.counted:
            event.distinct = "concept"
        plan.cohort, plan.quantity = self._read(), "records"
        if event not in plan.cohort or event.times:
            misplaced(counted)
        if with_none or len(plan.cohort) > 1:
            plan.cohort.remove(event)

    def _group(self, plan: Plan) -> None:
        dated = self._criteria.dated
        for group in self._groups:
            if group.by == "age" and (event := self._aged_at(plan)):
                _focus(plan, event)
            elif group.by == "age":
                group = replace(group, by="age now")
            elif group.by in ("concept", "code"):
                _focus(plan, self._event_of_concepts(plan))
            elif group.by in ("year", "month") and not plan.focus:
                events = [dated.value] if dated else [each for each in plan.cohort if isinstance(each, Event)]
                if not events or (len(events) == 1 and events[0].table == "Period"):
                    raise Declined(f"It is not clear which event's {group.by} the groups are of.")
                _focus(plan, events[self._fork(len(events))])
            plan.groups.append(group)

    def _aged_at(self, plan: Plan) -> Event | None:
        """The event at which age is taken. With none, it is the age this year."""
        if dated := self._criteria.dated:
            return dated.value
        if self._criteria.now or plan.measure in SHARES or (plan.quantity not in ("", "age") and not plan.focus):
            return None
        events = [plan.focus] if plan.focus else [each for each in plan.cohort if isinstance(each, Event)]
        return next((event for event in events if event.table != "Period"), None)

    def _event_of_concepts(self, plan: Plan) -> Event:
        grouped = self._grouped
        events = [each for each in dict.fromkeys((plan.focus, *plan.cohort)) if isinstance(each, Event)]
        alike = [event for event in events if not grouped or event.table == grouped.table]
        if grouped and not alike:
            plan.cohort.append(grouped)
            return grouped
        if len(alike) != 1 or alike[0].table.split()[0] not in DOMAINS:
            raise Declined("It is not clear which of the events the groups are of.")
        return alike[0]

    def _verify(self, plan: Plan) -> None:
        by, dated, now = {group.by for group in plan.groups}, self._criteria.dated, self._criteria.now
        if dated and (dated.value is not plan.focus or not (plan.quantity == "age" or by & {"age", "year", "month"})):
            misplaced(dated)
        if now and not (self._criteria.uses_age or "age now" in (plan.quantity, *by)):
            misplaced(now)
        if plan.focus and (
            plan.measure in SHARES or plan.quantity in ("records", "age now", "year_of_birth", "answer")
        ):
            raise Declined(
                "Such a figure can be grouped only by what describes the patient, such as sex or year of birth."
            )
        if plan.has_clashing_groups:
            raise Declined("This measure cannot be grouped so.")
        columns = [criterion.column for criterion in plan.cohort if isinstance(criterion, Trait)]
        answers = [criterion.key for criterion in plan.cohort if isinstance(criterion, Answer) and criterion.values]
        if len(set(columns)) < len(columns) or len(set(answers)) < len(answers):
            raise Declined("No patient can be of both kinds. Use “or”, or ask for groups with “by”.")
        ages = [sum((each.years for each in plan.cohort if isinstance(each, AgeNow)), ())]
        ages += [each.age for each in plan.criteria() if isinstance(each, Event)]
        if not all(any(holds(bounds, age) for age in range(OLDEST + 2)) for bounds in ages):
            raise Declined("No patient can be of all those ages. Use “or”, or ask “by age group (0-17, 18-64, 65+)”.")
        for event in plan.criteria():
            if isinstance(event, Event) and event.days and not EVENT_TABLES[event.table].end:
                raise Declined(f"A {EVENT_TABLES[event.table].noun} has no duration.")
            if isinstance(event, Event) and event.first and event.times:
                raise Declined("A first record cannot be counted several times.")


def _without_opening(tokens: list[Token]) -> list[Token]:
    """Drops "what is", and the "list" of "list the number of"."""
    result: list[Token] = []
    for index, token in enumerate(tokens):
        ahead = at(tokens, past(tokens, index + 1, "VERB", "ASK")).kind
        opens = at(tokens, past(tokens, index, "VERB", step=-1)).kind in ("ASK", "LIST", "END")
        if not (token.kind in ("ASK", "VERB", "LIST") and opens and ahead in _HEADS):
            result.append(token)
    return result


def _names_people(tokens: list[Token], event: Token) -> bool:
    """Whether the event only says which patients: "patients with A", "A patients"."""
    index = tokens.index(event)
    lead = past(tokens, index - 1, "VERB", step=-1)
    return at(tokens, index + 1).kind == "PEOPLE" or at(tokens, lead).kind in ("WITH", "WHO")


def _is_condition(token: Token) -> bool:
    return token.value.event.table == "Condition" and not token.value.counted


def _anchors_outside(part: list[Criterion], cohort: list[Criterion]) -> list[Event]:
    """The events that a share's numerator is timed by, and that its denominator does not name."""
    named = [each.links for criterion in cohort for each in walk(criterion) if isinstance(each, Event)]
    events = [each for criterion in part for each in walk(criterion) if isinstance(each, Event)]
    negated = [each for criterion in part if isinstance(criterion, Not) for each in walk(criterion)]
    anchors = [event.timing.anchor for event in events if event.timing and event.timing.anchor.links != event.links]
    return [each for each in anchors if each.links not in named and (each in negated or each not in part)]


def _focus(plan: Plan, event: Event) -> None:
    if plan.focus is event:
        return
    if plan.focus or event not in plan.cohort:
        raise Declined("It is not clear which of the events is to be counted or measured.")
    plan.focus = event
    if not event.times:
        plan.cohort.remove(event)


def _denominator(tokens: list[Token], of_patients: bool, has_base: bool) -> tuple[list[Token], list[Token]]:
    """Whom a share is of, and whom it counts among them."""
    marks = ("AMONG",) if of_patients else ("AMONG", "IN", "FOR")
    if (among := next((i for i, token in enumerate(tokens) if token.kind in marks), None)) is not None:
        inner, counted = _denominator(tokens[:among], of_patients, has_base=True)
        return [*tokens[among + 1 :], *inner], counted
    if (main := main_verb(tokens)) < len(tokens) and any(t.kind not in ("VERB", "COMMA") for t in tokens[main:]):
        return tokens[:main], tokens[main:]
    if not of_patients:
        return [], tokens
    clauses = [
        i for i, token in enumerate(tokens) if token.kind == "WHO" and tokens[i - 1].kind not in ("AND", "OR", "BUT")
    ]
    subject = past(tokens, 0, *_PATIENTS, "EVENT", "ANSWER", "AMOUNT")
    if not clauses and not has_base and len([t for t in tokens[subject:] if t.kind in ("EVENT", "ANSWER")]) > 1:
        # "The percentage of patients with A taking B"
        clauses = [
            i for i, token in enumerate(tokens)
            if token.kind in ("VERB", "WITH", "WITHOUT") and tokens[i - 1].kind in ("EVENT", "ANSWER")
        ]  # fmt: skip
    cut = clauses[-1] if clauses else subject if subject < len(tokens) else 0
    return tokens[:cut], tokens[cut:]
