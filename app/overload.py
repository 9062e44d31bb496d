"""Turns away a batch that there is no room for before Flask sees it, so that refusing leaves the CPU to storing."""

import itertools
import time
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from flask import Flask

from ackord.contract.routes import INTAKE
from app.errors import error_answer
from app.requests import sender_of
from core.queue.admission import Overloaded
from core.services import Services

_VARIANTS = 16


def shed_load(app: Flask, services: Services) -> None:
    inner, has_room = app.wsgi_app, services.caller.admission.has_room

    turns = itertools.cycle(range(_VARIANTS))

    def guarded(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        if environ["PATH_INFO"] not in INTAKE or environ["REQUEST_METHOD"] != "POST" or has_room(sender_of(environ)):
            return inner(environ, start_response)
        status, headers, body = _refusals(int(time.monotonic()))[next(turns)]
        start_response(status, headers)
        return [body]

    app.wsgi_app = guarded  # type: ignore[method-assign]


@lru_cache(maxsize=1)
def _refusals(second: int) -> list[tuple[str, list[tuple[str, str]], bytes]]:
    """Made once a second, each with its own jitter."""
    return [error_answer(Overloaded()) for _ in range(_VARIANTS)]
