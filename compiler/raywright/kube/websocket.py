"""A websocket to the API server, by the same way and with the same credentials as other requests."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from raywright.kube.connection import CONNECT_SECONDS, Connection
from raywright.kube.errors import UnavailableError

_TLS_OPTIONS = {
    "cert_reqs": "cert_reqs",
    "ca_certs": "ca_certs",
    "cert_file": "certfile",
    "key_file": "keyfile",
    "server_hostname": "server_hostname",
}
_NORMAL_CLOSURE = (1000).to_bytes(2)


def text_messages(connection: Connection, path: str, headers: dict[str, str], idle_seconds: float) -> Iterator[str]:
    """Each message, and an empty one after each silence. Raises UnavailableError unless the far end closes in order."""
    import websocket

    settings = connection.pool.connection_pool_kw
    tls = {theirs: settings[ours] for ours, theirs in _TLS_OPTIONS.items() if settings.get(ours) is not None}
    # Its check of UTF-8 is written in Python, and takes longer than all the rest.
    line: Any = websocket.WebSocket(sslopt=tls, skip_utf8_validation=True)
    try:
        line.connect(
            "ws" + connection.access.server.removeprefix("http") + path,
            header=[f"{name}: {value}" for name, value in (*connection.access.headers().items(), *headers.items())],
            timeout=CONNECT_SECONDS,
            # Ray takes an `Origin` for the mark of a browser.
            suppress_origin=True,
            redirect_limit=0,
            **_proxy_options(connection),
        )
        line.settimeout(idle_seconds)
        while True:
            try:
                opcode, data = line.recv_data()
            except websocket.WebSocketTimeoutException:
                yield ""
                continue
            if opcode == websocket.ABNF.OPCODE_CLOSE:
                break
            yield data.decode(errors="replace")
        if not data.startswith(_NORMAL_CLOSURE):
            raise UnavailableError("the websocket was closed for a fault")
    except (websocket.WebSocketException, OSError, ValueError):
        raise UnavailableError("the websocket was refused or cut") from None
    finally:
        line.shutdown()


def _proxy_options(connection: Connection) -> dict[str, Any]:
    pool = connection.pool
    proxy = pool.proxy
    if not proxy and not hasattr(pool, "proxy_url"):
        return {"http_no_proxy": ["*"]}
    if not proxy or proxy.scheme != "http":
        raise UnavailableError("a websocket cannot pass this kind of proxy")
    credentials = tuple(map(unquote, proxy.auth.split(":", 1))) if proxy.auth else None
    return {"http_proxy_host": proxy.host, "http_proxy_port": proxy.port, "http_proxy_auth": credentials}
