"""The client's IP address, which a forged X-Forwarded-For header cannot change."""

import logging
import re
from functools import cache, lru_cache
from ipaddress import IPv6Address, ip_address

from django.conf import settings
from django.http import HttpRequest

logger = logging.getLogger(__name__)
# Some proxies append the port: 203.0.113.9:51234 or [2001:db8::1]:51234.
_HOST_AND_PORT = re.compile(r"\[(.+)\](?::\d+)?|([\d.]+):\d+")


def get_client_ip(request: HttpRequest) -> str:
    """Each proxy appends its peer's address, so only the last ENTREE_PROXIES entries count."""
    peer, is_public = _parse_address(request.META.get("REMOTE_ADDR", ""))
    forwarded = request.META.get("HTTP_X_FORWARDED_FOR")
    if not forwarded or is_public:
        return peer
    if not settings.ENTREE_PROXIES:
        _warn_of_unknown_proxy()
        return peer
    entry = forwarded.split(",")[-settings.ENTREE_PROXIES :][0].strip()
    return _parse_address(entry[:60])[0] or peer


@lru_cache(maxsize=4096)
def _parse_address(text: str) -> tuple[str, bool]:
    """Return `(address, is_public)`. The address is "" if `text` is invalid."""
    if match := _HOST_AND_PORT.fullmatch(text):
        text = match[1] or match[2]
    try:
        address = ip_address(text)
    except ValueError:
        return "", False
    if isinstance(address, IPv6Address):
        # One subscriber holds a whole /64, and could use a new address for every request.
        network = IPv6Address(int(address) >> 64 << 64)
        address = address.ipv4_mapped or (address if address.is_loopback else network)
    return str(address), address.is_global


@cache
def _warn_of_unknown_proxy() -> None:
    logger.warning(
        "Ignoring X-Forwarded-For. Behind a reverse proxy, set ENTREE_PROXIES=1, "
        "or all diners share one rate limit."
    )
