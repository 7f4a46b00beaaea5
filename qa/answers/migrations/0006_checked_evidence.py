import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("answers", "0005_finished_index"),
    ]

    operations = [
        migrations.AddField(
            model_name="answer",
            name="conflicts",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="answer",
            name="items",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="answer",
            name="method",
            field=models.CharField(blank=True, max_length=20),
        ),
        migrations.AddField(
            model_name="answer",
            name="undated",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="answer",
            name="withheld",
            field=models.PositiveSmallIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="job",
            name="insisted",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="job",
            name="may_follow",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="answers.job"
            ),
        ),
    ]
