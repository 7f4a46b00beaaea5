import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("patients", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Worker",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=300, unique=True)),
                ("seen_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Calibrator",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.CharField(choices=[("options", "Options"), ("free", "Free")], max_length=10)),
                ("model_sha256", models.CharField(db_index=True, max_length=64)),
                ("recipe", models.CharField(max_length=100)),
                ("covers", models.JSONField()),
                ("parameters", models.JSONField()),
                ("parameters_without_model", models.JSONField(null=True)),
                ("synthetic", models.BooleanField()),
                ("outcomes", models.JSONField()),
                ("max_error", models.FloatField()),
                ("error_confidence", models.FloatField()),
                ("threshold", models.FloatField(null=True)),
                ("threshold_reason", models.CharField(max_length=20)),
                ("labels_needed", models.PositiveIntegerField(default=0)),
                ("in_use", models.BooleanField(default=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("patients", models.ManyToManyField(related_name="calibrators", to="patients.patient")),
            ],
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("public_id", models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                (
                    "purpose",
                    models.CharField(
                        choices=[("chart", "Chart"), ("evaluation", "Evaluation")], default="chart", max_length=12
                    ),
                ),
                ("question_set", models.CharField(blank=True, max_length=100)),
                ("set_digest", models.CharField(blank=True, max_length=20)),
                ("key", models.CharField(blank=True, max_length=20)),
                ("text", models.TextField()),
                ("language", models.CharField(default="en", max_length=8)),
                ("recipe", models.CharField(max_length=100)),
                ("variant", models.JSONField(default=dict)),
                ("example_answer", models.CharField(blank=True, max_length=100)),
                (
                    "priority",
                    models.SmallIntegerField(
                        choices=[(0, "Batch"), (5, "Summary"), (10, "Waiting Person")], default=10
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="queued",
                        max_length=10,
                    ),
                ),
                ("claim", models.UUIDField(db_index=True, null=True)),
                ("worker", models.CharField(blank=True, max_length=300)),
                ("lease_until", models.DateTimeField(null=True)),
                ("crashes", models.PositiveSmallIntegerField(default=0)),
                ("tokens_read", models.PositiveIntegerField(default=0)),
                ("tokens_total", models.PositiveIntegerField(default=0)),
                ("failure", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "asked_by",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "example_version",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="patients.recordversion",
                    ),
                ),
                (
                    "follows",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="follow_ups",
                        to="answers.job",
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="jobs", to="patients.recordversion"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Answer",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("stated", "Stated"),
                            ("no", "No"),
                            ("not_documented", "Not Documented"),
                            ("declined", "Declined"),
                        ],
                        max_length=16,
                    ),
                ),
                ("value", models.TextField()),
                ("shown", models.TextField()),
                ("language", models.CharField(max_length=8)),
                ("confidence", models.FloatField(null=True)),
                ("probabilities", models.JSONField(default=dict)),
                ("quotes", models.JSONField(default=list)),
                ("wording_answers", models.JSONField(default=list)),
                ("scores", models.JSONField(default=dict)),
                ("replies", models.JSONField(default=list)),
                ("calibration_note", models.TextField(blank=True)),
                ("review_reasons", models.JSONField(default=list)),
                ("model_sha256", models.CharField(max_length=64)),
                ("recipe_signature", models.CharField(max_length=20)),
                ("question_version", models.CharField(blank=True, max_length=20)),
                ("record_language", models.CharField(max_length=8)),
                ("record_characters", models.PositiveIntegerField()),
                ("record_tokens", models.PositiveIntegerField(default=0)),
                ("timings", models.JSONField(default=dict)),
                (
                    "calibrator",
                    models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, to="answers.calibrator"),
                ),
                (
                    "job",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="answer", to="answers.job"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="LanguageModel",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100, unique=True)),
                ("file", models.CharField(max_length=1000)),
                ("sha256", models.CharField(max_length=64)),
                ("size", models.BigIntegerField()),
                ("modified_ns", models.BigIntegerField()),
                ("parameters", models.BigIntegerField()),
                ("context", models.PositiveIntegerField()),
                ("quant", models.CharField(blank=True, max_length=20)),
                ("recipe", models.CharField(max_length=100)),
                ("trial", models.BooleanField(default=False)),
                ("in_use", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("in_use", True)), fields=("in_use",), name="one_model_in_use"
                    )
                ],
            },
        ),
        migrations.AddField(
            model_name="job",
            name="model",
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to="answers.languagemodel"),
        ),
        migrations.CreateModel(
            name="SetVersion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=50)),
                ("number", models.PositiveIntegerField()),
                ("digest", models.CharField(max_length=20, unique=True)),
                ("source", models.TextField()),
                ("built_in", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "created_by",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(fields=["status", "-priority", "id"], name="answers_job_status_310c1d_idx"),
        ),
        migrations.AddConstraint(
            model_name="setversion",
            constraint=models.UniqueConstraint(fields=("name", "number"), name="one_set_version_a_number"),
        ),
    ]
