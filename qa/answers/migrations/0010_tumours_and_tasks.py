from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("answers", "0009_job_in_table")]

    operations = [
        migrations.AddField(
            model_name="answer",
            name="reported",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="job",
            name="in_batch",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="job",
            name="tumours",
            field=models.JSONField(default=list),
        ),
        migrations.AlterField(
            model_name="job",
            name="example_answer",
            field=models.CharField(blank=True, max_length=500),
        ),
        migrations.AlterField(
            model_name="job",
            name="purpose",
            field=models.CharField(
                choices=[("chart", "Chart"), ("evaluation", "Evaluation"), ("tumours", "Tumours")],
                default="chart",
                max_length=12,
            ),
        ),
        migrations.AlterField(
            model_name="job",
            name="status",
            field=models.CharField(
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
    ]
