from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("review", "0002_shown_answer")]

    operations = [
        migrations.AlterModelTable("case", "facts_case"),
        migrations.AlterModelTable("flag", "facts_flag"),
        migrations.AlterModelTable("verification", "facts_verification"),
        migrations.AlterModelTable("shownanswer", "facts_shownanswer"),
    ]
