import json
from typing import Any

from django.db import migrations
from django.db.models import F

from ccqa_core.messages import unpacked
from patients.importers.text import loose_key
from patients.imports.notes import cause_of


def fill(apps: Any, schema_editor: Any) -> None:
    runs, notes = apps.get_model("patients", "ImportRun"), apps.get_model("imports", "ImportNote")
    runs.objects.filter(finished=True).update(status="done", finished_at=F("created_at"))
    runs.objects.filter(finished=False).update(status="failed", finished_at=F("created_at"))
    for pk in list(runs.objects.values_list("pk", flat=True)):
        lists = runs.objects.values("rejected", "unread", "kept_apart").get(pk=pk)
        notes.objects.bulk_create(
            (
                notes(
                    run_id=pk,
                    kind=kind,
                    where=_stored(each["where"]),
                    reason=_stored(each["reason"]),
                    cause=cause_of(unpacked(each["reason"])),
                )
                for kind, listed in lists.items()
                for each in listed
            ),
            batch_size=500,
        )
    patients = apps.get_model("patients", "Patient")
    keyed = [
        patients(pk=pk, loose_key=loose_key(each)) for pk, each in patients.objects.values_list("pk", "identifier")
    ]
    patients.objects.bulk_update(keyed, ["loose_key"], batch_size=200)


def _stored(message: Any) -> str:
    """As a MessageField holds it."""
    plain = isinstance(message, str) and not message.startswith("\x1e")
    return message if plain else "\x1e" + json.dumps(message, ensure_ascii=False)


class Migration(migrations.Migration):
    dependencies = [("imports", "0001_initial")]
    operations = [migrations.RunPython(fill, migrations.RunPython.noop)]
