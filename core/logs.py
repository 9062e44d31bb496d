"""Logs that cannot leak an event: an exception's own text is left out unless its kind never quotes data."""

import json
import logging
import sys
import traceback
from datetime import UTC, datetime

import psycopg
import redis

from core.errors import AckordError
from core.settings import Settings

_QUOTES_NO_DATA = (AckordError, OSError, ImportError, redis.ConnectionError, redis.TimeoutError)
_RECORD_ATTRIBUTES = {*vars(logging.makeLogRecord({})), "message", "asctime"}
_LINES = "ackord_lines"
# Processes may share a pipe, in which only a write of up to 4 KiB stays in one piece.
_LINES_PER_WRITE = 10
_as_json = json.JSONEncoder(default=str).encode


def describe(error: BaseException) -> str:
    name = type(error).__name__
    if isinstance(error, psycopg.Error):
        # Without a SQLSTATE the error is the driver's own: no connection, a timeout.
        connecting = isinstance(error, psycopg.OperationalError) and error.sqlstate is None
        text = f"{name}: {error}" if connecting else f"{name} (SQLSTATE {error.sqlstate})"
    else:
        text = f"{name}: {error}" if isinstance(error, _QUOTES_NO_DATA) else name
    return f"{text}, from {describe(error.__cause__)}" if error.__cause__ else text


class Formatter(logging.Formatter):
    def __init__(self, process: str, *, as_json: bool) -> None:
        super().__init__()
        self.process, self.as_json = process, as_json

    def format(self, record: logging.LogRecord) -> str:
        moment = datetime.fromtimestamp(record.created, UTC)
        details = {name: value for name, value in vars(record).items() if name not in _RECORD_ATTRIBUTES}
        stack = ""
        if record.exc_info and (error := record.exc_info[1]):
            details["error"] = describe(error)
            if not isinstance(error, AckordError):
                stack = "".join(traceback.format_tb(error.__traceback__)).rstrip()
        level, message = record.levelname.lower(), record.getMessage()
        lines = [line | details for line in details.pop(_LINES, [{}])]
        if self.as_json:
            start = {"time": moment.isoformat(), "level": level, "process": self.process, "message": message}
            return "\n".join([_as_json(start | line | ({"stack": stack} if stack else {})) for line in lines])
        opening = f"{moment.astimezone():%H:%M:%S} {self.process:<6} {level}: {message}"
        texts = [opening + "".join([f" {name}={value}" for name, value in line.items()]) for line in lines]
        return "\n".join([*texts, stack]).rstrip()


def log_each(log: logging.Logger, message: str, lines: list[dict[str, object]]) -> None:
    """A line of information for each set of details, at little more than the cost of one."""
    for start in range(0, len(lines), _LINES_PER_WRITE):
        log.info(message, extra={_LINES: lines[start : start + _LINES_PER_WRITE]})


def configure_logs(process: str, settings: Settings) -> None:
    handler = logging.StreamHandler(sys.stdout)
    handler.setFormatter(Formatter(process, as_json=settings.log_format == "json"))
    # Libraries stay at warning whatever the setting: at debug, Dramatiq prints each message's arguments.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    # No line shows these, and finding them takes a third of the time.
    logging._srcfile, logging.logThreads, logging.logMultiprocessing = None, False, False
    logging.getLogger("ackord").setLevel(settings.log_level.upper())
