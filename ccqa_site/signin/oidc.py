"""The talk with the identity provider: the authorization code flow with PKCE, by Authlib."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import requests
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import MismatchingStateError
from authlib.integrations.django_client import OAuth
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _
from joserfc.errors import JoseError

from ccqa_site.signin.provider_settings import Provider, is_protected

TIMEOUT_SECONDS = 10

logger = logging.getLogger(__name__)


class Failure(Exception):
    """Its text is for the site's staff, and holds nothing of a token."""

    status = 502
    reason = "invalid reply"
    advice = _("The identity provider's reply could not be accepted. Tell your administrator.")


class Unreachable(Failure):
    status = 503
    reason = "provider unreachable"
    advice = _("The identity provider cannot be reached. Try again in a moment.")


class Denied(Failure):
    status = 403
    reason = "provider refused"
    advice = _("The identity provider did not let you in. If it should have, ask your administrator.")


class Stale(Failure):
    status = 400
    reason = "unknown state"
    advice = _("This sign-in has expired, or was begun in another browser. Start again.")


def discover(provider: Provider) -> dict[str, Any]:
    with _talking_to(provider) as client:
        return client.server_metadata


def send_to(provider: Provider, request: HttpRequest, callback: str, *, state: str, again: bool) -> HttpResponse:
    with _talking_to(provider) as client:
        return client.authorize_redirect(request, callback, state=state, **({"prompt": "login"} if again else {}))


def claims_from(provider: Provider, request: HttpRequest) -> dict[str, Any]:
    """Authlib checks the state, and the ID token's signature, issuer, audience, nonce and expiry."""
    if "error" in request.GET:
        raise Denied
    with _talking_to(provider) as client:
        token = client.authorize_access_token(request)
        # Authlib puts the checked claims here, but only if there was an ID token to check.
        claims = dict(token["userinfo"]) if "id_token" in token else {}
        if not (isinstance(subject := claims.get("sub"), str) and 0 < len(subject) <= 255 and subject.isprintable()):
            raise Failure("The provider gave no ID token with a usable subject.")
        lacks_groups = provider.groups and claim_at(claims, provider.groups_claim) is None
        lacks_name = not claims.keys() & {"preferred_username", "email"}
        if (lacks_groups or lacks_name) and "userinfo_endpoint" in client.server_metadata:
            claims = dict(client.userinfo(token=token)) | claims
        return claims


def claim_at(claims: dict[str, Any], path: str) -> Any:
    """By its whole name, which may be a URL, or else as a path such as realm_access.roles."""
    if path in claims:
        return claims[path]
    first, _dot, rest = path.partition(".")
    return claim_at(claims[first], rest) if isinstance(claims.get(first), dict) else None


@contextmanager
def _talking_to(provider: Provider) -> Iterator[Any]:
    """A new client each time: it sees new keys, and a provider that is down, before the browser is sent there."""
    client = OAuth().register(
        "provider",
        client_id=provider.client_id,
        client_secret=provider.client_secret or None,
        issuer=provider.issuer,
        server_metadata_url=f"{provider.issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={
            "scope": provider.scopes,
            "code_challenge_method": "S256",
            "default_timeout": TIMEOUT_SECONDS,
            "verify": provider.ca_file or True,
        },
    )
    try:
        _prepare(client, provider)
        yield client
    except MismatchingStateError:
        raise Stale from None
    except (Failure, requests.RequestException, AuthlibBaseError, JoseError, *_MALFORMED) as error:
        failure = _explained(error)
        logger.warning("Single sign-on failed. %s", failure)
        raise failure from None


# How a reply that is not the expected JSON surfaces.
_MALFORMED = (ValueError, KeyError, TypeError, AttributeError)


def _prepare(client: Any, provider: Provider) -> None:
    metadata = client.load_server_metadata()
    needed = ["authorization_endpoint", "token_endpoint", "jwks_uri", *(metadata.keys() & {"userinfo_endpoint"})]
    for name in needed:
        if not is_protected(metadata.get(name, "")):
            raise Failure(f"The provider's {name} is missing, or is not an https:// address.")
    methods = metadata.get("token_endpoint_auth_methods_supported", ["client_secret_basic"])
    if provider.client_secret and "client_secret_basic" not in methods:
        client.client_kwargs["token_endpoint_auth_method"] = "client_secret_post"


def _explained(error: Exception) -> Failure:
    if isinstance(error, Failure):
        return error
    if isinstance(error, requests.exceptions.SSLError):
        return Unreachable("The provider's certificate is not trusted. CCQA_OIDC_CA_FILE can name its authority.")
    if isinstance(error, requests.HTTPError) and error.response is not None:
        status = error.response.status_code
        return (Unreachable if status >= 500 else Failure)(f"The provider answered with status {status}.")
    if isinstance(error, requests.ConnectionError | requests.Timeout):
        return Unreachable(f"The provider cannot be reached ({type(error).__name__}).")
    if isinstance(error, AuthlibBaseError | JoseError):
        detail = f" {error.description!r}" if error.error in ("invalid_claim", "mismatching_issuer") else ""
        return Failure(f"The provider's reply was refused: {str(error.error)[:60]!r}{detail[:300]}.")
    return Failure(f"The provider's reply could not be read ({type(error).__name__}).")
