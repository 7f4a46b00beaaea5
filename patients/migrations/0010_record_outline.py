import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("patients", "0009_unit_names_and_emergency_confirmations")]

    operations = [
        migrations.CreateModel(
            name="StoredOutline",
            fields=[
                (
                    "patient",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="patients.patient",
                    ),
                ),
                ("through", models.PositiveIntegerField()),
                ("listings", models.BinaryField()),
                ("names", models.JSONField()),
            ],
        ),
        migrations.AddIndex(
            model_name="document",
            index=models.Index(
                condition=models.Q(until_version__isnull=False),
                fields=["patient", "until_version"],
                name="documents_out_of_record",
            ),
        ),
    ]
