"""A search sealed for the page's address, so that Back and Reload return to it.

The key comes from the session's own, which signing out destroys. So the server stores no words, and what stays in a
browser's history or a proxy's log cannot be opened.
"""

import base64
import json
from typing import NamedTuple

from cryptography.fernet import Fernet, InvalidToken
from django.http import HttpRequest
from django.utils.crypto import salted_hmac

PARAMETER = "kept"
# The length of a name would tell something of it.
PADDED_TO = 64


class Search(NamedTuple):
    text: str = ""
    page: str = ""


def address(request: HttpRequest, search: Search, path: str = "") -> str:
    """Of this page, or of the one at `path`."""
    path = path or request.path
    if not any(search):
        return path
    plain = json.dumps(search, ensure_ascii=False).encode()
    sealed = _cipher(request, path).encrypt(plain + b" " * (-len(plain) % PADDED_TO))
    return f"{path}?{PARAMETER}={sealed.decode()}"


def search_of(request: HttpRequest) -> Search:
    """What was posted, or else what the address holds. That of another session holds nothing."""
    if request.method == "POST":
        return Search(request.POST.get("search", "").replace("\0", " ").strip(), request.POST.get("page", "")[:9])
    try:
        return Search(*json.loads(_cipher(request, request.path).decrypt(request.GET.get(PARAMETER, "").encode())))
    except InvalidToken:
        return Search()


def _cipher(request: HttpRequest, path: str) -> Fernet:
    key = salted_hmac(__name__, f"{request.session.session_key} {path}", algorithm="sha256")
    return Fernet(base64.urlsafe_b64encode(key.digest()))
