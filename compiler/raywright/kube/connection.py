"""Requests to the API server, each bounded in time."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple
from urllib.parse import urlencode

import urllib3

from raywright.diagnostic import RaywrightError
from raywright.document import dig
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
_CHUNK = 1 << 16
_LONGEST_MESSAGE = 2000
# Server-side apply answers a manifest that does not fit the schema with 500, and would do so again.
_SCHEMA_FAULTS = ("failed to create typed patch object", "field not declared in schema")


class Unreachable(RaywrightError):
    """No answer came. If `sent`, the server may have acted on the request all the same."""

    def __init__(self, message: str, hint: str, *, sent: bool, lasting: bool = False) -> None:
        super().__init__(message, hint)
        self.sent = sent
        self.lasting = lasting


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
        if self.lacks_rights:
            hint = "ask the cluster's administrator for that right; `kubectl auth can-i --list` shows yours"
        else:
            hint = "the server is overloaded or unwell: try again later" if self.is_transient else ""
        return RaywrightError(f"cannot {doing}: {self.message or 'no reason given'} (HTTP {self.status})", hint)


class Connection:
    """`context` is None inside a pod. `namespace` is that of `-n`, else the context's, else `default`."""

    def __init__(self, access: Access, namespace: str | None = None) -> None:
        self.context = access.context
        self.namespace = namespace or access.namespace or "default"
        self.server = mask_text(access.server)
        self.access = access
        self.pool = access.open_pool(PARALLEL_REQUESTS)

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
        pauses = list(PAUSES) if retry else []
        while True:
            pause = pauses.pop(0) if pauses else float("inf")
            try:
                reply = self._exchange(method, path, query, body, headers, timeout or REQUEST_SECONDS)
            except Unreachable as error:
                if error.lasting or time.monotonic() + pause > last_start:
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
            raise self._read(response, REQUEST_SECONDS).error(doing)
        yield from self._chunks(response)

    def _exchange(
        self,
        method: str,
        path: str,
        query: Mapping[str, str] | None,
        body: Any,
        headers: Mapping[str, str] | None,
        timeout: float,
    ) -> Reply:
        return self._read(self._open(method, path, query, body, headers, timeout), timeout)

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

    def _unreachable(self, error: BaseException) -> Unreachable:
        faults = urllib3.exceptions
        sent = not isinstance(error, faults.ConnectTimeoutError | faults.ProxyError | faults.LocationValueError)
        cause = error
        while inner := cause.__cause__ or next((a for a in cause.args if isinstance(a, BaseException)), None):
            cause = inner
        reason = "no answer in time" if isinstance(cause, TimeoutError) else getattr(cause, "strerror", None) or cause
        untrusted = "CERTIFICATE" in str(cause).upper()
        return Unreachable(
            mask_text(f"cannot reach the cluster at {self.server}: {reason}"),
            "check the kubeconfig's certificates" if untrusted else "check the network, the VPN and --context",
            sent=sent and not untrusted,
            lasting=untrusted or isinstance(error, faults.LocationValueError),
        )


def connect(kubeconfig: str | None = None, context: str | None = None, namespace: str | None = None) -> Connection:
    """Takes kubectl's three flags. Nothing is sent yet."""
    return Connection(find_access(kubeconfig, context), namespace)
