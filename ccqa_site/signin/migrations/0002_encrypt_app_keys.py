from typing import Any

from django.db import migrations

from ccqa_site.signin import encryption


def encrypt(apps: Any, schema_editor: Any) -> None:
    if schema_editor.connection.vendor == "sqlite":
        schema_editor.execute("PRAGMA secure_delete = ON")  # or the plain keys would stay in the file's free space
    for device in _devices(apps, schema_editor):
        device.key = encryption.encrypt(bytes.fromhex(device.key), f"app of {device.user_id}")
        device.save(update_fields=["key"])


def decrypt(apps: Any, schema_editor: Any) -> None:
    for device in _devices(apps, schema_editor):
        device.key = encryption.decrypt(device.key, f"app of {device.user_id}").hex()
        device.save(update_fields=["key"])


def _devices(apps: Any, schema_editor: Any) -> list[Any]:
    return list(apps.get_model("otp_totp", "TOTPDevice").objects.using(schema_editor.connection.alias))


class Migration(migrations.Migration):
    dependencies = [("signin", "0001_initial"), ("otp_totp", "0003_add_timestamps")]

    operations = [
        migrations.CreateModel(
            name="AuthenticatorApp",
            fields=[],
            options={"proxy": True, "indexes": [], "constraints": []},
            bases=("otp_totp.totpdevice",),
        ),
        migrations.RunPython(encrypt, decrypt),
    ]
