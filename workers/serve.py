"""Runs a Dramatiq worker on one queue until it is told to stop."""

import logging
import time
from contextlib import closing, suppress
from importlib import import_module

from core.errors import Unavailable
from core.process import calm_the_collector, start_process, stop_signal
from core.queue.worker import Worker

log = logging.getLogger("ackord.worker")

_BEAT_SECONDS = 0.5


def serve(process: str, queue_name: str, subjects: list[str], *, prefetch: int, linger: float = 0) -> None:
    settings = start_process(process)
    stopping = stop_signal()
    # Only now: declaring actors needs the settings that were just checked.
    from actors import services

    for subject in subjects:
        import_module(f"actors.{subject}")
    broker = services.broker
    worker = Worker(broker, queue_name, threads=settings.worker_threads, prefetch=prefetch)
    with closing(services):
        calm_the_collector()
        worker.start()
        log.info("Reading the %s queue.", queue_name)
        connected = True
        while not stopping.is_set():
            try:
                broker.beat(queue_name)
                connected = True
            except Unavailable:
                if connected:
                    log.warning("Waiting for Redis.", exc_info=True)
                connected = False
            stopping.wait(_BEAT_SECONDS)
        time.sleep(linger)
        worker.stop()
        with suppress(Unavailable):
            broker.sign_off(queue_name)
