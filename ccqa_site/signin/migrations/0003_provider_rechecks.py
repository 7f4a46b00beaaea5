from typing import Any

from django.db import migrations, models


def count_from_last_sign_in(apps: Any, schema_editor: Any) -> None:
    alias = schema_editor.connection.alias
    for identity in apps.get_model("signin", "Identity").objects.using(alias).select_related("user"):
        identity.vouched_at = identity.user.last_login
        identity.save(update_fields=["vouched_at"])
    running = apps.get_model("signin", "SignIn").objects.using(alias).filter(method="single_sign_on")
    running.update(vouched_at=models.F("started_at"))


class Migration(migrations.Migration):
    dependencies = [
        ("signin", "0002_encrypt_app_keys"),
    ]

    operations = [
        migrations.AddField(
            model_name="identity",
            name="vouched_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="signin",
            name="asked_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="signin",
            name="refresh_token",
            field=models.TextField(blank=True, default=""),
        ),
        migrations.AddField(
            model_name="signin",
            name="vouched_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.RunPython(count_from_last_sign_in, migrations.RunPython.noop),
    ]
