"""The folder that holds one installation's data."""

import secrets
from pathlib import Path

from django.conf import settings
from django.core.management import call_command


def create_or_upgrade() -> None:
    settings.CCQA_HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
    settings.CCQA_MODELS.mkdir(parents=True, exist_ok=True)
    settings.CCQA_QUEUE_FOLDER.mkdir(exist_ok=True)
    if not settings.SECRET_KEY_FILE.exists():
        write_private(settings.SECRET_KEY_FILE, secrets.token_urlsafe(50))
    call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


def write_private(path: Path, text: str) -> None:
    path.touch(mode=0o600)
    path.write_text(text)
