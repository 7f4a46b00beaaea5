from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("evaluation", "0002_picks"),
    ]

    operations = [
        migrations.AddField(
            model_name="adjudication",
            name="left_out",
            field=models.JSONField(default=dict),
        ),
    ]
