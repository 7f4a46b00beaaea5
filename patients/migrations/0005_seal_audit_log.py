from typing import Any

from django.db import migrations

from patients.audit.chain import signatures, triggers


def seal(apps: Any, schema_editor: Any) -> None:
    connection = schema_editor.connection
    events = apps.get_model("patients", "AuditEvent").objects.using(connection.alias).order_by("pk")
    head, after = signatures.Head(), 0
    while some := list(events.filter(pk__gt=after)[:5000]):
        for event in some:
            signatures.sign(event)
        head, after = signatures.link(some, head), some[-1].pk
        with connection.cursor() as cursor:
            cursor.executemany(
                f"UPDATE {triggers.TABLE} SET signature = %s, position = %s, link = %s WHERE id = %s",
                [(event.signature, event.position, event.link, event.pk) for event in some],
            )
    triggers.install(connection)


def unguard(apps: Any, schema_editor: Any) -> None:
    triggers.remove(schema_editor.connection)


class Migration(migrations.Migration):
    dependencies = [("patients", "0004_audit_chain_and_emergencies")]

    operations = [migrations.RunPython(seal, unguard)]
