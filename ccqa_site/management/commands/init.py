from typing import Any

from django.conf import settings

from ccqa_core.commands import Outcome
from ccqa_site import home
from patients.commands import SiteCommand


class Command(SiteCommand):
    help = "Create the data folder and the database, or upgrade them."
    needs_home = False

    def run(self, **options: Any) -> Outcome:
        home.create_or_upgrade()
        return Outcome({"home": str(settings.CCQA_HOME)}, f"CCQA is ready in {settings.CCQA_HOME}.")
