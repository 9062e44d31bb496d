"""Gunicorn with gevent, so that a stalled upload holds a greenlet and not a thread."""

import atexit

from flask import Flask
from gunicorn.app.base import BaseApplication

from app.factory import create_app
from core.process import calm_the_collector, start_process
from core.services import Services
from core.settings import Settings


class Server(BaseApplication):  # type: ignore[misc]
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        super().__init__()

    def load_config(self) -> None:
        settings = self._settings
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        options = {
            "bind": f"{host}:{settings.port}",
            "workers": settings.web_processes,
            "worker_class": "gevent",
            "worker_connections": 2000,
            # Longer than load balancers keep an idle connection, or they would send into one that is closing.
            "keepalive": 75,
            "graceful_timeout": int(settings.reply_timeout) + 4,
            "loglevel": "warning",
            "control_socket_disable": True,
            # Gunicorn's own lines can quote a URL, and with it a token. Ours take their place.
            "logger_class": "app.server_log.ServerLog",
        }
        for name, value in options.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        services = Services(self._settings)
        atexit.register(services.close)
        app = create_app(services)
        calm_the_collector()
        return app


def serve() -> None:
    Server(start_process("web")).run()
