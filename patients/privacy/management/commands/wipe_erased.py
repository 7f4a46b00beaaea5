from typing import Any

from patients.commands import Outcome, SiteCommand
from patients.errors import Refusal
from patients.privacy import wiping


class Command(SiteCommand):
    help = "Clear the database's files of erased rows. An erasure does this itself, and says if it could not."

    def run(self, **options: Any) -> Outcome:
        if not wiping.wipe():
            raise Refusal(wiping.FAILED)
        return Outcome({"wiped": True}, "The database's files are cleared.")
