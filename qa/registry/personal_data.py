from django.utils.translation import gettext_lazy as _

from patients.privacy.register import PersonalData, register, register_typed, register_unexported
from qa.registry.models import Batch, Row, SignOff

register(
    PersonalData(
        "registry_rows", _("Places in registry tables and clinic lists"), Row, "patient", {"batch__name": _("Name")}
    ),
    PersonalData("sign_offs", _("Sign-offs"), SignOff, "row__patient"),
)
register_unexported(Row.jobs.through, "It only joins rows and questions that are exported.")
register_typed(Batch, "name")
