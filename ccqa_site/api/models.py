import hashlib
import uuid

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy, pgettext_lazy

from ccqa_site.api.scopes import reach_records
from ccqa_site.signin import identities
from patients.importers.limits import MAX_IDENTIFIER, MAX_SOURCE
from patients.models import Patient, User

MAX_NAME = 100


def digest_of(secret: str) -> str:
    """Secrets here are long and random, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def rights_of(user: User) -> list[str]:
    return [*user.roles, *(f"unit {pk}" for pk in user.units.values_list("pk", flat=True))]


class ServiceAccount(models.Model):
    """Marks a user as another system. It has no password, and acts by tokens alone."""

    user = models.OneToOneField(User, models.CASCADE, related_name="service_account")


class Token(models.Model):
    class State(models.TextChoices):
        ACTIVE = "active", pgettext_lazy("token", "Active")
        UNAPPROVED = "unapproved", pgettext_lazy("token", "Awaits approval")
        EXPIRED = "expired", pgettext_lazy("token", "Expired")
        REVOKED = "revoked", pgettext_lazy("token", "Revoked")
        PASSWORD_CHANGED = "password_changed", pgettext_lazy("token", "Ended by a new password")
        AWAITS_SIGN_IN = "awaits_sign_in", gettext_lazy("Awaits a sign-in")

    # Names the token in pages and in the audit log. It is also the start of the secret.
    public_id = models.CharField(max_length=12, unique=True)
    digest = models.CharField(max_length=64, unique=True)
    name = models.CharField(max_length=MAX_NAME)
    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    scopes = models.JSONField()
    # Whoever got into an account by resetting its password keeps nothing once the owner has it back.
    password_digest = models.CharField(max_length=64)
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()
    revoked_at = models.DateTimeField(null=True)
    last_used_at = models.DateTimeField(null=True)
    # A service account's roles and units when its token was approved. With any more, it needs approving again.
    approved_rights = models.JSONField(null=True)
    approved_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")

    @property
    def state(self) -> State:
        if self.revoked_at or not self.user.is_active:
            return self.State.REVOKED
        if self.expires_at <= timezone.now():
            return self.State.EXPIRED
        if self.password_digest != digest_of(self.user.password):
            return self.State.PASSWORD_CHANGED
        if not hasattr(self.user, "service_account"):
            return self.State.ACTIVE if identities.is_still_admitted(self.user) else self.State.AWAITS_SIGN_IN
        approved = self.approved_rights is not None and {*rights_of(self.user)} <= {*self.approved_rights}
        if reach_records(self.scopes) and not approved:
            return self.State.UNAPPROVED
        return self.State.ACTIVE

    @property
    def has_ended(self) -> bool:
        return self.state not in (self.State.ACTIVE, self.State.UNAPPROVED, self.State.AWAITS_SIGN_IN)


class Allowance(models.Model):
    """How much of a user's rate limit is spent."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    for_polls = models.BooleanField()
    # The Unix time at which it is whole again. Each request moves that later.
    whole_at = models.FloatField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "for_polls"], name="one_allowance_a_kind")]


class Receipt(models.Model):
    """What a request with an idempotency key made, so that the same request again makes nothing."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    # Keyed hashes, as either could tell of a patient.
    key = models.CharField(max_length=64)
    request = models.CharField(max_length=64)
    patient = models.ForeignKey(Patient, models.CASCADE, null=True, related_name="+")
    # The primary keys of what was made.
    made = models.JSONField(default=list)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "key"], name="one_receipt_a_key")]


class Launch(models.Model):
    """A link to a chart. The identifier is looked up only when it is followed, with the rights of who follows it."""

    digest = models.CharField(max_length=64, unique=True)
    # Joins the audit rows of its making and its use.
    public_id = models.UUIDField(default=uuid.uuid4, editable=False)
    identifier = models.CharField(max_length=MAX_IDENTIFIER)
    source = models.CharField(max_length=MAX_SOURCE, blank=True)
    # If given, no one else can follow it.
    username = models.CharField(max_length=150, blank=True)
    by_form = models.BooleanField(default=False)
    expires_at = models.DateTimeField(db_index=True)
