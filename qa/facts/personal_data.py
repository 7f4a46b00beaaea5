from django.utils.translation import gettext_lazy as _

from patients.privacy.register import PersonalData, register
from qa.facts.models import Draw, Tumour

register(
    PersonalData(
        "tumours",
        _("Tumours"),
        Tumour,
        "patient",
        {"site": _("Site"), "side": _("Side"), "diagnosed": _("Diagnosed"), "state": _("State"), "quotes": _("Quotes")},
    ),
    PersonalData("draws", _("Answers drawn for a random check"), Draw, "answer__job__version__patient"),
)
