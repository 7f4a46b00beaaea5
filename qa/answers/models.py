import json
import uuid
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.translation import get_language

from ccqa_core.message_fields import MessageField, MessagesJSONField
from ccqa_core.tasks import Task
from patients.models import Patient, RecordVersion, User
from qa.answers.scope import Scope
from qa.catalog import questions, recipes
from qa.catalog.definitions import build_set
from qa.catalog.fields import Field
from qa.catalog.question_sets import QuestionSet
from qa.catalog.sites import Primary
from qa.inference.context import UNCHECKED
from qa.stats.certificate import MAX_MISSED, Certificate
from qa.stats.threshold import Reason


class LanguageModel(models.Model):
    name = models.CharField(max_length=100, unique=True)
    # Relative to CCQA_MODELS where it lies there, so that the folder can move.
    file = models.CharField(max_length=1000)
    sha256 = models.CharField(max_length=64)
    size = models.BigIntegerField()
    modified_ns = models.BigIntegerField()
    parameters = models.BigIntegerField()
    context = models.PositiveIntegerField()
    quant = models.CharField(max_length=20, blank=True)
    recipe = models.CharField(max_length=100)
    # Until it has passed the built-in check or one of the site's evaluations.
    trial = models.BooleanField(default=False)
    in_use = models.BooleanField(default=False)
    # What the file's self-test, check and profile found, and the evaluation that it passed.
    facts = MessagesJSONField(default=dict)
    # A tuned model's file is an adapter for this one.
    base = models.ForeignKey("self", models.PROTECT, null=True, related_name="tuned")
    # By question key, the {"signature"} of the prompts that the adapter learnt. It acts on no others.
    tuned_for = models.JSONField(default=dict)
    learnt_from = models.ManyToManyField(Patient, related_name="taught_models")
    # How many of those have been erased since. The adapter may still hold something of them.
    erased_patients = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["in_use"], condition=models.Q(in_use=True), name="one_model_in_use")
        ]

    @property
    def path(self) -> Path:
        return settings.CCQA_MODELS / self.file

    @property
    def judges_passages(self) -> bool:
        """Until its check has shown otherwise, every passage needs its word."""
        return self.reading_model.facts.get("check", {}).get("judges_passages", True)

    @property
    def reading_model(self) -> "LanguageModel":
        """The one that reads records. A tuned model shares what its base has read."""
        return self.base or self


class SetVersion(models.Model):
    """One version of a question set. It never changes, so a process may keep it once it is built."""

    name = models.CharField(max_length=50)
    number = models.PositiveIntegerField()
    digest = models.CharField(max_length=20, unique=True)
    # JSON as text: PostgreSQL's own JSON type would lose the order of the questions.
    source = models.TextField()
    built_in = models.BooleanField(default=False)
    created_by = models.ForeignKey(User, models.PROTECT, null=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["name", "number"], name="one_set_version_a_number")]

    @property
    def definition(self) -> dict[str, Any]:
        return json.loads(self.source)

    @property
    def question_set(self) -> QuestionSet:
        return stored_set(self.digest)


@cache
def stored_set(digest: str) -> QuestionSet:
    version = SetVersion.objects.get(digest=digest)
    return build_set(version.name, version.definition, version.number)


class Calibrator(models.Model):
    """A fitted calibrator, with what it was fitted on and each question's certificate."""

    class Kind(models.TextChoices):
        OPTIONS = "options"
        FREE = "free"

    kind = models.CharField(max_length=10, choices=Kind)
    model_sha256 = models.CharField(max_length=64, db_index=True)
    recipe = models.CharField(max_length=100)
    # By question key ("" for free questions): {"signature", "version", "languages"}, and as [least, most] the
    # "characters" of records read at once, and the "characters_in_parts" and "parts" of the others.
    # A question with all-clears has as "all_clears" its patterns for a finding and for an all-clear.
    covers = models.JSONField()
    parameters = models.JSONField()
    # The same fit with the model's scores taken out, as a baseline.
    parameters_without_model = models.JSONField(null=True)
    patients = models.ManyToManyField(Patient, related_name="calibrators")
    synthetic = models.BooleanField()
    # Cross-fitted: a question's key, and then an `Outcome` with the patient's number in the fit.
    outcomes = models.JSONField()
    max_error = models.FloatField()
    error_confidence = models.FloatField()
    # The share of findings that may be accepted as all-clears.
    max_missed = models.FloatField(default=MAX_MISSED)
    # By question key: its `Certificate`, and why its acceptance has been stopped since.
    certificates = models.JSONField(default=dict)
    stops = MessagesJSONField(default=dict)
    # It once had one threshold for all questions, and an upgrade has certified each by itself.
    recertified = models.BooleanField(default=False)
    in_use = models.BooleanField(default=True)
    created_at = models.DateTimeField(default=timezone.now)

    # Hundreds of kilobytes, which only fitting and predicting need.
    BULKY = ("parameters", "parameters_without_model", "outcomes")

    def certificate(self, key: str) -> Certificate:
        """As it stands today. The key of free questions is ""."""
        stored = self.certificates.get(key)
        found = Certificate(**stored | {"reason": Reason(stored["reason"])}) if stored else Certificate()
        if why := self.stops.get(key):
            return replace(found, threshold=None, all_clear_threshold=None, reason=Reason.STOPPED, stopped=why)
        return found

    @property
    def certified_keys(self) -> list[str]:
        return [key for key in self.covers if self.certificate(key).threshold is not None]


class Job(Task):
    """One question about one version of a record, or the search for its tumours or its events."""

    class Purpose(models.TextChoices):
        CHART = "chart"
        EVALUATION = "evaluation"
        TUMOURS = "tumours"
        COURSE = "course"

    class Priority(models.IntegerChoices):
        BATCH = 0
        SUMMARY = 5
        WAITING_PERSON = 10

    KEPT_CRASHING = "The worker stopped twice while answering this. The model may need more memory than there is."
    UNSTARTED = {"tokens_read": 0, "tokens_total": 0, "paused": False, "failure": ""}
    BLAMELESS = models.Q(paused=True)

    public_id = models.UUIDField(default=uuid.uuid4, unique=True, editable=False)
    version = models.ForeignKey(RecordVersion, models.CASCADE, related_name="jobs")
    asked_by = models.ForeignKey(User, models.PROTECT, null=True)
    purpose = models.CharField(max_length=12, choices=Purpose, default=Purpose.CHART)
    # These three are empty for a free question.
    question_set = models.CharField(max_length=100, blank=True)
    set_digest = models.CharField(max_length=20, blank=True)
    key = models.CharField(max_length=20, blank=True)
    text = models.TextField()
    # Of a free question that has a type of answer: its `Field`, and of a criterion also how it is computed.
    expects = models.JSONField(default=dict)
    language = models.CharField(max_length=8, default="en")
    follows = models.ForeignKey("self", models.SET_NULL, null=True, related_name="follow_ups")
    # The asker's question just before. It becomes `follows` if the model finds that this one leans on it.
    may_follow = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")
    # The asker says that it is no request for advice.
    insisted = models.BooleanField(default=False)
    scope = models.JSONField(default=dict)
    # Where the scope names a tumour: all the patient's tumours as they were listed then.
    tumours = models.JSONField(default=list)
    # Whether it stands among the patient's questions, rather than only in a summary or a table.
    listed = models.BooleanField(default=True)
    # A table is to be signed, so its doubtful answers go to review, whoever first asked for them.
    in_table = models.BooleanField(default=False)
    # A table or a clinic's list waits for it, so it goes on when a summary is cancelled.
    in_batch = models.BooleanField(default=False)
    model = models.ForeignKey(LanguageModel, models.PROTECT)
    recipe = models.CharField(max_length=100)
    variant = models.JSONField(default=dict)
    example_version = models.ForeignKey(RecordVersion, models.SET_NULL, null=True, related_name="+")
    example_answer = models.CharField(max_length=500, blank=True)

    priority = models.SmallIntegerField(choices=Priority, default=Priority.WAITING_PERSON)
    worker = models.CharField(max_length=300, blank=True)
    tokens_read = models.PositiveIntegerField(default=0)
    tokens_total = models.PositiveIntegerField(default=0)
    # Its worker is answering a shorter one, and then goes on with it.
    paused = models.BooleanField(default=False)

    class Meta:
        indexes = [models.Index(fields=["status", "-priority", "id"])]

    @property
    def standard_question(self) -> questions.Question:
        return stored_set(self.set_digest).question(self.key)

    def label(self, value: str) -> str:
        """An answer to this question as its asker would read it."""
        if self.key:
            return stored_set(self.set_digest).label(self.key, value, self.language)
        return questions.common_label(value, self.language) if self.expects else value

    @property
    def field(self) -> Field:
        return Field.from_dict(self.expects)

    @property
    def asked_of(self) -> Scope:
        return Scope.from_dict(self.scope)

    @property
    def primaries(self) -> tuple[Primary, ...]:
        return tuple(Primary(**each) for each in self.tumours)

    @property
    def scope_name(self) -> str:
        scope, language = self.asked_of, "fi" if get_language() == "fi" else "en"
        tumour = [each.name(language) for each in self.primaries if each.number == scope.tumour]
        return ", ".join(filter(None, [*tumour, str(scope)]))

    @property
    def recipe_variant(self) -> recipes.Variant:
        return recipes.Variant.from_dict(self.variant)


class Answer(models.Model):
    """What the model answered, and everything that made it so."""

    class Outcome(models.TextChoices):
        STATED = "stated"
        NO = "no"
        NOT_DOCUMENTED = "not_documented"
        DECLINED = "declined"

    job = models.OneToOneField(Job, models.CASCADE, related_name="answer")
    outcome = models.CharField(max_length=16, choices=Outcome)
    # For a standard question, the option as the set spells it; `shown` is in the asker's language.
    value = models.TextField()
    shown = models.TextField()
    language = models.CharField(max_length=8)
    confidence = models.FloatField(null=True)
    probabilities = models.JSONField(default=dict)
    # [{"document", "start", "end", "text", "date"}], as offsets into that document's text. A scan's has "ocr".
    quotes = models.JSONField(default=list)
    # Of a list or a summary: [{"text", "quote"}], each with the index of its quote.
    # Of a search for tumours: [{"site", "side", "diagnosed", "sure", "quotes"}]. Of one for events, their fields.
    items = models.JSONField(default=list)
    # Passages that give another answer, in the form of quotes.
    conflicts = models.JSONField(default=list)
    # Where pathology reports differ, the first statement of each value: quotes with a "value".
    reported = models.JSONField(default=list)
    # How many things the model said that are not shown, as no passage supports them.
    withheld = models.PositiveSmallIntegerField(default=0)
    # Each wording's own answer, before calibration.
    wording_answers = models.JSONField(default=list)
    # An Observation or a free answer's features, for calibration. Of a search for tumours, its verdicts.
    scores = models.JSONField(default=dict)
    replies = models.JSONField(default=list)

    calibrator = models.ForeignKey(Calibrator, models.PROTECT, null=True)
    # Why no calibrator applied, or else how answers like this one have done.
    calibration_note = MessageField(blank=True)
    # [{"code", "message"}]. With none, the answer is accepted without review, which is not to be verified.
    review_reasons = MessagesJSONField(default=list)

    model_sha256 = models.CharField(max_length=64)
    recipe_signature = models.CharField(max_length=20)
    # How its evidence was found. Empty for answers from before passages were checked.
    method = models.CharField(max_length=20, blank=True)
    question_version = models.CharField(max_length=20, blank=True)
    record_language = models.CharField(max_length=8)
    record_characters = models.PositiveIntegerField()
    record_tokens = models.PositiveIntegerField(default=0)
    # How many parts the record was read in, where it was longer than the model's context.
    parts = models.PositiveIntegerField(default=0)
    # Documents in the record that gave no text.
    unread = models.PositiveIntegerField(default=0)
    # For a question about a period, the undated entries that were read with it.
    undated = models.PositiveIntegerField(default=0)
    # The earlier answer whose scores and quotes this one repeats.
    repeats = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")
    # read_seconds, answer_seconds, reused_tokens, peak_memory_mb. A batch's time is shared among its jobs.
    timings = models.JSONField(default=dict)

    @property
    def calibrated(self) -> bool:
        return self.calibrator_id is not None

    @property
    def passages_checked(self) -> bool:
        return bool(self.method) and not self.method.endswith(UNCHECKED)

    @property
    def passages(self) -> list[dict[str, Any]]:
        """All that its card can open, in the order of their numbers."""
        return [*self.quotes, *self.conflicts]

    @property
    def needs_review(self) -> bool:
        return bool(self.review_reasons or self.conflicts)

    def repeated_for(self, job: Job) -> "Answer":
        """An unsaved copy, which names the first answer that it repeats."""
        fields = {field.attname: getattr(self, field.attname) for field in self._meta.concrete_fields}
        return Answer(**fields | {"id": None, "job_id": job.pk, "repeats_id": self.repeats_id or self.pk})


class Worker(models.Model):
    name = models.CharField(max_length=300, unique=True)
    seen_at = models.DateTimeField()
    # The broker's queue that this worker alone listens to.
    queue = models.CharField(max_length=300, blank=True)
    # What it has loaded, and where.
    engine = models.JSONField(default=dict)


class WorkerCrash(models.Model):
    class Cause(models.TextChoices):
        DIED = "died"
        HUNG = "hung"

    host = models.CharField(max_length=300)
    cause = models.CharField(max_length=10, choices=Cause)
    at = models.DateTimeField()


class ReadState(models.Model):
    """That a patient's record is to be read ahead, or which worker has read it. The state itself is with the worker."""

    patient = models.OneToOneField(Patient, models.CASCADE, related_name="read_state")
    wanted_at = models.DateTimeField(null=True, db_index=True)
    worker = models.CharField(max_length=300, blank=True)
    read_seconds = models.FloatField(default=0)
    # Without it, the states on every host's disk cannot be read. It is in no backup.
    key = models.CharField(max_length=64, blank=True, default="")
    # Till then, what is read of the record goes to the disk.
    keep_until = models.DateTimeField(null=True)
    # A clinic's list has the patient, and no question left that would have the record read.
    for_clinic = models.BooleanField(default=False, db_index=True)
