import datetime as dt
import tempfile
from contextlib import closing
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import connection
from django.utils import timezone
from django.utils.crypto import salted_hmac

from ccqa_core.errors import Refusal
from ccqa_site.operations.backup import archive, database, keys
from ccqa_site.operations.backup.rows import Dump
from ccqa_site.operations.models import Backup
from ccqa_site.operations.removals import lists, recording
from patients import audit
from patients.audit import Actor
from qa.cohorts import library
from qa.cohorts.retrieval import stores
from qa.engine import embedding
from qa.engine.gguf_file import parts_of

# A restore must not bring back a session that has ended, or a worker that has gone.
WITHOUT_ROWS = {"django_session", "signin_signin", "signin_attempt", "answers_worker", "answers_readstate"}
HOME_FILES = ("omop.duckdb", "cohort-evaluation/*.jsonl", "demo_passwords.json")
KEY, LIBRARY = "home/secret_key", "library.sqlite3"
MODELS_TABLE = "answers_languagemodel"


@dataclass
class Summary:
    file: Path
    manifest: archive.Manifest
    notes: list[str] = field(default_factory=list)
    # What only a restore has to tell.
    more: dict[str, Any] = field(default_factory=dict)

    def as_json(self) -> dict[str, Any]:
        tables = self.manifest["tables"]
        return {
            "file": str(self.file),
            "bytes": self.file.stat().st_size,
            "taken_at": self.manifest["taken_at"],
            "release": self.manifest["release"],
            "patients": tables["patients_patient"]["rows"],
            "rows": sum(each["rows"] for each in tables.values()),
            "files": [name for name in self.manifest["members"] if not name.startswith("tables/")],
            "key": self.manifest.get("key"),
            "notes": self.notes,
            **self.more,
        }


def fingerprint(key: str) -> str:
    return salted_hmac("ccqa backup", "fingerprint", key, algorithm="sha256").hexdigest()


def back_up(actor: Actor, path: Path, with_models: bool = False, encrypt: bool = True) -> Summary:
    path = path.expanduser().absolute()
    if path.is_dir():
        path /= f"ccqa-{timezone.now():%Y%m%dT%H%M%SZ}.zip"
    if not path.parent.is_dir():
        raise Refusal(f"There is no folder {path.parent}.")
    if path.exists():
        raise Refusal(f"{path} exists already, and a backup replaces nothing. Give another name, or a folder.")
    earlier = keys.current()
    key = keys.for_backups(actor) if encrypt else None
    audit.record(actor, "backup", subject="" if key else "not encrypted")
    # A list without this entry is older than the backup, and a restore will not rely on it.
    recording.note(recording.Kind.BACKUP)
    list_problem = recording.update_list()
    try:
        summary = write(path, key.public if key else None, with_models)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
        raise Refusal(f"No backup was written to {path.parent}: {cause}.") from error
    Backup.objects.create(taken_at=dt.datetime.fromisoformat(summary.manifest["taken_at"]), size=path.stat().st_size)
    if list_problem:
        summary.notes.append(list_problem)
    if key and earlier and key != earlier:
        summary.notes.append(
            f"The key {earlier.public} is not in this home, and no copy of it was confirmed, so this backup has "
            "another. Earlier backups open only with that one: keep it too if another host has it."
        )
    if key is None:
        summary.notes.append("The file is not encrypted. It holds every record, and may hold the secret key.")
    elif not key.confirmed_at:
        summary.notes.append(keys.UNCONFIRMED)
    return summary


def write(path: Path, public_key: str | None, with_models: bool = False) -> Summary:
    notes: list[str] = []
    with archive.writing(path, public_key) as writer:
        with database.snapshot():
            migrations, taken_at = database.applied_migrations(), timezone.now()
            models, tables = database.tables_after(migrations), {}
            for table, model in sorted(models.items()):
                dump = Dump(model, empty=table in WITHOUT_ROWS)
                writer.add(f"tables/{table}.jsonl", dump)
                tables[table] = dump.facts | {"last_key": database.last_key(model)}
            registered = list(models[MODELS_TABLE]._base_manager.order_by("pk").values())
        wanted = [row for row in registered if with_models or row.get("base_id")]
        model_files = _add_models(writer, wanted, notes)
        if with_models:
            for file in (file for each in embedding.MODELS for file in each.files(settings.CCQA_MODELS)):
                if file.exists():
                    writer.add_file(f"models/{file.relative_to(settings.CCQA_MODELS)}", file, compress=False)
        _add_home(writer, notes)
        _add_library(writer)
        facts = {
            "release": version("ccqa"),
            "taken_at": taken_at.isoformat(),
            "database": connection.vendor,
            "home": str(settings.CCQA_HOME),
            "removals": str(lists.own_file()),
            "key_fingerprint": fingerprint(settings.SECRET_KEY),
            "migrations": migrations,
            "tables": tables,
            "models": model_files,
        }
        return Summary(path, writer.finish(facts), notes)


def _add_models(writer: archive.Writer, rows: list[dict[str, Any]], notes: list[str]) -> dict[str, str]:
    """By a model's name, where its file goes in the folder of models."""
    places: dict[str, str] = {}
    for row in rows:
        parts = parts_of(settings.CCQA_MODELS / row["file"])
        if not all(part.exists() for part in parts):
            notes.append(f"The file of the model {row['name']} is missing here, so the backup lacks it.")
            continue
        file = Path(row["file"])
        if file.is_absolute() or ".." in file.parts:
            file = Path(row["sha256"][:16], file.name)
        if str(file) not in places.values():
            for part in parts:
                writer.add_file(f"models/{file.with_name(part.name)}", part, compress=False)
        places[row["name"]] = str(file)
    return places


def _add_home(writer: archive.Writer, notes: list[str]) -> None:
    home, key_file = settings.CCQA_HOME, settings.SECRET_KEY_FILE
    if key_file.exists() and key_file.read_text().strip() == settings.SECRET_KEY:
        writer.add_file(KEY, key_file)
    else:
        notes.append("CCQA_SECRET_KEY is not in the backup, and a restore needs it. Keep it safe.")
    # The cohort database is only ever replaced whole, so an open file stays one version.
    for file in (file for pattern in HOME_FILES for file in sorted(home.glob(pattern))):
        writer.add_file(f"home/{file.relative_to(home)}", file)


def _add_library(writer: archive.Writer) -> None:
    """As a local store's file, whichever store the site uses."""
    if not library.exists():
        return
    with tempfile.NamedTemporaryFile(dir=settings.CCQA_HOME, prefix=".library.", suffix=".part") as draft:
        with closing(library.open_store()) as store, closing(stores.LocalStore(Path(draft.name))) as copy:
            copy.replace_all(store.entries())
        writer.add_file(LIBRARY, Path(draft.name))
