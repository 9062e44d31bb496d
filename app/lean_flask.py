"""Flask, without the steps for each request that a batch has no use for. They would be a third of its cost."""

from functools import cache
from typing import Any

from flask import Flask, Request, Response
from flask.globals import request_ctx
from flask.sessions import NullSession, SessionInterface
from werkzeug.routing import MapAdapter, Rule

from ackord.contract.routes import INTAKE


class _NoSessions(SessionInterface):
    _none = NullSession()

    def open_session(self, app: Flask, request: Request) -> NullSession:
        return self._none


class _Matched(MapAdapter):
    """A batch's route is matched once, and not for each batch."""

    def __init__(self, app: Flask, path: str) -> None:
        super().__init__(app.url_map, "", "/", "", "http", path, "POST")
        self._rule, _ = super().match(return_rule=True)
        self.view: Any = app.view_functions[self._rule.endpoint]

    def match(self, *args: Any, **kwargs: Any) -> tuple[Rule, dict[str, Any]]:
        return self._rule, {}


class LeanFlask(Flask):
    """Hooks from `before_request` and `after_request` do not run for batches. Error handlers do."""

    session_interface = _NoSessions()

    def __init__(self, import_name: str) -> None:
        super().__init__(import_name, static_folder=None)
        self._matched = cache(lambda path: _Matched(self, path))

    def create_url_adapter(self, request: Request | None) -> MapAdapter | None:
        if request is None:
            return None
        if request.method == "POST" and request.path in INTAKE:
            return self._matched(request.path)
        return super().create_url_adapter(request)

    def full_dispatch_request(self) -> Response:
        if not isinstance(route := request_ctx.url_adapter, _Matched):
            return super().full_dispatch_request()
        try:
            response: Response = route.view()
        except Exception as error:
            response = self.make_response(self.handle_user_exception(error))
        return response

    def do_teardown_request(self, exc: Any = None) -> None:
        if self.teardown_request_funcs:
            super().do_teardown_request(exc)

    def do_teardown_appcontext(self, exc: Any = None) -> None:
        if self.teardown_appcontext_funcs:
            super().do_teardown_appcontext(exc)
