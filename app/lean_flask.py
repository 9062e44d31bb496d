"""Flask, without the work for each request that an intake has no use for."""

from functools import cache
from typing import Any

from flask import Flask, Request
from flask.sessions import NullSession, SessionInterface
from werkzeug.routing import MapAdapter, Rule

from ackord.contract.routes import INTAKE


class _NoSessions(SessionInterface):
    _none = NullSession()

    def open_session(self, app: Flask, request: Request) -> NullSession:
        return self._none


class _Matched(MapAdapter):
    def __init__(self, app: Flask, path: str) -> None:
        super().__init__(app.url_map, "", "/", "", "http", path, "POST")
        self._rule, _ = super().match(return_rule=True)

    def match(self, *args: Any, **kwargs: Any) -> tuple[Rule, dict[str, Any]]:
        return self._rule, {}


class LeanFlask(Flask):
    session_interface = _NoSessions()

    def __init__(self, import_name: str) -> None:
        super().__init__(import_name, static_folder=None)
        self._matched = cache(lambda path: _Matched(self, path))

    def create_url_adapter(self, request: Request | None) -> MapAdapter | None:
        """A batch's route is matched once, and not for each batch."""
        if request is not None and request.method == "POST" and request.path in INTAKE:
            return self._matched(request.path)
        return super().create_url_adapter(request)

    def ensure_sync(self, func: Any) -> Any:
        return func
