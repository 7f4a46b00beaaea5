"""Which key the site's backups are for, and whether a copy of it is known to be elsewhere."""

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _
from pyrage.x25519 import Identity

from ccqa_core.errors import Refusal
from ccqa_site.operations.backup import archive, key_files
from ccqa_site.operations.models import BackupKey
from ccqa_site.operations.removals import recording
from patients import access, audit
from patients.audit import Actor
from patients.roles import ADMINISTERS

UNCONFIRMED = (
    "No copy of the backup key has been confirmed. If this host is lost, no backup can be opened. "
    "Keep what `ccqa backup_key show` prints elsewhere, and give it back to: ccqa backup_key confirm"
)


def current() -> BackupKey | None:
    return BackupKey.objects.order_by("chosen_at", "pk").last()


def needs_copy() -> bool:
    return bool((key := current()) and not key.confirmed_at)


def for_backups(actor: Actor) -> BackupKey:
    """Never one that may be lost: either this host holds it, or a copy is confirmed."""
    held = key_files.held()
    if (key := current()) and (key.confirmed_at or key.public in held):
        return key
    return _choose(actor, list(held)[-1]) if held else renew(actor)


def renew(actor: Actor) -> BackupKey:
    key_files.keep(secret := Identity.generate())
    archive.sync_folder(settings.CCQA_HOME)
    return _choose(actor, str(secret.to_public()))


def reveal(actor: Actor) -> Identity:
    """For commands only: with a backup, it opens every record, which an administrator may not."""
    key = current() or for_backups(actor)
    if not (secret := key_files.held().get(key.public)):
        raise Refusal(
            f"The key {key.public} is not in {key_files.own_file()}. Show it on the host that made it. "
            "If it is lost, make another with `ccqa backup_key new`, and back up again."
        )
    audit.record(actor, "show_backup_key", subject=key.public)
    return secret


def confirm(actor: Actor, copies: key_files.Keys) -> BackupKey:
    """Only the secret half gives the public one, so this proves that the actor has it."""
    access.require_role(actor, ADMINISTERS, "confirm_backup_key")
    if not (key := current()):
        raise Refusal(_("There is no backup key yet. The first backup makes it."))
    if key.public not in copies:
        audit.record(actor, "confirm_backup_key", subject=key.public, allowed=False)
        if not copies:
            raise Refusal(_("That is no backup key, or it is mistyped. A key begins with AGE-SECRET-KEY-1."))
        raise Refusal(_("That is another key than the one that backups are now encrypted with."))
    with transaction.atomic():
        key.confirmed_at, key.confirmed_by = timezone.now(), actor.name
        key.save(update_fields=["confirmed_at", "confirmed_by"])
        audit.record(actor, "confirm_backup_key", subject=key.public)
    return key


@transaction.atomic
def _choose(actor: Actor, public: str) -> BackupKey:
    if (replaced := current()) and replaced.public != public:
        recording.note(recording.Kind.BACKUP_KEY, key=replaced.public)
    key, _created = BackupKey.objects.update_or_create(public=public, defaults={"chosen_at": timezone.now()})
    audit.record(actor, "new_backup_key", subject=public)
    return key
