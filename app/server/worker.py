"""Gunicorn's gevent worker, with connections of our own.

The stock ones cost as much for a refusal as for an answer, and put no bound on what slow clients may hold together.
"""

import logging
import socket
import sys
from contextlib import closing
from typing import Any

import gevent
from gunicorn.workers.ggevent import GeventWorker

from app.server.connection import Connection
from app.server.crowd import Crowd

log = logging.getLogger("ackord.web")

_SWEEP_SECONDS = 0.25


class Worker(GeventWorker):  # type: ignore[misc]
    def run(self) -> None:
        self._crowd = Crowd(self.worker_connections, self.app.settings.body_timeout)
        gevent.spawn(self._keep_sweeping)
        super().run()

    def handle(self, listener: socket.socket, client: socket.socket, address: tuple[Any, ...]) -> None:
        host, port, *_ = listener.getsockname()
        environ = {
            "wsgi.version": (1, 0),
            "wsgi.url_scheme": "http",
            "wsgi.errors": sys.stderr,
            "wsgi.multithread": True,
            "wsgi.multiprocess": True,
            "wsgi.run_once": False,
            "wsgi.input_terminated": True,
            "SCRIPT_NAME": "",
            "SERVER_NAME": host,
            "SERVER_PORT": str(port),
            "SERVER_PROTOCOL": "HTTP/1.1",
            "REMOTE_ADDR": address[0],
        }
        try:
            with closing(Connection(client, self._crowd)) as connection:
                connection.serve(self.wsgi, environ)
        except Exception:
            log.exception("A connection failed.")

    def _keep_sweeping(self) -> None:
        while True:
            gevent.sleep(_SWEEP_SECONDS)
            self._crowd.leaving = not self.alive
            self._crowd.sweep()
