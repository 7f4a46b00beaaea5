"""Takes the client's address and scheme from forwarded headers, but only when a trusted proxy sent them."""

import re
from ipaddress import IPv4Address, IPv6Address, ip_address

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from ccqa_site.middleware import Handler

Address = IPv4Address | IPv6Address

_WITH_PORT = re.compile(r"\[(.*)\](?::\d+)?|([\d.]+):\d+")


def forwarded(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        environ = request.META
        hops, scheme = environ.pop("HTTP_X_FORWARDED_FOR", ""), environ.pop("HTTP_X_FORWARDED_PROTO", "")
        peer = parse_address(environ.get("REMOTE_ADDR", ""))
        proxied = peer is not None and _trusted(peer)
        scheme = scheme.rpartition(",")[2].strip().lower()
        if peer and proxied:
            environ["REMOTE_ADDR"] = str(client_behind(peer, hops))
        if proxied and scheme in ("http", "https"):
            environ["wsgi.url_scheme"] = scheme
        elif settings.CCQA_HTTPS and (proxied or not settings.CCQA_TRUSTED_PROXIES):
            # The site says that TLS ends before us, and nothing says otherwise. A redirect would never end.
            environ["wsgi.url_scheme"] = "https"
        return get_response(request)

    return middleware


def client_behind(proxy: Address, hops: str) -> Address:
    """Each proxy appends its own peer, so whatever stands before the last stranger is that stranger's word."""
    client = proxy
    for hop in reversed(hops.split(",")):
        if not _trusted(client) or (earlier := parse_address(hop)) is None:
            break
        client = earlier
    return client


def parse_address(text: str) -> Address | None:
    text = text.strip()
    if with_port := _WITH_PORT.fullmatch(text):
        text = with_port[1] or with_port[2] or ""
    try:
        address = ip_address(text.partition("%")[0])  # a zone may be any text
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def _trusted(address: Address) -> bool:
    return any(address in network for network in settings.CCQA_TRUSTED_PROXIES)
