from django.contrib.auth import views as auth
from django.contrib.auth.decorators import login_not_required
from django.urls import include, path
from django.views.i18n import set_language

from ccqa_site import navigation, status

urlpatterns = [
    path("", navigation.home, name="home"),
    path("sign-in/", auth.LoginView.as_view(template_name="site/sign_in.html"), name="sign-in"),
    path("sign-out/", auth.LogoutView.as_view(), name="sign-out"),
    path(
        "password/",
        auth.PasswordChangeView.as_view(template_name="site/password.html", success_url="/"),
        name="password",
    ),
    path("language/", login_not_required(set_language), name="language"),
    path("status/", status.status_page, name="status"),
    path("", include("patients.urls")),
    path("", include("patients.search.urls")),
    path("", include("qa.chart.urls")),
    path("", include("qa.review.urls")),
    path("", include("qa.registry.urls")),
    path("", include("qa.evaluation.urls")),
    path("", include("qa.evaluation.model_urls")),
    path("", include("qa.cohorts.urls")),
]
