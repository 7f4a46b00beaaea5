from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("evaluation", "0007_computations"),
    ]

    operations = [
        migrations.AddField(
            model_name="run",
            name="error_confidence",
            field=models.FloatField(null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="keeps_labels",
            field=models.BooleanField(default=False),
        ),
    ]
