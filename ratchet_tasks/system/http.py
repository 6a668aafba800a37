"""One HTTP request, bounded in time and size."""

import base64
import ipaddress
import ssl
import urllib.error
import urllib.parse
import urllib.request
from http.client import HTTPException

from ratchet_tasks.system.cancel import Cancel


def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return address.is_loopback or address.is_unspecified


def request(
    url: str, cancel: Cancel, seconds: float, *, json: bytes | None = None, limit: int = 0, token: str = ""
) -> tuple[int, bytes]:
    """The status and at most `limit` bytes of the body. Redirects are not followed."""
    parts = urllib.parse.urlsplit(url)
    local = is_loopback(parts.hostname or "")
    opener = urllib.request.OpenerDirector()
    opener.add_handler(urllib.request.ProxyHandler({} if local else None))
    opener.add_handler(urllib.request.HTTPHandler())
    if parts.scheme == "https":
        # A development server on this machine signs its own certificate.
        context = ssl._create_unverified_context() if local else None
        opener.add_handler(urllib.request.HTTPSHandler(context=context))
    headers = {"Accept": "*/*"} | ({"Content-Type": "application/json"} if json else {})
    if token:
        headers["Authorization"] = f"Bearer {token}"
    elif parts.username:
        login = urllib.parse.unquote(f"{parts.username}:{parts.password or ''}")
        headers["Authorization"] = f"Basic {base64.b64encode(login.encode()).decode()}"
    address = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    address = urllib.parse.quote(address, safe="%/:?#[]@!$&'()*+,;=")

    def exchange() -> tuple[int, bytes]:
        try:
            with opener.open(urllib.request.Request(address, json, headers), timeout=seconds) as response:
                return response.status, response.read(limit)
        except urllib.error.URLError as error:
            raise error.reason if isinstance(error.reason, OSError) else error from None
        except HTTPException as error:
            raise ConnectionError(f"not an HTTP answer: {error!r}") from None

    return cancel.call(exchange, seconds)
