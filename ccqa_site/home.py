"""The folder that holds one installation's data."""

import secrets
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.db import connection

from ccqa_core.errors import Refusal
from ccqa_site import environment
from ccqa_site.operations.removals import recording
from patients.audit.chain import signatures
from patients.models import AuditEvent


def create_or_upgrade() -> None:
    settings.CCQA_HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
    settings.CCQA_MODELS.mkdir(parents=True, exist_ok=True)
    settings.CCQA_QUEUE_FOLDER.mkdir(exist_ok=True)
    if AuditEvent._meta.db_table in connection.introspection.table_names() and AuditEvent.objects.exists():
        signatures.require_key()  # the site has one already, and a second would make this host's rows look forged
    ensure_key()
    call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
    if problem := recording.update_list():
        raise Refusal(problem)


def ensure_key() -> None:
    """This process may have started before there was one, and must sign with the key that the next will read."""
    if not environment.secret("CCQA_SECRET_KEY", settings.SECRET_KEY_FILE):
        write_private(settings.SECRET_KEY_FILE, secrets.token_urlsafe(50))
    settings.SECRET_KEY = environment.secret("CCQA_SECRET_KEY", settings.SECRET_KEY_FILE)


def write_private(path: Path, text: str) -> None:
    path.touch(mode=0o600)
    path.write_text(text)
