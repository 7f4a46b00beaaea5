"""Passwords, the second factor, sessions and single sign-on. docs/signing-in.md explains them."""

from django.core.exceptions import ImproperlyConfigured

from ccqa_site import environment as env
from ccqa_site.settings.transport import CCQA_HTTPS
from ccqa_site.signin.provider_settings import provider_from_environment

AUTH_USER_MODEL = "patients.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 12}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
    {"NAME": "ccqa_site.signin.password_words.SiteWordsValidator"},
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "sign-in"
LOGIN_REDIRECT_URL = "home"

CCQA_IDLE_SECONDS = 60 * env.integer("CCQA_IDLE_MINUTES", 15, minimum=1)
SESSION_COOKIE_AGE = 60 * 60 * env.integer("CCQA_SESSION_HOURS", 10, minimum=1)
SESSION_EXPIRE_AT_BROWSER_CLOSE = True

CCQA_REQUIRE_SECOND_FACTOR = env.flag("CCQA_REQUIRE_SECOND_FACTOR", default=CCQA_HTTPS)
OTP_TOTP_ISSUER = "CCQA"
# Following a phone's clock would let each accepted code move the window further from the true time.
OTP_TOTP_SYNC = False

CCQA_OIDC = provider_from_environment()
# How long a session, and a person's API tokens, outlast the provider's last word for that person.
CCQA_OIDC_SESSION_MINUTES = env.integer("CCQA_OIDC_SESSION_MINUTES", 60, minimum=10)
CCQA_OIDC_TOKEN_DAYS = env.integer("CCQA_OIDC_TOKEN_DAYS", 7, minimum=1)
CCQA_PASSWORD_SIGN_IN = env.flag("CCQA_PASSWORD_SIGN_IN", default=True)
CCQA_FALLBACK_ACCOUNTS = env.items("CCQA_FALLBACK_ACCOUNTS")
if not (CCQA_PASSWORD_SIGN_IN or CCQA_OIDC):
    raise ImproperlyConfigured("With CCQA_PASSWORD_SIGN_IN off and no CCQA_OIDC_ISSUER, nobody could sign in.")
