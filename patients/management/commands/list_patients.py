from typing import Any

from django.db.models import Count, Q

from ccqa_core.commands import Outcome
from patients import access, audit
from patients.audit import SYSTEM
from patients.commands import SiteCommand


class Command(SiteCommand):
    help = "List the patients, with the number of documents in each record."

    def run(self, **options: Any) -> Outcome:
        in_record = Count("documents", filter=Q(documents__until_version=None))
        patients = access.visible_patients(SYSTEM).filter(merged_into=None).annotate(count=in_record).order_by("pk")
        audit.record_each(SYSTEM, "list", (patient.public_id for patient in patients))
        rows = [{"id": p.identifier, "documents": p.count, "source": p.source} for p in patients]
        lines = [f"{row['id']}\t{row['documents']}\t{row['source']}" for row in rows]
        return Outcome(rows, "\n".join(["id\tdocuments\tsource", *lines]) if rows else "There are no patients yet.")
