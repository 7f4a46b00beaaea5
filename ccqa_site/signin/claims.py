"""What the provider's claims say: whom the token is for, when and how the user was asked, and their groups."""

import logging
from typing import Any

from ccqa_site.signin.failures import Failure, GroupsUnknown, NotAskedAgain, TooManyGroups
from ccqa_site.signin.provider_settings import Provider, Rights

Claims = dict[str, Any]

# The provider's times are whole seconds, and its hosts' clocks differ a little.
_SLACK_SECONDS = 5
# Values of `amr`, from RFC 8176: what one knows, has and is.
_FACTORS = (
    {"pwd", "pin", "kba"},
    {"otp", "hwk", "swk", "sc", "sms", "tel"},
    {"fpt", "face", "iris", "retina", "vbm"},
)

logger = logging.getLogger(__name__)


def claim_at(claims: Claims, path: str) -> Any:
    """By its whole name, which may be a URL, or else as a path such as realm_access.roles."""
    if path in claims:
        return claims[path]
    first, _dot, rest = path.partition(".")
    return claim_at(claims[first], rest) if isinstance(claims.get(first), dict) else None


def check_audiences(provider: Provider, claims: Claims) -> None:
    """OpenID Connect Core 3.1.3.7 asks for this. Authlib only looks for our own among them."""
    trusted = (provider.client_id, *provider.trusted_audiences)
    if others := [each for each in _listed(claims["aud"]) if each not in trusted]:
        raise Failure(
            f"The ID token is also meant for {str(others[0])[:100]!r}. "
            "Remove that audience at the provider, or list it in CCQA_OIDC_TRUSTED_AUDIENCES."
        )


def check_asked_within(seconds: float, claims: Claims) -> None:
    """Both times are the provider's, so its clock need not agree with ours."""
    if not isinstance(asked_at := claims.get("auth_time"), int | float):
        raise NotAskedAgain("The ID token has no auth_time, although max_age was sent. Have the provider add it.")
    if not claims["iat"] - asked_at <= seconds + _SLACK_SECONDS:
        raise NotAskedAgain("The ID token's auth_time is from before this sign-in: the provider ignored prompt=login.")


def shows_second_factor(provider: Provider, claims: Claims) -> bool:
    methods = set(map(str, _listed(claims.get("amr"))))
    kinds = sum(not methods.isdisjoint(kind) for kind in _FACTORS)
    return "mfa" in methods or kinds > 1 or claims.get("acr") in provider.second_factor_acr


def rights_from(provider: Provider, claims: Claims) -> Rights | None:
    """None at a site that gives rights by hand. Raises where the groups cannot be told, which is not having none."""
    if not provider.groups:
        return None
    groups = _groups(provider, claims)
    # Keycloak gives a group as its path. One under a parent is not the top-level group of that name.
    held = {*groups, *(group.removeprefix("/") for group in groups)}
    matched = held & provider.groups.keys()
    missed = {_last_part(name) for name in provider.groups.keys() - matched}
    if near := [group for group in groups if _last_part(group) in missed and not {group, group[1:]} & matched]:
        hint = f"The provider names the group {near[0][:200]!r}, which CCQA_OIDC_GROUPS spells otherwise."
        if not matched:
            raise GroupsUnknown(hint)
        logger.warning("%s It gives no rights.", hint)
    rights = Rights()
    for name in matched:
        rights |= provider.groups[name]
    return rights


def _groups(provider: Provider, claims: Claims) -> list[str]:
    name = provider.groups_claim
    if (given := claim_at(claims, name)) is None:
        if claim_at(claims, f"_claim_names.{name}") or claims.get("hasgroups"):
            raise TooManyGroups(
                "The user has too many groups for a token. Have the provider send only the groups that are assigned "
                "to CCQA, or use application roles with CCQA_OIDC_GROUPS_CLAIM=roles."
            )
        raise GroupsUnknown(
            f"The provider gave no claim {name!r}. The user is in no group, or CCQA_OIDC_GROUPS_CLAIM or "
            "CCQA_OIDC_SCOPES is wrong."
        )
    if not all(isinstance(each, str) for each in _listed(given)):
        raise GroupsUnknown(f"The claim {name!r} is not a list of names. Check CCQA_OIDC_GROUPS_CLAIM.")
    return _listed(given)


def _last_part(group: str) -> str:
    return group.rpartition("/")[2].casefold()


def _listed(claim: Any) -> list[Any]:
    return claim if isinstance(claim, list) else [claim]
