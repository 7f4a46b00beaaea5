import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("answers", "0012_certificates"), ("facts", "0001_initial")]

    operations = [
        migrations.CreateModel(
            name="Draw",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(blank=True, max_length=20)),
                ("accepted", models.BooleanField(default=True)),
                ("for_judge", models.BooleanField(default=False)),
                ("record_date", models.DateField(null=True)),
                (
                    "verdict",
                    models.CharField(
                        blank=True,
                        choices=[("right", "Right"), ("wrong", "Wrong"), ("lapsed", "Lapsed")],
                        max_length=10,
                    ),
                ),
                ("finding", models.BooleanField(default=False)),
                ("missed", models.BooleanField(default=False)),
                ("drawn_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("checked_at", models.DateTimeField(null=True)),
                (
                    "answer",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="draw", to="answers.answer"
                    ),
                ),
                (
                    "calibrator",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="answers.calibrator"
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("accepted", True)),
                        fields=["calibrator", "key", "id"],
                        name="draws_accepted",
                    ),
                    models.Index(
                        condition=models.Q(("finding", True)),
                        fields=["calibrator", "key", "id"],
                        name="draws_of_findings",
                    ),
                    models.Index(
                        condition=models.Q(("verdict", "")), fields=["calibrator", "key", "id"], name="draws_waiting"
                    ),
                ]
            },
        ),
    ]
