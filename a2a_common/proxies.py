"""Chooses the proxy for an address, from the settings that most programs follow."""

import re
from urllib.request import getproxies, proxy_bypass

import httpx

# This machine: localhost, app.localhost, 127.0.0.1, 0.0.0.0, ::1
LOOPBACK = re.compile(r"(.+\.)?localhost\.?|127(\.\d+){3}|0\.0\.0\.0|::1?")


def proxy_for(url: httpx.URL) -> str | None:
    """Follow HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and NO_PROXY, but reach this machine directly."""
    if LOOPBACK.fullmatch(url.host) or _is_in_no_proxy(url):
        return None

    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if proxy and "://" not in proxy:
        return f"http://{proxy}"
    return proxy


def _is_in_no_proxy(url: httpx.URL) -> bool:
    address = url.netloc.decode()  # the host, with its port if the URL has one
    if proxy_bypass(address):
        return True

    # httpx also accepts a * in a list, an IPv6 address with no brackets, and a scheme.
    entries = getproxies().get("no", "").replace(",", " ").split()
    our_names = ["*", url.host, f"{url.scheme}://{url.host}", f"{url.scheme}://{address}"]
    return any(entry in our_names for entry in entries)
