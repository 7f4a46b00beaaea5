from typing import Any

from django.db.models import QuerySet
from django.dispatch import receiver
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from patients.duplicates.signals import copies_erasing
from patients.models import Document
from patients.privacy.register import PersonalData, register
from patients.privacy.withholding import quoted_documents
from qa.facts.models import CourseEvent, Draw, EntryReading, Tumour


def _as_they_stand(rows: QuerySet[CourseEvent]) -> dict[int, dict[str, Any]]:
    """With a person's corrections."""
    return {
        row.pk: {
            "event": f"{(event := row.event).name} {event.value}".strip(),
            "status": str(event.status),
            "start": event.start,
            "end": event.end,
            "quotes": event.quotes,
        }
        for row in rows
    }


register(
    PersonalData(
        "tumours",
        _("Tumours"),
        Tumour,
        "patient",
        {"site": _("Site"), "side": _("Side"), "diagnosed": _("Diagnosed"), "state": _("State"), "quotes": _("Quotes")},
    ),
    PersonalData(
        "events",
        _("Events of the disease's course"),
        CourseEvent,
        "patient",
        {
            "kind": _("Kind"),
            "event": _("Event"),
            "status": _("Status"),
            "start": pgettext_lazy("of an event", "Start"),
            "end": pgettext_lazy("of an event", "End"),
            "state": _("State"),
            "quotes": _("Quotes"),
        },
        derived=_as_they_stand,
        made_from=lambda row: set() if row["stands_alone"] else quoted_documents(row),
    ),
    PersonalData(
        "entry_readings",
        _("Entries read for events"),
        EntryReading,
        "document__patient",
        omit=["verdicts"],
        made_from=lambda row: {row["document"]},
    ),
    PersonalData("draws", _("Answers drawn for a random check"), Draw, "answer__job__version__patient"),
)


@receiver(copies_erasing)
def _erase_events(documents: list[Document], **kwargs: Any) -> None:
    """An event that quotes them may be the erased patient's."""
    ids = {each.pk for each in documents}
    EntryReading.objects.filter(document__in=ids).delete()
    for row in CourseEvent.objects.filter(patient__in={each.patient_id for each in documents}):
        own = [quote for quote in row.found.get("quotes", ()) if quote["document"] not in ids]
        if own != row.found.get("quotes", []):
            rows = CourseEvent.objects.filter(pk=row.pk)
            if own:
                rows.update(found=row.found | {"quotes": own})
            elif row.decided and not row.found_then:  # a person added it before the model found it
                rows.update(found={}, reopened=False)
            else:
                rows.delete()
