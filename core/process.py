"""How each process of the Procfile starts and stops."""

import gc
import resource
import signal
import sys
import threading
from contextlib import suppress
from queue import SimpleQueue

from core.errors import BadSetting
from core.logs import configure_logs
from core.settings import Settings


def start_process(name: str) -> Settings:
    settings = Settings()
    try:
        settings.check()
    except BadSetting as error:
        sys.exit(str(error))
    configure_logs(name, settings)
    return settings


def calm_the_collector() -> None:
    """Call once start-up is done. Events make many short-lived objects and hardly any cycles."""
    gc.freeze()
    gc.set_threshold(50_000)


def allow_open_files(wanted: int) -> int:
    """Raises this process's limit as far as it may, and returns how many of `wanted` it can have."""
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, min(most, wanted)), most))
    return min(wanted, resource.getrlimit(resource.RLIMIT_NOFILE)[0])


def stop_signal() -> threading.Event:
    """A handler must not set the event itself: it may have interrupted whoever holds the event's lock."""
    stopping, signals = threading.Event(), SimpleQueue[int]()

    def relay() -> None:
        signals.get()
        stopping.set()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: signals.put(number))
    threading.Thread(target=relay, daemon=True).start()
    return stopping
