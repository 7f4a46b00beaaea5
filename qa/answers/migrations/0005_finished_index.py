from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("answers", "0004_tuned_models"),
    ]

    operations = [
        migrations.AlterField(
            model_name="job",
            name="finished_at",
            field=models.DateTimeField(db_index=True, null=True),
        ),
    ]
