from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("answers", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="job",
            name="listed",
            field=models.BooleanField(default=True),
        ),
        migrations.AddField(
            model_name="job",
            name="scope",
            field=models.JSONField(default=dict),
        ),
    ]
