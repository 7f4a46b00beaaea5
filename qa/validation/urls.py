from django.urls import include, path

from qa.validation.views import doubts, report, validations

_curators = [
    path("", validations.validation_list, name="validations"),
    path("new/", validations.new_validation, name="new-validation"),
    path("<int:validation_id>/", validations.validation, name="validation"),
    path("<int:validation_id>/progress/", validations.progress, name="validation-progress"),
    path("calibrators/<int:calibrator_id>/report/", report.report, name="validation-report"),
    path("calibrators/<int:calibrator_id>/labels/", doubts.doubt_list, name="doubtful-labels"),
    path("calibrators/<int:calibrator_id>/labels/<int:item_id>/", doubts.doubt, name="doubtful-label"),
]
urlpatterns = [path("validation/", include(_curators))]
