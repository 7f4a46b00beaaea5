import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("answers", "0002_scope"),
        ("patients", "0002_document_state"),
    ]

    operations = [
        migrations.AddField(
            model_name="answer",
            name="parts",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="answer",
            name="repeats",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="answers.answer"
            ),
        ),
        migrations.AddField(
            model_name="answer",
            name="unread",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="languagemodel",
            name="facts",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="worker",
            name="engine",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="worker",
            name="queue",
            field=models.CharField(blank=True, max_length=300),
        ),
        migrations.CreateModel(
            name="ReadState",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("wanted_at", models.DateTimeField(db_index=True, null=True)),
                ("worker", models.CharField(blank=True, max_length=300)),
                ("read_seconds", models.FloatField(default=0)),
                (
                    "patient",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="read_state", to="patients.patient"
                    ),
                ),
            ],
        ),
    ]
