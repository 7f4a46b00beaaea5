from typing import Any

from ccqa_core.commands import Outcome
from ccqa_core.errors import Refusal
from patients.commands import SiteCommand
from patients.privacy import secure_delete


class Command(SiteCommand):
    help = "Clear the databases' files of erased rows. An erasure does this itself, and says if it could not."

    def run(self, **options: Any) -> Outcome:
        if not secure_delete.wipe():
            raise Refusal(secure_delete.FAILED)
        return Outcome({"wiped": True}, "The database's files are cleared.")
