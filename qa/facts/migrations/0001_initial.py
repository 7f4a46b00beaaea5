import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("answers", "0010_tumours_and_tasks"),
        ("patients", "0005_seal_audit_log"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
        ("review", "0003_tables_for_facts"),
    ]

    operations = [  # These tables were the review app's.
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.CreateModel(
                    name="Case",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        ("public_id", models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                        ("claimed_until", models.DateTimeField(null=True)),
                        ("closed_at", models.DateTimeField(null=True)),
                        (
                            "urgency",
                            models.SmallIntegerField(
                                choices=[(0, "Doubtful"), (1, "Contradiction"), (2, "Flagged"), (3, "Urgent")]
                            ),
                        ),
                        ("opened_at", models.DateTimeField(default=django.utils.timezone.now)),
                        (
                            "answer",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.CASCADE, related_name="cases", to="answers.answer"
                            ),
                        ),
                        (
                            "claimed_by",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="+",
                                to=settings.AUTH_USER_MODEL,
                            ),
                        ),
                    ],
                ),
                migrations.CreateModel(
                    name="Flag",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        ("cause", models.CharField(max_length=30)),
                        ("reason", models.TextField()),
                        ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                        (
                            "case",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.CASCADE, related_name="flags", to="facts.case"
                            ),
                        ),
                        (
                            "raised_by",
                            models.ForeignKey(
                                null=True, on_delete=django.db.models.deletion.PROTECT, to=settings.AUTH_USER_MODEL
                            ),
                        ),
                    ],
                ),
                migrations.CreateModel(
                    name="Verification",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        ("value", models.TextField()),
                        (
                            "significance",
                            models.CharField(
                                blank=True,
                                choices=[
                                    ("insignificant", "Clinically insignificant"),
                                    ("significant", "Clinically significant"),
                                ],
                                max_length=20,
                            ),
                        ),
                        ("quote", models.JSONField(null=True)),
                        ("comment", models.TextField(blank=True)),
                        ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                        (
                            "answer",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="verifications",
                                to="answers.answer",
                            ),
                        ),
                        (
                            "reviewer",
                            models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to=settings.AUTH_USER_MODEL),
                        ),
                    ],
                ),
                migrations.CreateModel(
                    name="ShownAnswer",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        (
                            "answer",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="shown_to",
                                to="answers.answer",
                            ),
                        ),
                        (
                            "user",
                            models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to=settings.AUTH_USER_MODEL),
                        ),
                        (
                            "verification",
                            models.ForeignKey(
                                null=True, on_delete=django.db.models.deletion.CASCADE, to="facts.verification"
                            ),
                        ),
                    ],
                ),
                migrations.AddConstraint(
                    model_name="case",
                    constraint=models.UniqueConstraint(
                        condition=models.Q(("closed_at", None)), fields=("answer",), name="one_open_case"
                    ),
                ),
                migrations.AddConstraint(
                    model_name="shownanswer",
                    constraint=models.UniqueConstraint(fields=("answer", "user", "verification"), name="one_sighting"),
                ),
                migrations.AddConstraint(
                    model_name="shownanswer",
                    constraint=models.UniqueConstraint(
                        condition=models.Q(("verification", None)),
                        fields=("answer", "user"),
                        name="one_sighting_of_the_model",
                    ),
                ),
            ]
        ),
        migrations.CreateModel(
            name="Tumour",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.PositiveSmallIntegerField()),
                ("site", models.CharField(max_length=30)),
                ("side", models.CharField(blank=True, max_length=10)),
                ("diagnosed", models.CharField(blank=True, max_length=10)),
                ("quotes", models.JSONField(default=list)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("proposed", "Not confirmed"),
                            ("confirmed", "Confirmed"),
                            ("possible", "Possible"),
                            ("rejected", "Not a primary tumour"),
                            ("merged", "Merged"),
                            ("lapsed", "No longer found"),
                        ],
                        max_length=10,
                    ),
                ),
                ("merged_into", models.PositiveSmallIntegerField(default=0)),
                ("found_as", models.JSONField(default=list)),
                ("since_version", models.PositiveIntegerField(default=1)),
                ("unlisted_from", models.DateTimeField(null=True)),
                ("unlisted_until", models.DateTimeField(null=True)),
                ("revision", models.PositiveIntegerField(default=0)),
                ("decided_at", models.DateTimeField(null=True)),
                (
                    "decided_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "patient",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="tumours", to="patients.patient"
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="tumour",
            constraint=models.UniqueConstraint(fields=("patient", "number"), name="one_tumour_a_number"),
        ),
    ]
