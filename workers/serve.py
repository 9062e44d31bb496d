"""Runs a Dramatiq worker on one queue until it is told to stop."""

import logging
import threading
import time
from contextlib import closing, suppress
from importlib import import_module

import psycopg

from core.database import Database
from core.database.locks import end_frozen_transactions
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
        threading.Thread(target=_keep_unblocking, args=(worker, services.database, stopping), daemon=True).start()
        log.info("Reading the %s queue.", queue_name)
        connected = True
        while not stopping.is_set():
            try:
                worker.beat(queue_name)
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


def _keep_unblocking(worker: Worker, database: Database, stopping: threading.Event) -> None:
    """One frozen worker's locks would otherwise stop each worker that takes over its batches, and so all of them."""
    while not stopping.wait(_BEAT_SECONDS):
        with suppress(Unavailable, psycopg.Error):
            if worker.is_held_up and end_frozen_transactions(database):
                log.warning("Rolled back the transaction of a process that had stopped answering.")
