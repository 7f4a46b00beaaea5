from typing import Any

from ccqa_core.commands import Outcome
from patients import audit
from patients.commands import SiteCommand
from patients.search import indexing


class Command(SiteCommand):
    help = "Build the search index again from the records."

    def run(self, **options: Any) -> Outcome:
        audit.record(audit.SYSTEM, "rebuild_search")
        size = indexing.rebuild()
        return Outcome(size._asdict(), f"Indexed {size.documents:,} entries, with {size.words:,} different words.")
