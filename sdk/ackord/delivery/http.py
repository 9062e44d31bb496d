"""HTTP with kept-alive connections. A network fault is a value here, not an exception."""

import gzip
import json
import logging
import ssl
import time
from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

import urllib3

log = logging.getLogger("ackord")

_MAX_ANSWER_BYTES = 1024 * 1024


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes

    def json(self) -> Any:
        """None for anything that is not JSON, such as a Wi-Fi login page."""
        try:
            return json.loads(self.body)
        except (ValueError, RecursionError):
            return None

    def error(self) -> dict[str, Any]:
        """Empty unless this is one of Ackord's own error answers."""
        match self.json():
            case {"error": {"code": str(), "message": str(), "retryable": bool()} as error}:
                return dict(error)
        return {}

    def retry_after(self) -> float:
        try:
            return urllib3.Retry().parse_retry_after(self.headers.get("Retry-After", "0"))
        except (urllib3.exceptions.InvalidHeader, ValueError, OverflowError):
            return 0


class Transport(Protocol):
    def request(self, method: str, path: str, headers: dict[str, str], body: bytes | None = None) -> Response | None:
        """None if no whole answer came."""

    def close(self) -> None: ...


class HttpTransport:
    def __init__(self, url: str, *, timeout: float = 30, tls: ssl.SSLContext | None = None) -> None:
        if not url.startswith(("http://", "https://")):
            raise ValueError("The server's URL must start with https:// or http://.")
        self._url, self._timeout = url.rstrip("/"), timeout
        # No retries, and so no redirects: a token must not follow a login page to another host.
        self._pool = urllib3.PoolManager(retries=False, timeout=timeout, ssl_context=tls, maxsize=2)

    def request(self, method: str, path: str, headers: dict[str, str], body: bytes | None = None) -> Response | None:
        deadline = time.monotonic() + 2 * self._timeout
        try:
            response = self._pool.request(method, self._url + path, body=body, headers=headers, preload_content=False)
            content = b""
            while piece := response.read1(64 * 1024):
                content += piece
                if len(content) > _MAX_ANSWER_BYTES or time.monotonic() > deadline:
                    response.close()
                    raise TimeoutError("the answer does not end")
            response.release_conn()
        except (urllib3.exceptions.HTTPError, OSError) as error:
            log.info("No answer from the server: %s", error)
            return None
        return Response(response.status, response.headers, content)

    def close(self) -> None:
        self._pool.clear()


def gzipped(body: bytes, token: str) -> tuple[dict[str, str], bytes]:
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json", "Content-Encoding": "gzip"}
    return headers, gzip.compress(body, compresslevel=5)
