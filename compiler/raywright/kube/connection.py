"""Requests to the API server, each bounded in time."""

from __future__ import annotations

import json
import re
import ssl
import time
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple
from urllib.parse import unquote, urlencode

import urllib3

from raywright.diagnostic import RaywrightError, quoted
from raywright.document import dig
from raywright.kube.errors import AccessError, ConflictError, UnavailableError, Unreachable
from raywright.kube.kubeconfig import Access, find_access
from raywright.masking import mask_text
from raywright.version import __version__

CONNECT_SECONDS = 10.0
REQUEST_SECONDS = 20.0
# No attempt starts later than this after the first, whatever the server asks for.
RETRY_SECONDS = 25.0
PAUSES = (0.25, 0.5, 1.0, 2.0, 4.0)
PARALLEL_REQUESTS = 8

_NO_RIGHTS = re.compile(r'User ".*" cannot |attempting to grant RBAC')
_MISSING_RIGHT = re.compile(r'User "(.*?)" cannot (\w+) resource "(.*?)"(?:.* in the namespace "(.*?)")?')
_CHUNK = 1 << 16
_LONGEST_MESSAGE = 2000
# Server-side apply answers a manifest that does not fit the schema with 500, and would do so again.
_SCHEMA_FAULTS = ("failed to create typed patch object", "field not declared in schema")


class Reply(NamedTuple):
    status: int
    body: bytes
    headers: Mapping[str, str]

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def text(self) -> str:
        return self.body.decode(errors="replace")

    def json(self) -> Any:
        try:
            return json.loads(self.body)
        except ValueError:
            raise RaywrightError(
                f"the server's reply (HTTP {self.status}) is not JSON",
                "see whether a proxy or a login page stands before the cluster",
            ) from None

    @property
    def failure(self) -> dict[str, Any] | None:
        """Kubernetes' own `Status` object. An error from a proxied service has none."""
        try:
            status = None if self.ok else json.loads(self.body)
        except ValueError:
            return None
        return status if dig(status, "kind") == "Status" else None

    @property
    def message(self) -> str:
        """What the server said, on one line and without credentials."""
        text = str(dig(self.failure, "message") or self.text)
        return mask_text(" ".join(text.split()))[:_LONGEST_MESSAGE]

    @property
    def is_transient(self) -> bool:
        if self.status == 500:
            return not any(fault in self.text for fault in _SCHEMA_FAULTS)
        return self.status in (429, 502, 503, 504)

    @property
    def lacks_rights(self) -> bool:
        """An admission webhook or a quota answers with 403 too."""
        return self.status == 403 and bool(_NO_RIGHTS.search(self.message))

    def error(self, doing: str) -> RaywrightError:
        """The error for a reply that is not `ok`. `doing` reads like "read RayJob ml/train"."""
        message = f"cannot {doing}: {self.message or 'no reason given'} (HTTP {self.status})"
        if self.status == 403:
            if right := _MISSING_RIGHT.search(self.message):
                user, verb, resource, namespace = right.groups()
                where = f" in namespace {quoted(namespace)}" if namespace else ""
                message = f"cannot {doing}: user {quoted(user)} lacks the right to {verb} {resource}{where}"
            hint = "ask the cluster's administrator for that right; `kubectl auth can-i --list` shows yours"
            return AccessError(message, hint if self.lacks_rights else "")
        if self.is_transient:
            return UnavailableError(message, "the server is overloaded or unwell: try again later")
        return (ConflictError if self.status == 409 else RaywrightError)(message)

    def checked(self, doing: str) -> Reply:
        if not self.ok:
            raise self.error(doing)
        return self


class Connection:
    """Takes kubectl's three flags, and sends nothing yet. `context` is None inside a pod."""

    def __init__(self, kubeconfig: str | None = None, context: str | None = None, namespace: str | None = None) -> None:
        access = find_access(kubeconfig, context)
        self.context = access.context
        self.namespace = namespace or access.namespace or "default"
        self.server = mask_text(access.server)
        self.access = access
        self.pool = _open_pool(access)

    def request(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, str] | None = None,
        body: Any = None,
        headers: Mapping[str, str] | None = None,
        timeout: float | None = None,
        retry: bool = True,
    ) -> Reply:
        """Returns a reply of any status, but for Kubernetes' own 401. Raises `Unreachable` if none comes.

        `path` must be quoted already. A `body` other than bytes is sent as JSON. Network faults, 429 and
        passing 5xx replies are retried; with `retry=False` the request is sent at most once.
        """
        last_start = time.monotonic() + RETRY_SECONDS
        pauses, timeout = list(PAUSES) if retry else [], timeout or REQUEST_SECONDS
        while True:
            pause = pauses.pop(0) if pauses else float("inf")
            try:
                reply = self._read(self._open(method, path, query, body, headers, timeout), timeout)
            except Unreachable:
                if time.monotonic() + pause > last_start:
                    raise
            else:
                asked = reply.headers.get("Retry-After", "")
                pause = max(pause, float(asked)) if asked.isdecimal() else pause
                if not reply.is_transient or time.monotonic() + pause > last_start:
                    return reply
            time.sleep(pause)

    def stream(
        self,
        path: str,
        doing: str,
        *,
        query: Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
        idle_timeout: float | None = None,
    ) -> Iterator[bytes]:
        """The body of one GET as it arrives. Only `idle_timeout` bounds the silence between its pieces."""
        response = self._open("GET", path, query, None, headers, idle_timeout)
        if not 200 <= response.status < 300:
            error = self._read(response, REQUEST_SECONDS).error(doing)
            # A kubelet or a log agent that answers with an error seldom mends, so that is no outage to wait out.
            raise RaywrightError(error.message, error.hint) if isinstance(error, UnavailableError) else error
        yield from self._chunks(response)

    def _open(
        self,
        method: str,
        path: str,
        query: Mapping[str, str] | None,
        body: Any,
        headers: Mapping[str, str] | None,
        timeout: float | None,
    ) -> urllib3.BaseHTTPResponse:
        sent_headers = self.access.headers()
        sent_headers.update({"User-Agent": f"raywright/{__version__}", "Accept": "application/json, */*"})
        if body is not None:
            sent_headers["Content-Type"] = "application/json"
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
        sent_headers.update(headers or {})
        url = self.access.server + path + (f"?{urlencode(query)}" if query else "")
        limits = urllib3.Timeout(connect=CONNECT_SECONDS, read=timeout)
        try:
            return self.pool.urlopen(
                method,
                url,
                body=body,
                headers=sent_headers,
                timeout=limits,
                retries=False,
                redirect=False,
                preload_content=False,
            )
        except (urllib3.exceptions.HTTPError, OSError) as error:
            raise self._unreachable(error) from None
        except ValueError:
            # Its text would quote the header.
            raise RaywrightError("a token holds characters that HTTP cannot carry", "copy the token again") from None

    def _read(self, response: urllib3.BaseHTTPResponse, timeout: float) -> Reply:
        deadline = time.monotonic() + timeout
        chunks = []
        for chunk in self._chunks(response):
            chunks.append(chunk)
            if time.monotonic() > deadline:
                raise self._unreachable(TimeoutError())
        reply = Reply(response.status, b"".join(chunks), response.headers)
        if reply.status == 401 and reply.failure:
            raise RaywrightError(
                f"the cluster at {self.server} refused the credentials (HTTP 401)",
                "they may have expired: log in again, or choose another --context",
            )
        return reply

    def _chunks(self, response: urllib3.BaseHTTPResponse) -> Iterator[bytes]:
        try:
            while chunk := response.read1(_CHUNK):
                yield chunk
        except BaseException as error:
            response.close()
            if isinstance(error, urllib3.exceptions.HTTPError | OSError):
                raise self._unreachable(error) from None
            raise
        finally:
            response.release_conn()

    def _unreachable(self, error: BaseException) -> RaywrightError:
        faults = urllib3.exceptions
        cause = error
        while inner := cause.__cause__ or next((a for a in cause.args if isinstance(a, BaseException)), None):
            cause = inner
        reason = "no answer in time" if isinstance(cause, TimeoutError) else getattr(cause, "strerror", None) or cause
        message = mask_text(f"cannot reach the cluster at {self.server}: {reason}")
        if "CERTIFICATE" in str(cause).upper() or isinstance(error, faults.LocationValueError):
            return RaywrightError(message, "check the kubeconfig's certificates and its server")
        sent = not isinstance(error, faults.ConnectTimeoutError | faults.ProxyError)
        return Unreachable(message, "check the network, the VPN and --context", sent=sent)


def _open_pool(access: Access) -> urllib3.PoolManager:
    options: dict[str, Any] = access.tls | {"maxsize": PARALLEL_REQUESTS}
    if options["cert_reqs"] == ssl.CERT_NONE:
        urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
    try:
        if access.proxy and access.proxy.startswith("socks"):
            from urllib3.contrib.socks import SOCKSProxyManager

            return SOCKSProxyManager(access.proxy, **options)
        if access.proxy:
            login = urllib3.make_headers(
                proxy_basic_auth=unquote(urllib3.util.parse_url(access.proxy).auth or "") or None
            )
            return urllib3.ProxyManager(access.proxy, proxy_headers=login, **options)
    except (ImportError, ValueError, AssertionError) as error:
        raise RaywrightError(mask_text(f"cannot use the kubeconfig's proxy: {error}"), "check `proxy-url`") from None
    return urllib3.PoolManager(**options)
