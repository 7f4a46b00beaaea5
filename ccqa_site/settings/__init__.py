"""Everything that differs between sites comes from the environment; docs/running-a-site.md lists it."""

import secrets
from pathlib import Path

from ccqa_site import environment as env
from ccqa_site.settings.api import *  # noqa: F403
from ccqa_site.settings.audit import *  # noqa: F403
from ccqa_site.settings.broker import *  # noqa: F403
from ccqa_site.settings.cohorts import *  # noqa: F403
from ccqa_site.settings.database import *  # noqa: F403
from ccqa_site.settings.engine import *  # noqa: F403
from ccqa_site.settings.folders import *  # noqa: F403
from ccqa_site.settings.folders import CCQA_HOME
from ccqa_site.settings.imports import *  # noqa: F403
from ccqa_site.settings.operations import *  # noqa: F403
from ccqa_site.settings.signin import *  # noqa: F403
from ccqa_site.settings.transport import *  # noqa: F403

_package = Path(__file__).resolve().parent.parent
# A wheel carries templates and static files inside this package; a checkout has them beside it.
_assets = _package if (_package / "templates").is_dir() else _package.parent

CCQA_WATCH_SHARE = env.share("CCQA_WATCH_SHARE", 0.05, ends_allowed=True)
CCQA_READ_AHEAD = env.flag("CCQA_READ_AHEAD", default=True)
CCQA_MAX_ERROR = env.share("CCQA_MAX_ERROR", 0.05)
CCQA_MAX_MISSED = env.share("CCQA_MAX_MISSED", 0.02)
CCQA_ERROR_CONFIDENCE = env.share("CCQA_ERROR_CONFIDENCE", 0.95)

# Until `ccqa init` has written a key, nothing is served, and a throwaway one lets `init` itself start.
SECRET_KEY_FILE = CCQA_HOME / "secret_key"
THROWAWAY_KEY = secrets.token_urlsafe(50)
SECRET_KEY = env.secret("CCQA_SECRET_KEY", SECRET_KEY_FILE) or THROWAWAY_KEY
DEBUG = False

INSTALLED_APPS = [
    "ccqa_site",
    "ccqa_site.api",
    "ccqa_site.operations",
    "ccqa_site.signin",
    "patients",
    "patients.search",
    "patients.imports",
    "patients.privacy",
    "patients.duplicates",
    "qa.answers",
    "qa.facts",
    "qa.review",
    "qa.chart",
    "qa.registry",
    "qa.evaluation",
    "qa.validation",
    "qa.tuning",
    "qa.promotion",
    "qa.cohorts",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.humanize",
    "django.contrib.staticfiles",
    "django_htmx",
    "django_otp.plugins.otp_totp",
]
MIDDLEWARE = [
    "ccqa_site.operations.middleware.observe",
    "ccqa_site.proxies.forwarded",
    "ccqa_site.middleware.private_pages",
    "ccqa_site.middleware.refuse_unsafe_requests",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "ccqa_site.middleware.host_only_cookies",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "ccqa_site.signin.middleware.SessionUser",
    "patients.audit.middleware.log_refusals",
    "patients.duplicates.middleware.MergedAwayPage",
    "django_htmx.middleware.HtmxMiddleware",
    "ccqa_site.signin.middleware.SignInRequired",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
ROOT_URLCONF = "ccqa_site.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_assets / "templates"],
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "ccqa_site.navigation.frame",
                "ccqa_site.signin.middleware.session_clock",
            ],
            "builtins": [
                "django.contrib.humanize.templatetags.humanize",
                "django.templatetags.i18n",
                "qa.chart.formats",
                "qa.chart.overview.words",
                "ccqa_site.form_fields",
            ],
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [_assets / "static"]
WHITENOISE_USE_FINDERS = True

LANGUAGE_CODE = "en-gb"
LANGUAGES = [("en-gb", "English"), ("fi", "Suomi")]
LOCALE_PATHS = [_package / "locale"]
FORMAT_MODULE_PATH = "ccqa_site.formats"
LANGUAGE_COOKIE_AGE = 365 * 24 * 60 * 60
TIME_ZONE = env.time_zone("CCQA_TIME_ZONE", "UTC")
USE_TZ = True
