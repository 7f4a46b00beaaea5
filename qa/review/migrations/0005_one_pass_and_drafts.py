from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("review", "0004_tumours_and_meanings"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="project",
            name="annotators",
            field=models.ManyToManyField(related_name="+", to=settings.AUTH_USER_MODEL),
        ),
        migrations.AddField(
            model_name="project",
            name="doubled_percent",
            field=models.PositiveSmallIntegerField(default=100),
        ),
        migrations.AddField(
            model_name="project",
            name="keys",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="task",
            name="draft",
            field=models.JSONField(null=True),
        ),
        migrations.AddIndex(
            model_name="projectitem",
            index=models.Index(fields=["project", "version", "tumour"], name="items_of_a_tumour"),
        ),
        migrations.AlterField(
            model_name="goldlabel",
            name="origin",
            field=models.CharField(
                choices=[
                    ("import", "Imported"),
                    ("synthetic", "The generator's truth"),
                    ("agreed", "Annotators agreed"),
                    ("single", "Labelled by one annotator"),
                    ("settled", "Settled by a curator"),
                    ("mended", "Mended after adjudication"),
                    ("review", "Born in review"),
                ],
                max_length=20,
            ),
        ),
        migrations.AlterField(
            model_name="project",
            name="design",
            field=models.CharField(
                choices=[
                    ("single", "One pass, with a sample labelled twice"),
                    ("panel", "Several annotators"),
                    ("repeat", "One annotator, two blind rounds"),
                ],
                max_length=10,
            ),
        ),
    ]
