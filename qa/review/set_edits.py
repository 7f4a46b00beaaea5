"""What an edit of a question set does to earlier work, and saving it once a curator has said what it means."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients import access
from patients.audit import Actor
from patients.roles import EVALUATES
from qa.answers import sets
from qa.answers.models import Calibrator, SetVersion
from qa.catalog import data
from qa.catalog.definitions import build_questions, build_set
from qa.catalog.questions import Question
from qa.facts.models import Flag, Verification
from qa.review.models import GoldLabel, Task

_LINEAGE = ("meaning_id", "formerly")


@dataclass(frozen=True)
class Change:
    """Of one question. `after` is None where it is removed."""

    before: Question
    after: Question | None
    verifications: int
    disputes: int
    labels: int
    calibrated: bool

    @property
    def key(self) -> str:
        return self.before.key

    @property
    def has_work(self) -> bool:
        return bool(self.verifications or self.disputes or self.labels)

    @property
    def reworded(self) -> bool:
        """Anything but its guidance."""
        return self.after is not None and _wording(self.before) != _wording(self.after)

    @property
    def may_be_same(self) -> bool:
        """18 in millimetres is not 18 in centimetres."""
        kinds = {
            (each.type.replace("code", "choice"), each.unit) if each else None for each in (self.before, self.after)
        }
        return len(kinds) == 1

    @property
    def gone_options(self) -> list[str]:
        return [each for each in self.before.options if self.after and each not in self.after.options]

    @property
    def new_options(self) -> list[str]:
        return [each for each in (self.after.options if self.after else ()) if each not in self.before.options]

    @property
    def may_rename(self) -> bool:
        return bool(self.gone_options and self.new_options)


@dataclass(frozen=True)
class Verdict:
    same_meaning: bool
    # By an option that is gone, its new name.
    renamed: Mapping[str, str] = field(default_factory=dict)


def changes_of(name: str, definition: dict[str, Any]) -> list[Change]:
    """Each question whose answers would be asked for anew, or that is removed."""
    edited = build_questions(definition)
    current = sets.current_set(name).questions if name in sets.set_names() else {}
    pairs = ((before, edited.get(key)) for key, before in current.items())
    changes = [_change(name, old, new) for old, new in pairs if new is None or new.version != old.version]
    # A rule may name an option as it was, so until the renamings are known the rules cannot be checked.
    if not any(each.may_rename for each in changes):
        build_set(name, definition)
    return changes


@transaction.atomic
def save_edit(
    actor: Actor, name: str, definition: dict[str, Any], based_on: int | None, verdicts: Mapping[str, Verdict]
) -> SetVersion:
    """Refuses to reword a question that people have worked on without a verdict on its meaning."""
    access.require_role(actor, EVALUATES, "change_question_set")
    changes, definition = {each.key: each for each in changes_of(name, definition)}, deepcopy(definition)
    current = sets.current_version(name).definition["questions"] if name in sets.set_names() else {}
    for key in current.keys() & definition["questions"].keys():
        question, change = definition["questions"][key], changes.get(key)
        verdict = verdicts.get(key) or _unasked(change)
        lineage = {part: current[key][part] for part in _LINEAGE if part in current[key]}
        if change and verdict.same_meaning and change.may_be_same:
            lineage = _kept_lineage(change, verdict) if change.reworded else lineage
        elif change:
            # The earlier names stay, since the set's rules may use them.
            new_meaning = data.fingerprint([change.before.meaning, question])
            lineage = _kept_lineage(change, Verdict(same_meaning=False)) | {"meaning_id": new_meaning}
            GoldLabel.objects.filter(question_set=name, key=key, meaning="").update(meaning=change.before.meaning)
        definition["questions"][key] = {part: v for part, v in question.items() if part not in _LINEAGE} | lineage
    # Or a new question that takes the key of a removed one would take its labels too.
    for gone in (change for change in changes.values() if change.after is None):
        GoldLabel.objects.filter(question_set=name, key=gone.key, meaning="").update(meaning=gone.before.meaning)
    saved = build_questions(definition)
    for change in changes.values():
        if change.gone_options:
            _check_all_clears(change.before, saved[change.key])
    return sets.save_set(actor, name, definition, based_on)


def cost_of(change: Change) -> str:
    counts = {"key": change.key, "verifications": change.verifications, "disputes": change.disputes}
    message = _("%(key)s has %(verifications)s verifications, %(disputes)s open disputes and %(labels)s labels.")
    return message % (counts | {"labels": change.labels})


def _check_all_clears(before: Question, after: Question) -> None:
    """An all-clear whose option has another name would be accepted as any answer is."""
    for was, now in ((before.finding, after.finding), (before.all_clear, after.all_clear)):
        if now and _matches_any(before, was) and not _matches_any(after, now):
            message = _("%(key)s: its findings or its all-clears name no option now. Go back and list them anew.")
            raise Refusal(message % {"key": after.key})


def _matches_any(question: Question, pattern: str) -> bool:
    return bool(pattern) and any(question.matches(pattern, option) for option in question.all_options)


def _unasked(change: Change | None) -> Verdict:
    if change and change.reworded and change.has_work:
        raise Refusal(f"{cost_of(change)} {_('Say whether its meaning has changed: if it has, they no longer count.')}")
    return Verdict(same_meaning=not (change and change.reworded), renamed={})


def _kept_lineage(change: Change, verdict: Verdict) -> dict[str, Any]:
    before, after = change.before, change.after
    assert after
    names = {option: before.formerly[option] for option in after.options if option in before.formerly}
    if len(set(verdict.renamed.values())) < len(verdict.renamed):
        raise Refusal(_("%(key)s: two options cannot become one and keep their labels.") % {"key": change.key})
    for old, new in verdict.renamed.items():
        if old in change.gone_options and new in change.new_options:
            names[new] = before.names_of(old)
    return {"meaning_id": before.meaning} | ({"formerly": names} if names else {})


def _wording(question: Question) -> list[object]:
    return [question.type, question.wordings, question.options, question.unit]


def _change(name: str, before: Question, after: Question | None) -> Change:
    alike = [
        version.digest
        for version in SetVersion.objects.filter(name=name).defer("source")
        if (own := version.question_set.questions.get(before.key)) and own.meaning == before.meaning
    ]
    flags = Flag.objects.filter(case__closed_at=None, case__answer__job__set_digest__in=alike).exclude(raised_by=None)
    labels = GoldLabel.objects.filter(current=True, question_set=name, key=before.key, meaning__in=["", before.meaning])
    unpublished = Task.objects.filter(
        item__project__set_digest__in=alike, item__key=before.key, item__published_value=""
    )
    covers = Calibrator.objects.filter(in_use=True).values_list("covers", flat=True)
    return Change(
        before,
        after,
        Verification.objects.filter(answer__job__set_digest__in=alike, answer__job__key=before.key).count(),
        flags.filter(case__answer__job__key=before.key).count(),
        labels.count() + unpublished.filter(item__project__closed_at=None).values("item").distinct().count(),
        any(each.get(before.key, {}).get("version") == before.version for each in covers),
    )
