from collections import Counter
from typing import Any

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

from patients.models import fold_unit_name


def number_twins(apps: Any, schema_editor: Any) -> None:
    """Units that differ by case alone keep their names, members and patients."""
    seen: Counter[str] = Counter()
    for unit in apps.get_model("patients", "CareUnit").objects.using(schema_editor.connection.alias).order_by("pk"):
        unit.folded_name = fold_unit_name(unit.name)
        unit.twin = seen[unit.folded_name]
        seen[unit.folded_name] += 1
        unit.save(update_fields=["folded_name", "twin"])


class Migration(migrations.Migration):
    dependencies = [
        ("patients", "0008_import_notes_moved"),
    ]

    operations = [
        migrations.CreateModel(
            name="SentForm",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.AddField(
            model_name="careunit",
            name="folded_name",
            field=models.TextField(default="", editable=False),
        ),
        migrations.AddField(
            model_name="careunit",
            name="former_names",
            field=models.JSONField(default=list, editable=False),
        ),
        migrations.AddField(
            model_name="careunit",
            name="twin",
            field=models.PositiveIntegerField(default=0, editable=False),
        ),
        migrations.AddField(
            model_name="emergencyaccess",
            name="confirmed_by",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
            ),
        ),
        migrations.AddField(
            model_name="emergencyaccess",
            name="needs_colleague",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="emergencyaccess",
            name="revoked",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="user",
            name="must_change_password",
            field=models.BooleanField(default=False),
        ),
        migrations.RunPython(number_twins, migrations.RunPython.noop),
        migrations.AddConstraint(
            model_name="careunit",
            constraint=models.UniqueConstraint(fields=("folded_name", "twin"), name="one_unit_a_folded_name"),
        ),
    ]
