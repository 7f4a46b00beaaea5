from django.contrib.auth.decorators import login_not_required
from django.urls import include, path
from django.views.i18n import set_language

from ccqa_site import navigation

urlpatterns = [
    path("", navigation.home, name="home"),
    path("", include("ccqa_site.signin.urls")),
    path("language/", login_not_required(set_language), name="language"),
    path("", include("patients.imports.pages.urls")),
    path("", include("patients.records.urls")),
    path("", include("patients.search.urls")),
    path("", include("patients.duplicates.urls")),
    path("", include("qa.chart.urls")),
    path("", include("qa.review.urls")),
    path("", include("qa.registry.urls")),
    path("", include("qa.evaluation.urls")),
    path("", include("qa.validation.urls")),
    path("", include("qa.cohorts.urls")),
    path("", include("ccqa_site.api.urls")),
    path("", include("ccqa_site.operations.urls")),
    path("", include("patients.access.urls")),
    path("", include("patients.audit.urls")),
    path("", include("patients.privacy.urls")),
    path("", include("qa.tuning.urls")),
    path("", include("qa.promotion.urls")),
]

handler500 = "ccqa_site.outages.server_error"
