from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("answers", "0010_tumours_and_tasks"),
    ]

    operations = [
        migrations.CreateModel(
            name="WorkerCrash",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("host", models.CharField(max_length=300)),
                ("cause", models.CharField(choices=[("died", "Died"), ("hung", "Hung")], max_length=10)),
                ("at", models.DateTimeField()),
            ],
        ),
        migrations.AddField(
            model_name="job",
            name="paused",
            field=models.BooleanField(default=False),
        ),
    ]
