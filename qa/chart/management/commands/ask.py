import datetime as dt
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from typing import Any
from uuid import UUID

from django.core.management.base import CommandParser

from ccqa_core import tasks
from ccqa_core.commands import Outcome
from ccqa_core.errors import Refusal
from patients import access
from patients.audit import SYSTEM
from patients.commands import add_patient_arguments
from patients.importers.rows import Kind
from qa.answers.commands import ModelCommand
from qa.answers.models import Job
from qa.answers.scope import Scope
from qa.answers.sets import current_set
from qa.catalog.language import PROMPT_LANGUAGES
from qa.catalog.sides import SIDES
from qa.chart.answer_json import answer_json
from qa.chart.searching import search_now
from qa.facts.fact import Fact
from qa.facts.resolver import resolve
from qa.facts.set_choice import OfferedSets, set_with
from qa.facts.set_jobs import cells_of
from qa.facts.tumours import TumourList, tumours_of
from qa.pipeline import submission, worker


class Command(ModelCommand):
    help = "Ask about one patient: a question in your own words, or standard questions by key."

    def add_arguments(self, parser: CommandParser) -> None:
        add_patient_arguments(parser)
        parser.add_argument("question", nargs="?")
        parser.add_argument("--key", action="append", default=[], help="such as CQ3; may be given several times")
        parser.add_argument("--set", help="the question set of the keys; default: the one that has them")
        parser.add_argument("--all", action="store_true", help="every question of --set, or of the tumours' own sets")
        parser.add_argument("--model", help="default: the model in use")
        parser.add_argument("--follow-up", action="store_true", help="follow up the last answer given by command")
        parser.add_argument("--insist", action="store_true", help="it is no request for advice: do not decline it")
        parser.add_argument("--language", choices=PROMPT_LANGUAGES, default="en", help="for standard questions")
        scope = parser.add_argument_group("to ask about a part of the record")
        scope.add_argument("--since", type=dt.date.fromisoformat, metavar="YYYY-MM-DD")
        scope.add_argument("--until", type=dt.date.fromisoformat, metavar="YYYY-MM-DD")
        scope.add_argument("--side", choices=SIDES, default="")
        scope.add_argument("--tumour", type=int, default=0, metavar="ID", help="as ccqa tumours lists it")
        scope.add_argument("--kind", action="append", default=[], choices=[kind.value for kind in Kind])
        scope.add_argument("--entry-source", action="append", default=[], help="as named in the record's headings")

    def run(self, **options: Any) -> Outcome:
        if (options["question"] is not None) + bool(options["key"]) + options["all"] != 1:
            raise Refusal('Give either a question in quotes, or --key, or --all, as in: ccqa ask ID "Which side?"')
        asked = self._enqueue(options)
        own = Job.objects.filter(pk__in=[job.pk for job in (*asked, *submission.inputs_of(asked))])
        try:
            worker.run_until_done(own)
        finally:
            tasks.cancel(own)
        if unanswered := own.exclude(status=Job.Status.DONE).first():
            raise Refusal(unanswered.failure or "The question was cancelled.")
        answers = resolve([own.get(pk=job.pk).answer for job in asked]).values()
        return Outcome([answer_json(answer) for answer in answers], "\n\n".join(map(_as_text, answers)))

    def _enqueue(self, options: dict[str, Any]) -> list[Job]:
        patient_id = access.identify(SYSTEM, options["id"], options["source"])
        kinds, sources = tuple(options["kind"]), tuple(options["entry_source"])
        scope = Scope(options["since"], options["until"], options["side"], kinds, sources, options["tumour"])
        common = {"language": options["language"], "model_name": options["model"], "scope": scope.checked()}
        if options["key"]:
            set_name = options["set"] or set_with(options["key"])
            return submission.ask_standard(SYSTEM, patient_id, options["key"], set_name=set_name, **common)
        if options["all"]:
            return _ask_all(patient_id, options["set"], **common)
        follows = None
        if options["follow_up"]:
            earlier = Job.objects.filter(version__patient__public_id=patient_id, purpose=Job.Purpose.CHART)
            if not (last := earlier.filter(asked_by=None, listed=True, status=Job.Status.DONE).order_by("pk").last()):
                raise Refusal("There is no earlier answer about this patient to follow up.")
            follows = last.public_id
        return [
            submission.ask_free(
                SYSTEM, patient_id, options["question"], follows=follows, insist=options["insist"], **common
            )
        ]


def _ask_all(patient_id: UUID, set_name: str | None, scope: Scope, **common: Any) -> list[Job]:
    """As the summary asks: of each tumour apart, unless one is named."""
    patient, offered = access.open_patient(SYSTEM, patient_id, "find_tumours"), OfferedSets()
    named = [current_set(set_name)] if set_name else []
    search_now(patient)
    tumours = tumours_of(patient)
    own = [offered.for_site(row.site)] if (row := tumours.numbered(scope.tumour)) else []
    asked = []
    for questions in named or own or offered.for_patient(patient, tumours):
        for subject, cells in groupby(cells_of(questions, TumourList() if scope.tumour else tumours), itemgetter(0)):
            within = replace(scope, tumour=scope.tumour or subject.tumour)
            keys = [key for _, key in cells]
            asked += submission.ask_standard(SYSTEM, patient_id, keys, set_name=questions.name, scope=within, **common)
    if not asked:
        raise Refusal("That set has no questions yet.")
    return asked


def _quoted(quote: dict[str, Any]) -> str:
    return f"“{' '.join(quote['text'].split())}” {quote['date'] or 'undated'}" + " (OCR)" * quote.get("ocr", False)


def _as_text(fact: Fact) -> str:
    answer = fact.answer
    lines = [f"{answer.job.key} {answer.job.text}".strip(), *(f"  Disputed: {flag.reason}" for flag in fact.disputes)]
    if answer.job.scope:
        lines.append(
            f"  Only: {answer.job.scope_name}." + f" Undated entries read: {answer.undated}." * bool(answer.undated)
        )
    if code := answer.job.key and answer.job.standard_question.codes.get(fact.value):
        lines.append(f"  Code {code}.")
    if verification := fact.verification:
        lines.append(f"  {answer.job.label(verification.value)}, verified by {verification.reviewer.username}.")
        return "\n".join([*lines, f"  The model answered {answer.shown}."])
    if fact.excluded_by:
        return "\n".join([*lines, f"  {answer.job.label(fact.value)}, by the answer to {fact.excluded_by}."])
    if fact.derived:
        inputs = "; ".join(f"{each.job.key} {each.job.label(each.value)}" for each in fact.inputs)
        doubt = " Needs review." * fact.needs_review
        return "\n".join([*lines, f"  {answer.job.label(fact.value)}, computed from {inputs}.{doubt}"])
    for item in answer.items:
        lines += [f"  - {item['text']}", f"      {_quoted(answer.quotes[item['quote']])}"]
    if not answer.items:
        lines += [f"  {answer.shown}", *(f"  {_quoted(quote)}" for quote in answer.quotes)]
    lines += [f"  But: {_quoted(quote)}" for quote in answer.conflicts]
    if answer.confidence is not None:
        label = "Confidence" if answer.calibrated else "Not calibrated; the model's raw score is"
        lines.append(f"  {label} {answer.confidence * 100:.0f} %. {answer.calibration_note}")
    if answer.parts:
        lines.append(f"  The record is longer than the model's context, and was read in {answer.parts} parts.")
    if len(set(answer.wording_answers)) > 1:
        lines.append(f"  The two wordings disagree: {' and '.join(answer.wording_answers)}.")
    if fact.reasons:
        lines.append(f"  Needs review. {' '.join(reason['message'] for reason in fact.reasons)}")
    return "\n".join(lines)
