from typing import Any

from django.db import migrations

from patients.ledger import guards, seals


def seal(apps: Any, schema_editor: Any) -> None:
    connection = schema_editor.connection
    events = apps.get_model("patients", "AuditEvent").objects.using(connection.alias).order_by("pk")
    head, after = seals.Head(), 0
    while some := list(events.filter(pk__gt=after)[:5000]):
        for event in some:
            seals.sign(event)
        head, after = seals.link(some, head), some[-1].pk
        with connection.cursor() as cursor:
            cursor.executemany(
                f"UPDATE {guards.TABLE} SET signature = %s, position = %s, link = %s WHERE id = %s",
                [(event.signature, event.position, event.link, event.pk) for event in some],
            )
    guards.install(connection)


def unguard(apps: Any, schema_editor: Any) -> None:
    guards.remove(schema_editor.connection)


class Migration(migrations.Migration):
    dependencies = [("patients", "0004_audit_chain_and_emergencies")]

    operations = [migrations.RunPython(seal, unguard)]
