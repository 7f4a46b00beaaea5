from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from ccqa_core.commands import Outcome
from ccqa_core.errors import Refusal
from ccqa_site.operations.backup import key_files, keys
from ccqa_site.operations.models import BackupKey
from patients.audit import SYSTEM
from patients.commands import SiteCommand

NEXT = "Keep it away from this host and from the backups. Then give it back to: ccqa backup_key confirm"


class Command(SiteCommand):
    help = "Show the key that opens the backups, confirm that a copy is kept elsewhere, or make a new one."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=["status", "show", "export", "confirm", "new"])
        parser.add_argument("file", nargs="?", type=Path, help="to export to, or the copy; else that is asked for")

    def run(self, **options: Any) -> Outcome:
        action, file = options["action"], options["file"]
        if file and action not in ("export", "confirm"):
            raise Refusal(f"`{action}` takes no file. To write the key to one: ccqa backup_key export FILE")
        if file and file != key_files.TYPED and file.expanduser().resolve().is_relative_to(settings.CCQA_HOME):
            raise Refusal(f"{file} is in the site's home, and would be lost with it. Name a file elsewhere.")
        match action:
            case "show":
                secret = keys.reveal(SYSTEM)
                self.say(NEXT)
                return Outcome(_facts(keys.current()) | {"secret": str(secret)}, key_files.as_text(secret).strip())
            case "export":
                if not file or file == key_files.TYPED:
                    raise Refusal("Name a new file: ccqa backup_key export FILE")
                key_files.write(file.expanduser(), key_files.as_text(keys.reveal(SYSTEM)))
                return Outcome(_facts(keys.current()) | {"file": str(file)}, f"The key is in {file}. {NEXT}")
            case "confirm":
                keys.confirm(SYSTEM, key_files.given(file or key_files.TYPED))
            case "new":
                keys.renew(SYSTEM)
                self.say("Earlier backups still need the earlier key, so keep your copy of that too.")
        return Outcome(_facts(key := keys.current()), _state(key))


def _facts(key: BackupKey | None) -> dict[str, Any]:
    return {"key": key and key.public, "confirmed_at": key and key.confirmed_at}


def _state(key: BackupKey | None) -> str:
    if key is None:
        return "There is no backup key yet. The first backup makes it, and so does: ccqa backup_key show"
    copy = f"A copy was confirmed on {key.confirmed_at:%Y-%m-%d}." if key.confirmed_at else keys.UNCONFIRMED
    return f"Backups are encrypted for {key.public}.\n{copy}"
