"""The ways in which single sign-on fails."""

from django.utils.translation import gettext_lazy as _


class Failure(Exception):
    """Its text is for the site's staff, and holds nothing of a token."""

    status = 502
    reason = "invalid reply"
    advice = _("The identity provider's reply could not be accepted. Tell your administrator.")


class Unreachable(Failure):
    status = 503
    reason = "provider unreachable"
    advice = _("The identity provider cannot be reached. Try again in a moment.")


class Denied(Failure):
    status = 403
    reason = "provider refused"
    advice = _("The identity provider did not let you in. If it should have, ask your administrator.")


class Stale(Failure):
    status = 400
    reason = "unknown state"
    advice = _("This sign-in has expired, or was begun in another browser. Start again.")


class NotAskedAgain(Failure):
    status = 403
    reason = "not asked again"
    advice = _("The identity provider did not check who you are this time. Sign out of it, and try again.")


class GroupsUnknown(Failure):
    status = 403
    reason = "groups unknown"
    advice = _("The identity provider named no group of yours that CCQA can use. Tell your administrator.")


class TooManyGroups(GroupsUnknown):
    reason = "too many groups"
    advice = _("You are in more groups than the identity provider will list. Tell your administrator.")
