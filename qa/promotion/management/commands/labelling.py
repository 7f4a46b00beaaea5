from typing import Any

from django.core.management.base import CommandParser

from ccqa_core.commands import Outcome
from ccqa_core.errors import Refusal
from patients.audit import SYSTEM
from patients.models import User
from qa.answers.commands import ModelCommand
from qa.answers.language_models.registry import model_named
from qa.answers.sets import current_set
from qa.catalog.question_sets import QuestionSet
from qa.catalog.questions import DEFAULT_SET
from qa.chart.formats import confidence, percent
from qa.pipeline import worker
from qa.promotion import curves, unsure
from qa.promotion.forms import DEFAULT_QUEUED, DEFAULT_SHOWN
from qa.promotion.unsure import Pool
from qa.review.models import Project
from qa.review.projects import DOUBLED_PERCENT, ROUND_GAP_DAYS, SAMPLE_GAP_DAYS, ProjectPlan, gap_for
from qa.tuning.report import curve_rows

TRENDS = {"better": "still rising", "worse": "falling", "not_shown": "no rise shown"}


class Command(ModelCommand):
    help = "Where labelling pays most: a learning curve, and the unlabelled patients that the model is least sure of."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=["curve", "unsure", "queue", "project"])
        parser.add_argument("--set", default=DEFAULT_SET, help="a question set")
        parser.add_argument("--model", help="curve: default the model in use")
        parser.add_argument("--keys", default="", help="such as CQ3,CQ5; default: the questions that have labels")
        parser.add_argument("--count", type=int, help=f"patients; default {DEFAULT_SHOWN}, for queue {DEFAULT_QUEUED}")
        parser.add_argument("--wait", action="store_true", help="queue: wait for the answers, with or without a worker")
        parser.add_argument("--name", default="Least sure patients", help="project: its name")
        parser.add_argument("--annotators", default="", help="project: usernames, such as ann,bea")
        parser.add_argument(
            "--design", choices=Project.Design.values, help="project: default panel, or repeat for one annotator"
        )
        parser.add_argument(
            "--doubled-percent", type=int, help=f"project: one pass, with this share twice; default {DOUBLED_PERCENT}"
        )
        parser.add_argument(
            "--gap-days",
            type=int,
            help=f"project: between one annotator's rounds; default {ROUND_GAP_DAYS}, in one pass {SAMPLE_GAP_DAYS}",
        )

    def run(self, **options: Any) -> Outcome:
        action, questions = options["action"], current_set(options["set"])
        if action == "curve":
            return _curve(options["model"], questions)
        if options["model"]:
            raise Refusal("--model is for curve. The others go by the model in use.")
        pool = unsure.open_pool(SYSTEM, questions, options["keys"].replace(",", " ").split())
        default = DEFAULT_QUEUED if action == "queue" else DEFAULT_SHOWN
        count = default if options["count"] is None else options["count"]
        if action == "queue":
            queued = unsure.queue_answers(pool, count)
            if options["wait"]:
                worker.run_until_done(pool.jobs, pause=1.0)
            return Outcome({"queued": queued, **pool.counts()}, f"Asked about {queued} patients. {_counts_text(pool)}")
        return _unsure(pool, count) if action == "unsure" else _project(pool, count, options)


def _curve(name: str | None, questions: QuestionSet) -> Outcome:
    model = model_named(name)
    figures, tuning = curves.draw_curve(SYSTEM, model, questions).figures, curves.own_curve(SYSTEM, model)
    synthetic = " Synthetic records." if figures["synthetic"] else ""
    lines = [f"{figures['model']}: held-out accuracy by the patients that its calibrator is fitted on.{synthetic}"]
    for key, each in curves.by_gain(figures["per_question"]):
        points = ", ".join(f"{point['patients']}: {percent(point['accuracy'], 1)}" for point in each["points"])
        trend = TRENDS[each["last_doubling"]["verdict"]]
        lines.append(f"  {key} {each['title']}: {points}. Last doubling {each['gain'] * 100:+.1f} points, {trend}.")
    lines += [f"Left out, because {reason}: {n}." for reason, n in figures["left_out"].items()]
    lines.append("Only the calibrator is refitted, so this does not show what tuning would gain.")
    if tuning:
        lines.append(
            f"The adapter alone, tuned on {', '.join(str(each['patients']) for each in tuning.curve)} patients:"
        )
        for question, n, shares in curve_rows(tuning):
            lines.append(f"  {question.key} {question.title}: {', '.join(percent(s, 1) for s in shares)} of {n}.")
    return Outcome(figures | {"adapter_curve": tuning.curve if tuning else None}, "\n".join(lines))


def _unsure(pool: Pool, count: int) -> Outcome:
    rows: list[dict[str, Any]] = [
        {
            "id": doubt.patient.identifier,
            "source": doubt.patient.source,
            "confidence": doubt.confidence,
            "answers": doubt.answers,
            "least_sure": doubt.keys,
        }
        for doubt in unsure.least_sure(pool, count)
    ]
    lines = [
        f"{row['id']}\t{'not calibrated' if row['confidence'] is None else confidence(row['confidence'])}"
        f"\t{', '.join(row['least_sure'])}"
        for row in rows
    ]
    data = {"model": pool.model.name, "keys": pool.keys, **pool.counts(), "patients": rows}
    return Outcome(data, "\n".join([*lines, _counts_text(pool)]))


def _counts_text(pool: Pool) -> str:
    counts = pool.counts()
    text = "Of {unlabelled} unlabelled patients, {answered} have answers and {waiting} wait for some.".format(**counts)
    more = f" {counts['unasked']} have none ({counts['failed']} failed): ccqa labelling queue"
    return text + (more if counts["unasked"] else "")


def _project(pool: Pool, count: int, options: dict[str, Any]) -> Outcome:
    names, name = set(options["annotators"].replace(",", " ").split()), options["name"].strip()
    annotators = list(User.objects.filter(username__in=names, is_active=True))
    if unknown := names - {user.username for user in annotators}:
        raise Refusal(f"There is no active user named {min(unknown)}.")
    if not annotators:
        raise Refusal("Name the annotators, such as: --annotators ann,bea")
    if not (0 < len(name) <= 100 and 0 <= (options["gap_days"] or 0) <= 1000):
        raise Refusal("--name takes 1 to 100 characters, and --gap-days 0 to 1000.")
    if not (patients := [doubt.patient.public_id for doubt in unsure.least_sure(pool, count)]):
        raise Refusal(f"There is nobody to pick. {_counts_text(pool)}")
    design, doubled = _design(options, len(annotators))
    plan = ProjectPlan(
        name, patients, annotators, design, gap_for(design, options["gap_days"]), doubled_percent=doubled
    )
    project = unsure.start_project(pool, plan)
    text = f"Project {project.pk} has {len(patients)} patients. They stay out of accuracy figures and calibration."
    return Outcome({"project": project.pk, "patients": len(patients), "keys": pool.keys}, text)


def _design(options: dict[str, Any], annotators: int) -> tuple[str, int]:
    design, doubled = options["design"], options["doubled_percent"]
    if doubled is None:
        return design or (Project.Design.REPEAT if annotators == 1 else Project.Design.PANEL), DOUBLED_PERCENT
    if design not in (None, Project.Design.SINGLE):
        raise Refusal("--doubled-percent is for --design single.")
    return Project.Design.SINGLE, doubled
