import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("answers", "0003_reading"), ("patients", "0003_document_history")]

    operations = [
        migrations.AddField(
            model_name="languagemodel",
            name="base",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="tuned", to="answers.languagemodel"
            ),
        ),
        migrations.AddField(model_name="languagemodel", name="tuned_for", field=models.JSONField(default=dict)),
        migrations.AddField(
            model_name="languagemodel",
            name="learnt_from",
            field=models.ManyToManyField(related_name="taught_models", to="patients.patient"),
        ),
        migrations.AddField(
            model_name="languagemodel", name="erased_patients", field=models.PositiveIntegerField(default=0)
        ),
    ]
