from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("cohorts", "0001_initial")]

    operations = [
        migrations.AlterField(
            model_name="inquiry",
            name="claim",
            field=models.UUIDField(db_index=True, null=True),
        ),
        migrations.AlterField(
            model_name="inquiry",
            name="finished_at",
            field=models.DateTimeField(db_index=True, null=True),
        ),
        migrations.AlterField(
            model_name="inquiry",
            name="status",
            field=models.CharField(
                choices=[
                    ("queued", "Waiting"),
                    ("running", "Running"),
                    ("done", "Finished"),
                    ("failed", "Failed"),
                    ("cancelled", "Cancelled"),
                    ("declined", "Not answered"),
                ],
                db_index=True,
                default="queued",
                max_length=10,
            ),
        ),
    ]
