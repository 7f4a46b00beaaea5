"""A set of standard questions, with the rules between them and the layout of its summary."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from graphlib import TopologicalSorter

from ccqa_core.messages import Message
from qa.catalog.data import CatalogError
from qa.catalog.patterns import UnusablePattern
from qa.catalog.questions import COMMON_LABELS, NEGATIVE_OPTIONS, UNKNOWN, Question, common_label, squeeze
from qa.catalog.rules import Comparison, Rule


@dataclass(frozen=True)
class SummaryLayout:
    """How a set's answers are laid out. The lists hold keys of questions."""

    groups: dict[str, list[str]] = field(default_factory=dict)
    # With several tumours, these are still asked once; and these too, where the tumours were found at one time.
    of_patient: list[str] = field(default_factory=list)
    not_sided: list[str] = field(default_factory=list)
    # On these, what each pathology report states is compared.
    compared: list[str] = field(default_factory=list)
    # The sites of the tumours that the set is about. With none, any.
    sites: list[str] = field(default_factory=list)
    # The answer that means a tumour on each side.
    both_sides: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class QuestionSet:
    name: str
    number: int
    title: str
    questions: dict[str, Question]
    # Whether clinicians are offered its questions as they type.
    offered: bool = False
    # A set whose gold labels serve where this one has none.
    labels_from: str = ""
    labels: dict[str, dict[str, str]] = field(default_factory=dict)
    # Of the classifications that its stages and codes follow.
    editions: list[str] = field(default_factory=list)
    contradictions: list[Rule] = field(default_factory=list)
    # By key: the answers of which any means that it does not apply, and the rules that derive it.
    exclusions: dict[str, list[Comparison]] = field(default_factory=dict)
    derivations: dict[str, list[Rule]] = field(default_factory=dict)
    summary: SummaryLayout = field(default_factory=SummaryLayout)

    @property
    def groups(self) -> dict[str, list[Question]]:
        """Every question once. Those that the layout does not name come last, under no title."""
        titles = {key: title for title, keys in self.summary.groups.items() for key in keys if key in self.questions}
        groups: dict[str, list[Question]] = {}
        for key, question in ({key: self.questions[key] for key in titles} | self.questions).items():
            groups.setdefault(titles.get(key, ""), []).append(question)
        return groups

    def translated(self, title: str, language: str) -> str:
        return self.labels.get(language, {}).get(title, title)

    def question(self, key: str) -> Question:
        if found := self.questions.get(key.strip().upper()):
            return found
        keys = ", ".join(self.questions) or "none"
        raise CatalogError(
            Message("The set {name} has no question {key}. Its keys: {keys}.", name=self.name, key=repr(key), keys=keys)
        )

    def label(self, key: str, option: str, language: str) -> str:
        question = self.questions.get(key)
        if question and question.unit and option[:1].isdigit() and option not in question.options:
            return f"{option} {question.unit}"
        names, own = question.names_of(option) if question else [option], self.labels.get(language, {})
        if question and question.is_written and option not in question.options:
            own = {}
        # In English a renamed option is shown by its new name.
        labels = map(own.get, names[-1:] if language == "en" else reversed(names))
        return next(filter(None, labels), None) or common_label(option, language)

    def option_meant(self, key: str, text: str) -> str:
        """What a person typed: an option, or its label in any language."""
        question, languages = self.question(key), {*self.labels, *COMMON_LABELS}
        if option := question.option_named(text):
            return option
        labelled = {
            option
            for option in question.options
            for language in languages
            if squeeze(self.label(question.key, option, language)) == squeeze(text)
        }
        if len(labelled) != 1:
            raise CatalogError(
                Message("The answer is not one that {key} takes: {options}.", key=question.key, options=question.offer)
            )
        return labelled.pop()

    def excluded_by(self, key: str, answers: Mapping[str, str]) -> str | None:
        """The key of the question whose answer means that this one does not apply."""
        gates = self.exclusions.get(key, ())
        return next((each.question.key for each in gates if each.holds(answers.get(each.question.key))), None)

    def inputs_of(self, key: str) -> list[str]:
        return list(dict.fromkeys(other for rule in self.derivations.get(key, ()) for other in rule.keys))

    def to_ask(self, keys: Iterable[str]) -> list[str]:
        """With those that they are derived from. Each comes after those that it depends on."""
        wanted = set(keys)
        for key in reversed(self.asking_order):
            wanted.update(self.inputs_of(key) if key in wanted else ())
        return [key for key in self.asking_order if key in wanted]

    @cached_property
    def asking_order(self) -> list[str]:
        """The set's own order, as far as gates and inputs allow. Raises `CycleError` for circular derivations."""
        TopologicalSorter({key: self.inputs_of(key) for key in self.questions}).prepare()
        ordered: dict[str, None] = {}

        def place(key: str, later: frozenset[str]) -> None:
            for other in (*self.questions[key].not_when, *self.inputs_of(key)):
                if other not in ordered and other not in later:
                    place(other, later | {key})
            ordered[key] = None

        for key in self.questions:
            place(key, frozenset())
        return list(ordered)

    def related_keys(self, key: str) -> set[str]:
        """Those that share a rule with it."""
        rules = [set(rule.keys) for rule in self.contradictions]
        rules += [{question.key, other} for question in self.questions.values() for other in question.not_when]
        rules += [{derived, *self.inputs_of(derived)} for derived in self.derivations]
        return {other for keys in rules if key in keys for other in keys}

    def broken_rules(self, answers: Mapping[str, str]) -> list[tuple[str, list[str]]]:
        """Each as its message, and the keys of the answers that cannot all be true."""
        broken = []
        for rule in self.contradictions:
            try:
                if rule.holds(answers):
                    broken.append((f"{rule.result}.", rule.keys))
            except UnusablePattern as error:
                # The rule may be broken, so a person must look.
                broken.append((str(error), rule.keys))
        for key, value in answers.items():
            if value not in (UNKNOWN, *NEGATIVE_OPTIONS) and (other := self.excluded_by(key, answers)):
                message = Message(
                    "{key} does not apply when {other} is {value}, yet has an answer.",
                    key=key,
                    other=other,
                    value=answers[other],
                )
                broken.append((message, [key, other]))
        return broken
