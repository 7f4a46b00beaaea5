"""Host names, HTTPS and the proxy before the application. docs/signing-in.md explains them."""

from ipaddress import ip_network

from django.core.exceptions import ImproperlyConfigured

from ccqa_site import environment as env

LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "[::1]")
ALLOWED_HOSTS = env.items("CCQA_ALLOWED_HOSTS", ",".join(LOOPBACK_HOSTS))

try:
    CCQA_TRUSTED_PROXIES = [ip_network(each) for each in env.items("CCQA_TRUSTED_PROXIES")]
except ValueError as _error:
    raise ImproperlyConfigured(
        f"CCQA_TRUSTED_PROXIES takes addresses or networks, such as 127.0.0.1,10.2.0.0/24: {_error}."
    ) from None

SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = LANGUAGE_COOKIE_SECURE = CCQA_HTTPS = env.flag("CCQA_HTTPS")
# Strict would hide the session from a link in the record system, and from the identity provider's way back.
SESSION_COOKIE_SAMESITE = CSRF_COOKIE_SAMESITE = LANGUAGE_COOKIE_SAMESITE = "Lax"
LANGUAGE_COOKIE_HTTPONLY = True
CCQA_COOKIE_PREFIX = "__Host-" if CCQA_HTTPS else ""
WHITENOISE_ALLOW_ALL_ORIGINS = False

if CCQA_HTTPS:
    CSRF_TRUSTED_ORIGINS = [f"https://{host}" for host in ALLOWED_HOSTS]
    SECURE_SSL_REDIRECT = True
    SECURE_HSTS_SECONDS = env.integer("CCQA_HSTS_SECONDS", 365 * 24 * 60 * 60)
    # Both reach only names under the application's own, and preloading also takes an application to the browsers' list.
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
elif set(ALLOWED_HOSTS) <= set(LOOPBACK_HOSTS):
    # These four ask for HTTPS. No browser on another machine is served, so there is no network to protect.
    SILENCED_SYSTEM_CHECKS = ["security.W004", "security.W008", "security.W012", "security.W016"]
