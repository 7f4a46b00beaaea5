import datetime as dt
import uuid

from django.conf import settings
from django.db import models
from django.utils import timezone

from patients.models import User

HALFWAY_TIME = dt.timedelta(minutes=10)


class SignIn(models.Model):
    """A browser's session counts only while its row is here, so deleting the row ends it for good."""

    class Method(models.TextChoices):
        # The password was right, and the second factor is still owed.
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

    @property
    def latest_end(self) -> dt.datetime:
        halfway = self.method == self.Method.HALFWAY
        return self.started_at + (HALFWAY_TIME if halfway else dt.timedelta(seconds=settings.SESSION_COOKIE_AGE))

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


class RecoveryCode(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    digest = models.CharField(max_length=64)


class Identity(models.Model):
    """Who a user is at the identity provider. Names and e-mail addresses change hands; a subject never does."""

    user = models.OneToOneField(User, models.CASCADE, related_name="+")
    issuer = models.CharField(max_length=500)
    subject = models.CharField(max_length=255)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["issuer", "subject"], name="one_user_a_subject")]
