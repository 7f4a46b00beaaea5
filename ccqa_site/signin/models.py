import datetime as dt
import uuid

from django.conf import settings
from django.db import models
from django.utils import timezone
from django_otp.plugins.otp_totp.models import TOTPDevice

from ccqa_site.signin import encryption
from patients.models import User

HALFWAY_TIME = dt.timedelta(minutes=10)


class SignIn(models.Model):
    """A browser's session counts only while its row is here, so deleting the row ends it for good."""

    class Method(models.TextChoices):
        # The password was right, or the provider agreed, and the second factor is still owed.
        HALFWAY = "halfway"
        PASSWORD = "password"
        SECOND_FACTOR = "second_factor"
        SINGLE_SIGN_ON = "single_sign_on"
        # Django's `login`, called by a script.
        OTHER = "other"

    # Not a counter, which a restored database would hand out again.
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    method = models.CharField(max_length=20, choices=Method)
    address = models.CharField(max_length=64, blank=True)
    started_at = models.DateTimeField(default=timezone.now)
    active_at = models.DateTimeField(default=timezone.now, db_index=True)
    # Of single sign-on: when the provider last vouched for the user, and when it was last asked to.
    vouched_at = models.DateTimeField(null=True)
    asked_at = models.DateTimeField(null=True)
    refresh_token = models.TextField(blank=True, default="")

    def keep_refresh_token(self, token: str) -> None:
        self.refresh_token = token and encryption.encrypt(token.encode(), f"refresh token of {self.user_id}")

    def read_refresh_token(self) -> str:
        return encryption.decrypt(self.refresh_token, f"refresh token of {self.user_id}").decode()

    @property
    def vouched_until(self) -> dt.datetime | None:
        return self.vouched_at and self.vouched_at + dt.timedelta(minutes=settings.CCQA_OIDC_SESSION_MINUTES)

    @property
    def latest_end(self) -> dt.datetime:
        halfway = self.method == self.Method.HALFWAY
        end = self.started_at + (HALFWAY_TIME if halfway else dt.timedelta(seconds=settings.SESSION_COOKIE_AGE))
        return min(end, self.vouched_until or end)

    @property
    def ends_at(self) -> dt.datetime:
        return min(self.latest_end, self.active_at + dt.timedelta(seconds=settings.CCQA_IDLE_SECONDS))


class Attempt(models.Model):
    """A password that was wrong, or is being checked."""

    # A short keyed digest. What was typed as a name is often a password.
    account = models.CharField(max_length=8, db_index=True)
    address = models.CharField(max_length=64, db_index=True)
    # Empty unless the account has been signed in to from that browser.
    browser = models.CharField(max_length=64, blank=True)
    # Turned away unchecked. It counts towards no limit, or a lock could be held for ever at no cost.
    throttled = models.BooleanField(default=False)
    at = models.DateTimeField(default=timezone.now, db_index=True)


class KnownPlace(models.Model):
    """An address, or a browser's digest, from which the user has signed in."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    place = models.CharField(max_length=64)
    at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "place"], name="one_row_a_known_place")]


class AuthenticatorApp(TOTPDevice):
    """django-otp's device, with its key encrypted."""

    class Meta:
        proxy = True

    @property
    def bin_key(self) -> bytes:
        return encryption.decrypt(self.key, f"app of {self.user_id}")

    def set_key(self, key: bytes) -> None:
        self.key = encryption.encrypt(key, f"app of {self.user_id}")

    @property
    def is_readable(self) -> bool:
        try:
            return bool(self.bin_key)
        except encryption.Unreadable:
            return False


class RecoveryCode(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    digest = models.CharField(max_length=64)


class Identity(models.Model):
    """Who a user is at the identity provider. Names and e-mail addresses change hands; a subject never does."""

    user = models.OneToOneField(User, models.CASCADE, related_name="+")
    issuer = models.CharField(max_length=500)
    subject = models.CharField(max_length=255)
    # When the provider last vouched for the user. Empty from a refusal until the next sign-in.
    vouched_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["issuer", "subject"], name="one_user_a_subject")]

    @property
    def is_vouched_for(self) -> bool:
        lasts = dt.timedelta(days=settings.CCQA_OIDC_TOKEN_DAYS)
        return self.vouched_at is not None and timezone.now() < self.vouched_at + lasts
