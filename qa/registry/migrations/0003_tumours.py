from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("patients", "0005_seal_audit_log"),
        ("registry", "0002_jobs_in_tables"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="signoff",
            name="one_sign_off_a_row",
        ),
        migrations.AddField(
            model_name="row",
            name="tumours",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="row",
            name="tumours_revision",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="signoff",
            name="tumour",
            field=models.PositiveSmallIntegerField(default=0),
        ),
        migrations.AddConstraint(
            model_name="signoff",
            constraint=models.UniqueConstraint(
                condition=models.Q(("ended_at", None)), fields=("row", "tumour"), name="one_sign_off_a_line"
            ),
        ),
    ]
