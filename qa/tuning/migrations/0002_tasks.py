from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("tuning", "0001_initial")]

    operations = [
        migrations.AlterField(
            model_name="tuning",
            name="claim",
            field=models.UUIDField(db_index=True, null=True),
        ),
        migrations.AlterField(
            model_name="tuning",
            name="finished_at",
            field=models.DateTimeField(db_index=True, null=True),
        ),
    ]
