import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

_ID = {"auto_created": True, "primary_key": True, "serialize": False, "verbose_name": "ID"}
_PROTECT, _USER = django.db.models.deletion.PROTECT, settings.AUTH_USER_MODEL
_CASCADE = django.db.models.deletion.CASCADE


class Migration(migrations.Migration):
    dependencies = [
        ("answers", "0013_course"),
        ("chart", "0002_course"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="BoardQuestion",
            fields=[
                ("id", models.BigAutoField(**_ID)),
                ("patient", models.OneToOneField(on_delete=_CASCADE, related_name="+", to="patients.patient")),
                ("text", models.TextField()),
                ("asked_by", models.ForeignKey(on_delete=_PROTECT, related_name="+", to=_USER)),
                ("asked_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Pin",
            fields=[
                ("id", models.BigAutoField(**_ID)),
                ("job", models.OneToOneField(on_delete=_CASCADE, related_name="pin", to="answers.job")),
                ("pinned_by", models.ForeignKey(on_delete=_PROTECT, related_name="+", to=_USER)),
                ("pinned_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
    ]
