"""Files go first and the database last, in one transaction. So a restore that is killed can simply be run again."""

import shutil
import tempfile
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

from django.conf import settings
from django.db import IntegrityError, connection
from pyrage.x25519 import Identity

from ccqa_core.errors import Refusal
from ccqa_site import environment, home
from ccqa_site.operations.backup import archive, database, key_files, keys, rows
from ccqa_site.operations.backup.dump import KEY, LIBRARY, MODELS_TABLE, Summary, fingerprint
from ccqa_site.operations.backup.file_placement import Changes
from ccqa_site.operations.models import Backup
from ccqa_site.operations.removals import lists, recording, restoring
from patients import audit
from patients.audit import Actor
from patients.privacy import secure_delete
from qa.answers.models import LanguageModel
from qa.cohorts import library
from qa.cohorts.retrieval.stores import LocalStore

# Whatever is done on a site leaves a row in one of these.
SIGNS_OF_USE = {
    "patients_patient": "patients",
    "patients_user": "users",
    MODELS_TABLE: "models",
    "patients_auditevent": "audit rows",
}


def check(path: Path, key_file: Path | None = None) -> Summary:
    with archive.reading(path, partial(_backup_key, key_file)) as reader:
        _require_known(reader.manifest)
        return Summary(path.absolute(), reader.manifest)


def restore(
    actor: Actor, path: Path, other_key: bool = False, key_file: Path | None = None, removals: Sequence[Path] = ()
) -> Summary:
    with archive.reading(path, partial(_backup_key, key_file)) as reader, Changes() as changes:
        summary = Summary(path.absolute(), reader.manifest)
        _require_known(reader.manifest)
        found = restoring.find(removals, reader.manifest)
        _make_room(changes)
        _require_empty()
        _place_files(reader, changes)
        if not _has_the_key(reader.manifest):
            if not other_key:
                raise _wrong_key(reader)
            summary.notes.append("The secret key is another, so the audit rows of the backup cannot be verified.")
            summary.notes.append("Authenticator apps may no longer work. To see whose, run: ccqa signin rekey")
        with database.all_or_nothing():
            database.drop(_require_empty())
            _load(reader)
            database.migrate()
            Backup.objects.create(taken_at=reader.manifest["taken_at"], size=path.stat().st_size)
            audit.record(actor, "restore", subject=reader.manifest["taken_at"])
            repeated = restoring.repeat(actor, found, reader.manifest["taken_at"])
            missing = [model.name for model in LanguageModel.objects.order_by("pk") if not model.path.exists()]
            _fill_shared_library(reader)
        changes.keep()
    for file in found:
        lists.point_here(file)
    if reader.key:
        key_files.keep(reader.key)
    summary.notes += [f"The file of the model {name} is not here. Copy it back, or add it again." for name in missing]
    summary.notes += [f"A file that was in the way is now {aside}." for aside in changes.set_aside_as]
    summary.notes += [*repeated.notes, *filter(None, [recording.update_list()])]
    if secure_delete.unwiped().exists() and not secure_delete.wipe():
        summary.notes.append(secure_delete.FAILED)
    if keys.needs_copy():
        summary.notes.append(keys.UNCONFIRMED)
    removed = {"complete": repeated.complete, "repeated": repeated.counts, "tokens_ended": repeated.tokens_ended}
    summary.more = {"removals": removed}
    return summary


def _backup_key(key_file: Path | None, manifest: archive.Manifest) -> Identity:
    """A key that is given is the only one tried, so that a check proves that copy."""
    wanted = manifest["key"]
    if key_file:
        if key := (given := key_files.given(key_file)).get(wanted):
            return key
        raise Refusal(f"That is the wrong key: it is {', '.join(given)}, and the backup is encrypted for {wanted}.")
    places = dict.fromkeys([key_files.own_file(), Path(manifest["home"]) / key_files.NAME])
    for file in places:
        if key := key_files.held(file).get(wanted):
            return key
    raise Refusal(
        f"The backup is encrypted for the key {wanted}, which is not in {' or '.join(map(str, places))}. "
        "Give your copy with --key FILE, or type it with --key -. Without it, the backup cannot be opened."
    )


def _require_known(manifest: archive.Manifest) -> None:
    if not set(manifest["migrations"]) <= database.known_migrations():
        raise archive.newer_release(manifest)


def _make_room(changes: Changes) -> None:
    for folder in (settings.CCQA_HOME, settings.CCQA_MODELS, settings.CCQA_QUEUE_FOLDER):
        changes.make_folder(folder)
    if connection.vendor == "sqlite":
        changes.will_create(Path(connection.settings_dict["NAME"]))
        changes.callback(connection.close)


def _require_empty() -> list[str]:
    """The tables that `ccqa init` has made, if it has been run."""
    present = connection.introspection.table_names()
    if held := [what for table, what in SIGNS_OF_USE.items() if table in present and database.has_rows(table)]:
        raise Refusal(
            f"This site is in use: it has {', '.join(held)}. A backup is restored only into an empty one. "
            "Set CCQA_HOME to a new folder, and DATABASE_URL, if it is set, to a new database."
        )
    applied = database.applied_migrations()
    if not set(applied) <= database.known_migrations():
        raise Refusal("This database was made by another program, or by a newer release. Restore into a new one.")
    return list(database.tables_after(applied))


def _place_files(reader: archive.Reader, changes: Changes) -> None:
    for name in reader.under("home"):
        changes.extract(reader, f"home/{name}", settings.CCQA_HOME / name)
    for name in reader.under("models"):
        changes.extract(reader, f"models/{name}", settings.CCQA_MODELS / name, may_replace=False)
    if LIBRARY in reader.manifest["members"] and not library.is_shared():
        changes.extract(reader, LIBRARY, library.local_file())
    # It names the end of a log that is no longer here, and would make the restored one look cut.
    changes.set_aside(settings.CCQA_AUDIT_HEAD)
    changes.will_create(settings.SECRET_KEY_FILE)
    home.ensure_key()


def _has_the_key(manifest: archive.Manifest) -> bool:
    return manifest["key_fingerprint"] in map(fingerprint, [settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS])


def _wrong_key(reader: archive.Reader) -> Refusal:
    if KEY in reader.manifest["members"] and environment.text("CCQA_SECRET_KEY"):
        cure = "Unset CCQA_SECRET_KEY, so that the one in the backup is used."
    else:
        cure = "Set CCQA_SECRET_KEY as it was then. If it is lost, add --other-key."
    return Refusal(f"The backup's audit log was signed with another secret key. {cure}")


def _load(reader: archive.Reader) -> None:
    manifest = reader.manifest
    database.migrate(only=manifest["migrations"])
    models, tables = database.tables_after(manifest["migrations"]), manifest["tables"]
    columns = {table: {field.column for field in rows.fields_of(model)} for table, model in models.items()}
    if columns != {table: set(rows.own_columns(facts["columns"])) for table, facts in tables.items()}:
        raise Refusal("The backup's tables are not those that its migrations make. It was changed after it was taken.")
    for table, facts in tables.items():
        database.prepare(table, facts["overlong"])
    for table, facts in tables.items():
        with reader.open(f"tables/{table}.jsonl") as lines:
            rows.load(models[table], facts["columns"], lines)
        database.continue_keys(models[table], facts["last_key"])
        if (found := database.count_rows(table)) != facts["rows"]:
            raise Refusal(f"The backup is damaged: {table} has {found:,} rows, and should have {facts['rows']:,}.")
    for name, file in manifest["models"].items():
        models[MODELS_TABLE]._base_manager.filter(name=name).update(file=file)
    database.refresh_statistics(tables)
    try:
        connection.check_constraints()
    except IntegrityError as error:
        cause = str(error).partition("\n")[0]
        raise Refusal(f"A row of the backup refers to one that it lacks: {cause}") from error


def _fill_shared_library(reader: archive.Reader) -> None:
    if LIBRARY in reader.manifest["members"] and library.is_shared():
        with tempfile.NamedTemporaryFile(dir=settings.CCQA_HOME) as draft, reader.open(LIBRARY) as member:
            shutil.copyfileobj(member, draft)
            draft.flush()
            with closing(LocalStore(Path(draft.name))) as copy, closing(library.open_store()) as store:
                store.replace_all(copy.entries())
