"""Gunicorn with gevent, so that a stalled upload holds a greenlet and not a thread."""

import atexit
from collections.abc import Iterator
from contextlib import contextmanager

import gevent
from flask import Flask
from gunicorn.app.base import BaseApplication

from app.factory import create_app
from core.database import Connection, Database
from core.errors import Unavailable
from core.process import allow_open_files, calm_the_collector, start_process
from core.services import Services
from core.settings import Settings

_MAX_CONNECTIONS = 10_000
_SPARE_FILES = 200
# A little longer than the slowest statement that the console allows itself.
_DATABASE_SECONDS = 12


class ImpatientDatabase(Database):
    """Gives up on a server that has frozen without closing its connections."""

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        silence = gevent.Timeout(_DATABASE_SECONDS, Unavailable("PostgreSQL does not answer."))
        with super().connection() as connection, silence:
            yield connection


class Server(BaseApplication):  # type: ignore[misc]
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        super().__init__()

    def load_config(self) -> None:
        settings = self.settings
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        options = {
            "bind": f"{host}:{settings.port}",
            "workers": settings.web_processes,
            "worker_class": "app.server.worker.Worker",
            "worker_connections": max(50, allow_open_files(_MAX_CONNECTIONS + _SPARE_FILES) - _SPARE_FILES),
            "graceful_timeout": int(settings.reply_timeout) + 4,
            "loglevel": "warning",
            "control_socket_disable": True,
            "logger_class": "app.server.log.ServerLog",
        }
        for name, value in options.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        services = Services(self.settings)
        services.database = ImpatientDatabase(self.settings.database_url)
        atexit.register(services.close)
        app = create_app(services)
        calm_the_collector()
        return app


def serve() -> None:
    Server(start_process("web")).run()
