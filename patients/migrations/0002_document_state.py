from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("patients", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="document",
            name="unread",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="document",
            name="until_version",
            field=models.PositiveIntegerField(null=True),
        ),
    ]
