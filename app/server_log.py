"""Sends Gunicorn's log through ours, without the parts that quote a request."""

import logging
from typing import Any

from gunicorn.glogging import Logger

_QUOTES_A_REQUEST = ("Invalid request", "Error handling request")


class ServerLog(Logger):  # type: ignore[misc]
    def setup(self, cfg: Any) -> None:
        self.loglevel = logging.WARNING
        self.error_log.setLevel(self.loglevel)
        self.error_log.propagate = True
        self.error_log.addFilter(_shorten)


def _shorten(record: logging.LogRecord) -> bool:
    for opening in _QUOTES_A_REQUEST:
        if str(record.msg).startswith(opening):
            record.msg, record.args = f"{opening}.", ()
    return True
