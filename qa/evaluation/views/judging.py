from collections import Counter
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET, require_POST

from ccqa_core.errors import Refusal
from patients import access, audit
from patients.audit import Actor
from patients.records.redaction import masker
from patients.roles import EVALUATES
from qa.answers.models import LanguageModel
from qa.answers.sets import in_set
from qa.chart.formats import wording
from qa.evaluation import adjudication, safety
from qa.evaluation.calibration import MIN_FREE_ANSWERS, calibrate_free_answers
from qa.evaluation.events.labels import decisions_by_kind
from qa.evaluation.forms import SampleForm
from qa.evaluation.models import Adjudication, Judgement
from qa.evaluation.views.watch import watch_context
from qa.review import claims
from qa.review.views.record_pane import MarkableRecord, wants_pane
from qa.review.views.skipping import claim_unskipped, remember_skipped


def _queue_page(request: HttpRequest, message: str = "") -> HttpResponse:
    """Counts only: a list would show which items belong together."""
    actor = Actor.of(request)
    context = {
        "waiting": adjudication.queue_for(actor).count(),
        "judged": Judgement.objects.filter(claimed_by=actor.user).exclude(verdict="").count(),
        "curates": actor.person.has_role(EVALUATES),
        "hide_model": True,
        "message": message,
    }
    return render(request, "evaluation/judging.html", context)


@require_GET
def queue(request: HttpRequest) -> HttpResponse:
    return _queue_page(request)


@require_POST
def take_next(request: HttpRequest) -> HttpResponse:
    actor = Actor.of(request)
    found = claim_unskipped(request, adjudication.queue_for(actor))
    return redirect("judgement", found.public_id) if found else redirect("judging")


@require_POST
def skip(request: HttpRequest, judgement_id: UUID) -> HttpResponse:
    actor = Actor.of(request)
    claims.release(actor, adjudication.open_judgement(actor, judgement_id))
    remember_skipped(request, judgement_id)
    return take_next(request)


def judgement(request: HttpRequest, judgement_id: UUID) -> HttpResponse:
    """The template is handed masked text alone, so that it has nothing else to leak."""
    actor, message = Actor.of(request), ""
    if wants_pane(request):
        version = adjudication.open_judgement(actor, judgement_id).answer.job.version
        return MarkableRecord.frozen(version, masker(version.patient)).response(request)
    queued = adjudication.queue_for(actor)
    verdict, comment = request.POST.get("verdict", ""), request.POST.get("comment", "")
    if request.method == "POST" and not queued.filter(public_id=judgement_id, claimed_by=actor.user).exists():
        try:
            if adjudication.is_judged_so(actor, judgement_id, verdict, comment):
                return take_next(request)
        except Refusal as refusal:
            return _queue_page(request, str(refusal))
        audit.record(actor, "give_verdict", subject=judgement_id, allowed=False)
        return _queue_page(request, _("Nothing was saved: someone else has taken or finished that item."))
    opened = adjudication.open_judgement(actor, judgement_id)
    if request.method == "POST":
        try:
            adjudication.give_verdict(actor, opened, verdict, comment)
            return take_next(request)
        except Refusal as refusal:
            message = str(refusal)
    job = opened.answer.job
    mask = masker(job.version.patient)
    earlier = getattr(job.follows, "answer", None)
    born = job.version.birth_date
    context = {
        "id": judgement_id,
        **MarkableRecord.frozen(job.version, mask).context(),
        "birth_year": born.year if born else None,
        "question": wording(job) if job.key else mask(job.text),
        "scope": mask(job.scope_name),
        "guidance": job.standard_question.guidance if job.key else "",
        "earlier": mask(f"{earlier.job.text} {earlier.shown}") if earlier else "",
        # An option is the same for every patient, and "Kyllä" is no form of the name Kylli.
        "reply": in_set(opened.shown, job) if job.key and not opened.answer.replies else mask(opened.shown),
        "verdicts": Judgement.Verdict.choices,
        "comment": comment,
        "waiting": queued.count(),
        "hide_model": True,
        "message": message,
    }
    return render(request, "evaluation/judgement.html", context)


def daily_use(request: HttpRequest) -> HttpResponse:
    actor, message = Actor.of(request), ""
    access.require_role(actor, EVALUATES, "view_daily_use")
    model = LanguageModel.objects.filter(in_use=True).first()
    judgements, left_out = (
        safety.counted_judgements(list(safety.daily_judgements(actor, model)), model) if model else ([], Counter())
    )
    last = Adjudication.objects.filter(run=None, model=model).order_by("pk").last()
    free = safety.judged_free_answers(judgements, model) if model else []
    form = SampleForm(request.POST if "size" in request.POST else None)
    try:
        if "calibrate" in request.POST:
            return redirect("calibrator", calibrate_free_answers(actor, free).pk)
        if form.is_valid():
            adjudication.sample_daily_use(actor, form.cleaned_data["size"], form.cleaned_data["days"])
            return redirect("daily-use")
    except Refusal as refusal:
        message = str(refusal)
    context = {
        "model": model,
        "rows": safety.daily_table(judgements) if judgements else [],
        "synthetic": any(each.answer.job.version.patient.synthetic for each in judgements),
        "left_out": dict(left_out + Counter(last.left_out if last else {})),
        "free": len(free),
        "least_free": MIN_FREE_ANSWERS,
        "form": form,
        "decisions": decisions_by_kind(actor),
        **watch_context(actor, model),
        "message": message,
    }
    return render(request, "evaluation/daily_use.html", context)
