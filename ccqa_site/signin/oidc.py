"""The talk with the identity provider: the authorization code flow with PKCE, by Authlib."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import requests
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import MismatchingStateError
from authlib.integrations.django_client import OAuth
from django.http import HttpRequest, HttpResponse
from joserfc.errors import JoseError

from ccqa_site.signin.claims import Claims, check_asked_within, check_audiences, claim_at
from ccqa_site.signin.failures import Denied, Failure, Stale, Unreachable
from ccqa_site.signin.provider_settings import Provider, is_protected

TIMEOUT_SECONDS = 10

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Reply:
    claims: Claims
    refresh_token: str = field(repr=False)


def discover(provider: Provider) -> dict[str, Any]:
    with _talking_to(provider) as client:
        return client.server_metadata


def send_to(provider: Provider, request: HttpRequest, callback: str, *, state: str, again: bool) -> HttpResponse:
    # Only max_age obliges the provider to give auth_time. At 0, some would ask over and over.
    asked = {"prompt": "login", "max_age": "300"} if again else {}
    if provider.second_factor_acr:
        asked["acr_values"] = " ".join(provider.second_factor_acr)
    with _talking_to(provider) as client:
        return client.authorize_redirect(request, callback, state=state, **asked)


def reply_to(provider: Provider, request: HttpRequest, asked_again_at: float | None) -> Reply:
    """Authlib checks the state, and the ID token's signature, issuer, nonce and expiry."""
    if "error" in request.GET:
        error, description = request.GET["error"][:60], request.GET.get("error_description", "")[:300]
        logger.warning("Single sign-on failed. The provider refused: %r %r", error, description)
        raise Denied
    with _talking_to(provider) as client:
        token = client.authorize_access_token(request)
        # Authlib puts the checked claims here, but only if there was an ID token to check.
        claims = dict(token["userinfo"]) if "id_token" in token else {}
        if not (isinstance(subject := claims.get("sub"), str) and 0 < len(subject) <= 255 and subject.isprintable()):
            raise Failure("The provider gave no ID token with a usable subject.")
        check_audiences(provider, claims)
        if asked_again_at is not None:
            check_asked_within(time.time() - asked_again_at, claims)
        if _lacks_groups(provider, claims) or not claims.keys() & {"preferred_username", "email"}:
            claims = _with_user_info(client, token, claims)
        return Reply(claims, str(token.get("refresh_token") or ""))


def refresh(provider: Provider, refresh_token: str, subject: str) -> Reply:
    """Raises `Denied` if the provider no longer honours the token."""
    with _talking_to(provider) as client:
        try:
            token = client.fetch_access_token(grant_type="refresh_token", refresh_token=refresh_token)
        except AuthlibBaseError as error:
            # Any other error is a fault of the provider or of our settings, and says nothing of the user.
            if error.error in ("invalid_grant", "access_denied", "interaction_required", "login_required"):
                raise Denied(f"The provider has ended a session: {error.error}.") from None
            raise
        claims = {"sub": subject}
        if "id_token" in token:
            claims = dict(client.parse_id_token(token, nonce=None))
            check_audiences(provider, claims)
        if claims["sub"] != subject:
            raise Failure("The provider's new ID token is about another subject.")
        if _lacks_groups(provider, claims):
            claims = _with_user_info(client, token, claims)
        return Reply(claims, str(token.get("refresh_token") or refresh_token))


def _lacks_groups(provider: Provider, claims: Claims) -> bool:
    return bool(provider.groups) and claim_at(claims, provider.groups_claim) is None


def _with_user_info(client: Any, token: dict[str, Any], claims: Claims) -> Claims:
    if "userinfo_endpoint" not in client.server_metadata:
        return claims
    # Authlib compares the subject with the one under that key.
    return dict(client.userinfo(token={**token, "userinfo": claims})) | claims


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
