"""What a site says of its identity provider. The settings read it, so it imports no model."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from ccqa_site import environment as env

# As patients.roles has them, which cannot be imported before the settings are.
ROLES = ("clinician", "annotator", "curator", "reviewer", "analyst", "privacy_officer", "administrator")


@dataclass(frozen=True)
class Rights:
    roles: frozenset[str] = frozenset()
    units: frozenset[str] = frozenset()

    def __or__(self, other: "Rights") -> "Rights":
        return Rights(self.roles | other.roles, self.units | other.units)


@dataclass(frozen=True)
class Provider:
    issuer: str
    client_id: str
    client_secret: str = field(default="", repr=False)
    name: str = ""
    scopes: str = "openid profile email"
    ca_file: str = ""
    groups_claim: str = "groups"
    # With any, the provider decides roles and units at each sign-in.
    groups: dict[str, Rights] = field(default_factory=dict)
    trusted_audiences: tuple[str, ...] = ()
    # Values of `acr` that stand for a second factor.
    second_factor_acr: tuple[str, ...] = ()
    # The site's word that the provider demands one, whatever its tokens show.
    trust_second_factor: bool = False


def provider_from_environment() -> Provider | None:
    issuer, client_id = env.text("CCQA_OIDC_ISSUER"), env.text("CCQA_OIDC_CLIENT_ID")
    if not (issuer or client_id):
        return None
    if not (issuer and client_id):
        raise ImproperlyConfigured("Single sign-on needs both CCQA_OIDC_ISSUER and CCQA_OIDC_CLIENT_ID.")
    if not is_protected(issuer):
        raise ImproperlyConfigured(f"CCQA_OIDC_ISSUER must be an https:// address, not {issuer!r}.")
    scopes = env.text("CCQA_OIDC_SCOPES", Provider.scopes).replace(",", " ").split()
    if (ca_file := env.text("CCQA_OIDC_CA_FILE")) and not Path(ca_file).is_file():
        raise ImproperlyConfigured(f"CCQA_OIDC_CA_FILE names {ca_file}, which is not a file.")
    return Provider(
        issuer=issuer,
        client_id=client_id,
        client_secret=env.text("CCQA_OIDC_CLIENT_SECRET"),
        name=env.text("CCQA_OIDC_NAME"),
        scopes=" ".join(dict.fromkeys(["openid", *scopes])),
        ca_file=ca_file,
        groups_claim=env.text("CCQA_OIDC_GROUPS_CLAIM", Provider.groups_claim),
        groups=parse_groups(env.text("CCQA_OIDC_GROUPS", "{}")),
        trusted_audiences=tuple(env.items("CCQA_OIDC_TRUSTED_AUDIENCES")),
        second_factor_acr=tuple(env.items("CCQA_OIDC_SECOND_FACTOR_ACR")),
        trust_second_factor=env.flag("CCQA_OIDC_TRUST_SECOND_FACTOR"),
    )


def is_protected(url: str) -> bool:
    """By TLS, or by never leaving the machine."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    local = parts.hostname in ("localhost", "127.0.0.1", "::1")
    return bool(parts.hostname) and (parts.scheme == "https" or (parts.scheme == "http" and local))


def parse_groups(text: str) -> dict[str, Rights]:
    try:
        groups = json.loads(text)
    except ValueError as error:
        raise ImproperlyConfigured(f"CCQA_OIDC_GROUPS is not JSON: {error}.") from None
    if not isinstance(groups, dict):
        raise ImproperlyConfigured('CCQA_OIDC_GROUPS must be like {"GROUP": {"roles": [...], "units": [...]}}.')
    return {name: _rights(name, given) for name, given in groups.items()}


def _rights(group: str, given: object) -> Rights:
    where = f"In CCQA_OIDC_GROUPS, {group!r}"
    if not isinstance(given, dict) or not set(given) <= {"roles", "units"}:
        raise ImproperlyConfigured(f'{where} takes "roles" and "units", and nothing else.')
    for key, names in given.items():
        if not isinstance(names, list) or not all(isinstance(n, str) and 0 < len(n.strip()) <= 100 for n in names):
            raise ImproperlyConfigured(f'{where} needs "{key}" to be a list of names of 1 to 100 characters.')
    if unknown := set(given.get("roles", ())) - set(ROLES):
        raise ImproperlyConfigured(f"{where} has the unknown role {min(unknown)!r}. Roles are: {', '.join(ROLES)}.")
    return Rights(frozenset(given.get("roles", ())), frozenset(unit.strip() for unit in given.get("units", ())))
