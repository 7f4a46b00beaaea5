"""What a restore does with the lists that it finds, and what it says where one is missing."""

import datetime as dt
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.http import Http404
from django.utils import timezone

from ccqa_core.errors import Refusal
from ccqa_site.api.models import Token
from ccqa_site.operations.backup.archive import Manifest
from ccqa_site.operations.models import Removal
from ccqa_site.operations.removals import lists, recording
from ccqa_site.operations.removals.recording import Kind
from ccqa_site.operations.removals.repeating import Repeater
from patients.access import emergencies
from patients.audit import Actor, Basis
from patients.models import EmergencyAccess, Patient, User
from patients.roles import Role

_TO_REPEAT = (
    "Before anyone signs in, repeat what was taken away after {since}: erase patients, disable users, take away "
    "roles, care units and tasks, withdraw documents, and reset passwords and second factors that were changed."
)

_BEFORE_LISTS = "This backup is from a release that kept no list of removals."
_LATER_LIST = "A list that is given with --removals covers only the time since the site's upgrade."
_BOOKKEEPING = (Kind.LIST, Kind.LIST_MOVED, Kind.BACKUP, Kind.RESTORE)

Found = dict[Path, lists.Contents]


@dataclass
class Repeated:
    # Whether every list of the site was found whole, and all of it was repeated.
    complete: bool
    counts: dict[str, int]
    tokens_ended: int = 0
    notes: list[str] = field(default_factory=list)


def find(given: Iterable[Path], manifest: Manifest) -> Found:
    """Those that a person names, this home's, and that of the home where the backup was taken."""
    places = lists.places_for(settings.CCQA_HOME)
    if written_to := manifest.get("removals"):
        places += [Path(written_to), *lists.places_for(Path(manifest["home"]))]
    return {file: lists.read(file) for file in (lists.named(path).resolve() for path in given)} | _readable(places)


def _readable(files: Iterable[Path]) -> Found:
    found = {}
    for file in files:
        try:
            if file.is_file():
                found[file.resolve()] = lists.read(file)
        except OSError:
            continue  # it then counts as missing
    return found


def repeat(actor: Actor, found: Found, taken_at: str) -> Repeated:
    """Within the restore's transaction. The backup holds the removals before it, so the rest are those after."""
    listed = {each.public_id: each for contents in found.values() for each in contents.entries}
    stored = set(Removal.objects.values_list("public_id", flat=True))
    later = sorted((each for key, each in listed.items() if key not in stored), key=lambda each: each.at)
    if any(each.kind not in Kind.values for each in later):
        raise Refusal("The list of removals is from a newer release of CCQA. Install that one, or a later.")
    repeater, notes = Repeater(actor, later, dt.datetime.fromisoformat(taken_at)), []
    with recording.repeating():
        for entry in later:
            try:
                with transaction.atomic():
                    repeater.repeat(entry)
            except (Refusal, Http404) as refusal:
                notes.append(_not_repeated(entry, refusal))
    Removal.objects.bulk_create((Removal(**each.model_dump()) for each in later), 500)
    begun = recording.open_lists()
    gaps = _gaps(found, begun.values(), covers_backup=stored <= listed.keys()) if stored else [_BEFORE_LISTS]
    notes += _unread(found, stored, listed.keys() | stored)
    result = Repeated(not (gaps or notes), dict(repeater.counts))
    if gaps:
        live = list(Token.objects.filter(revoked_at=None).values_list("public_id", flat=True))
        result.tokens_ended = sum(map(repeater.revoke_token, live))
        recording.note_each(Kind.TOKEN, ({"token": each} for each in live))
        result.notes += [
            *gaps,
            f"So all API tokens were ended ({result.tokens_ended:,}): make new ones.",
            _TO_REPEAT.format(since=f"{taken_at[:19]} UTC"),
            "Or find the list, and restore again into an empty site with --removals FILE." if stored else _LATER_LIST,
        ]
    for each in EmergencyAccess.objects.filter(ends_at__gt=timezone.now()):
        emergencies.end(actor, each, Basis.COMMAND)
    # Each host of the restored site announces its list anew, so that a lost one is not asked for again.
    recording.note(Kind.RESTORE, closed=list(begun))
    result.notes += [*_done(found, repeater, stored), *_stranded(repeater), *notes]
    return result


def _gaps(found: Found, begun: Iterable[dict[str, str]], covers_backup: bool) -> list[str]:
    if not covers_backup:
        return ["No list was found of all that has been taken away since this backup."]
    present = {str(each.heading.id) for each in found.values() if each.heading}
    missing = sorted({facts["host"] for facts in begun if facts["list"] not in present})
    return [
        *(f"The list of removals that the host {host} kept was not found." for host in missing),
        *(f"The list of removals in {file} is damaged." for file, each in found.items() if each.damaged_lines),
    ]


def _unread(found: Found, stored: set[UUID], known: set[UUID]) -> list[str]:
    """Only a person can tell a home to which the site has moved from one in which someone rehearsed."""
    return [
        f"The list of removals in {file} is of this site too, and has more. It was not repeated. "
        "Unless it is a rehearsal's, restore again into an empty site and name it with --removals."
        for file, each in _readable(lists.related_to(found)).items()
        if any(entry.public_id in stored for entry in each.entries)
        and any(entry.public_id not in known and entry.kind not in _BOOKKEEPING for entry in each.entries)
    ]


def _stranded(repeater: Repeater) -> list[str]:
    """Whom the repeating has left with nothing, since what took its place came after the backup."""
    notes = []
    if repeater.took_an_administrator and not User.objects.filter(groups__name=Role.ADMINISTRATOR, is_active=True):
        notes.append("No administrator is left. Add one: ccqa users add NAME --role administrator")
    if count := Patient.objects.filter(pk__in=repeater.moved, merged_into=None, units=None).count():
        notes.append(
            f"Patients who are now in no care unit, so that no clinician finds them: {count:,}. "
            "The access log names them, under the restore's removals from care units. Put each in their unit again."
        )
    if names := ", ".join(sorted(repeater.rebound)):
        notes.append(f"Those who now use single sign-on need `ccqa signin bind` instead, before they sign in: {names}.")
    return notes


def _done(found: Found, repeater: Repeater, stored: set[UUID]) -> list[str]:
    notes = [
        f"The list of removals in {file} was read. Its last entry is of {each.last_at:%Y-%m-%dT%H:%M:%S} UTC. "
        "If the site went on in another home after that, restore again and name that one with --removals."
        for file, each in found.items()
        if any(entry.public_id in stored for entry in each.entries)
    ]
    if repeater.counts:
        counts = ", ".join(f"{Kind(kind).label} ({count:,})" for kind, count in repeater.counts.items())
        notes.append(f"Repeated from after the backup: {counts}. What was given back since must be given again.")
    waiting = User.objects.filter(username__in=repeater.locked_out, is_active=True).order_by("username")
    if names := ", ".join(waiting.values_list("username", flat=True)):
        notes.append(f"These have changed how they sign in since, and need `ccqa users reset NAME`: {names}.")
    return notes


def _not_repeated(entry: lists.Entry, refusal: Exception) -> str:
    what = f"of {entry.at:%Y-%m-%dT%H:%M:%S} UTC, for the patient {entry.facts.get('patient')}"
    return f"One of the {Kind(entry.kind).label} could not be repeated, so repeat it now: that {what}. {refusal}"
