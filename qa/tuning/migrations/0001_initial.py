import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("answers", "0005_finished_index"),
        ("review", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Tuning",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100)),
                ("recipe", models.CharField(max_length=100)),
                ("question_set", models.CharField(max_length=100)),
                ("set_digest", models.CharField(max_length=20)),
                ("max_epochs", models.PositiveSmallIntegerField()),
                ("left_out", models.JSONField(default=dict)),
                ("records_too_long", models.PositiveIntegerField(default=0)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Waiting"),
                            ("running", "Running"),
                            ("done", "Finished"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="queued",
                        max_length=10,
                    ),
                ),
                ("claim", models.UUIDField(null=True)),
                ("lease_until", models.DateTimeField(null=True)),
                ("crashes", models.PositiveSmallIntegerField(default=0)),
                (
                    "stage",
                    models.CharField(
                        choices=[
                            ("loading", "Loading the model"),
                            ("reading", "Reading the records"),
                            ("fold", "Learning, with a third of the patients set aside"),
                            ("curve", "Learning from fewer patients, for the learning curve"),
                            ("final", "Learning from all the patients"),
                            ("giving_way", "Paused for clinicians' questions"),
                        ],
                        default="loading",
                        max_length=12,
                    ),
                ),
                ("progress", models.FloatField(default=0)),
                ("seconds_left", models.FloatField(null=True)),
                ("failure", models.TextField(blank=True)),
                ("finished_at", models.DateTimeField(null=True)),
                ("losses", models.JSONField(default=list)),
                ("epochs", models.PositiveSmallIntegerField(default=0)),
                ("curve", models.JSONField(default=list)),
                ("resources", models.JSONField(default=dict)),
                (
                    "base",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="answers.languagemodel"
                    ),
                ),
                (
                    "calibrator",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="answers.calibrator",
                    ),
                ),
                (
                    "created_by",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "model",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="tuning",
                        to="answers.languagemodel",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Taught",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("picked", models.BooleanField(default=False)),
                ("scores", models.JSONField(null=True)),
                (
                    "label",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="review.goldlabel"
                    ),
                ),
                (
                    "tuning",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="taught", to="tuning.tuning"
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="tuning",
            constraint=models.UniqueConstraint(
                condition=models.Q(("status__in", ["queued", "running"])),
                fields=("name",),
                name="one_pending_tuning_a_name",
            ),
        ),
    ]
