from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("answers", "0011_pauses_and_crashes")]

    operations = [
        migrations.AddField("calibrator", "max_missed", models.FloatField(default=0.02)),
        migrations.AddField("calibrator", "certificates", models.JSONField(default=dict)),
        migrations.AddField("calibrator", "stops", models.JSONField(default=dict)),
        # So that going back has a value to give the column.
        migrations.AlterField(
            "calibrator", "threshold_reason", models.CharField(max_length=20, default="too_few_labels")
        ),
        migrations.RemoveField("calibrator", "threshold"),
        migrations.RemoveField("calibrator", "threshold_reason"),
        migrations.RemoveField("calibrator", "labels_needed"),
    ]
