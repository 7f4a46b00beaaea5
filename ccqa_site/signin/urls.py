from django.contrib.auth.views import LogoutView
from django.urls import path

from ccqa_site.signin.views import account, local, sso

urlpatterns = [
    path("sign-in/", local.sign_in, name="sign-in"),
    path("sign-in/code/", local.code, name="sign-in-code"),
    path("sign-in/enrol/", local.enrol, name="sign-in-enrol"),
    path("sign-in/sso/", sso.start, name="sso"),
    path("sign-in/sso/callback/", sso.callback, name="sso-callback"),
    path("sign-out/", LogoutView.as_view(), name="sign-out"),
    path("session/", account.session, name="session"),
    path("account/", account.account, name="account"),
    path("account/second-factor/", account.enrol, name="second-factor"),
    path("password/", account.password, name="password"),
]
