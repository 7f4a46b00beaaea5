from django.utils.translation import gettext_lazy as _

from patients.privacy.register import PersonalData, register
from qa.facts.models import Tumour

register(
    PersonalData(
        "tumours",
        _("Tumours"),
        Tumour,
        "patient",
        {"site": _("Site"), "side": _("Side"), "diagnosed": _("Diagnosed"), "state": _("State"), "quotes": _("Quotes")},
    )
)
