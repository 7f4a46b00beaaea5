from django.utils.translation import gettext_lazy as _

from patients.privacy.register import PersonalData, register, register_unexported
from qa.validation.models import AskedAhead, DrawnPatient, LabelCheck

register(
    PersonalData("validation_draws", _("Drawn for a validation"), DrawnPatient, "patient"),
    PersonalData("label_checks", _("Labels that were checked again"), LabelCheck, "label__version__patient"),
)
register_unexported(AskedAhead, "It only ties a question, which is exported, to a validation.")
