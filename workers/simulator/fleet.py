"""Gives each device its turns as APScheduler jobs: the next one is due when the device's own retry schedule says."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler

from core.logs import describe
from core.process import allow_open_files
from workers.simulator.device import Account, Device, Scenario
from workers.simulator.drone import Drone
from workers.simulator.game import Player
from workers.simulator.mobile import Phone

KINDS: dict[str, type[Device]] = {device.kind: device for device in (Phone, Player, Drone)}

_THREADS = 16
_FILES_PER_DEVICE = 12
_GIVE_UP_SECONDS = 60


class Fleet:
    def __init__(self, scenario: Scenario, sizes: Mapping[str, int]) -> None:
        self._scenario = scenario
        self.devices = [KINDS[kind](scenario, number) for kind, size in sizes.items() for number in range(size)]
        self.accounts = {kind: Account() for kind, size in sizes.items() if size}
        self._waiting = self.devices[::-1]
        self._settled = dict.fromkeys(self.devices, 0)
        self._open: set[Device] = set()
        self._finished = 0
        self._lock = threading.Lock()
        self._scheduler = BackgroundScheduler(
            executors={"default": ThreadPoolExecutor(_THREADS)}, job_defaults={"misfire_grace_time": None}, timezone=UTC
        )
        self._stopping = False

    def run(self, on_progress: Callable[[int], None]) -> dict[str, Account]:
        """`on_progress` gets the number of events that have met their fate."""
        logging.getLogger("ackord").setLevel(logging.ERROR)  # the clients would report each injected fault
        self._scheduler.start()
        try:
            for _ in range(_most_at_once(1024 if Drone.kind in self.accounts else 16_384)):
                self._admit()
            settled, changed_at = 0, time.monotonic()
            while self._finished < len(self.devices) and time.monotonic() - changed_at < _GIVE_UP_SECONDS:
                time.sleep(0.1)
                if (now_settled := sum(self._settled.values())) != settled:
                    settled, changed_at = now_settled, time.monotonic()
                on_progress(settled)
        finally:
            with self._lock:
                self._stopping = True
            self._scheduler.shutdown()
            for device in self._open:
                device.close()
                self.accounts[device.kind].problems.append(f"{device.name}: still has events that it cannot deliver")
        for device in self.devices:
            if device.produced:
                self.accounts[device.kind].add(device.reconcile())
        self._scenario.forget_tokens()
        return self.accounts

    def _admit(self) -> None:
        with suppress(IndexError):
            self._schedule(self._waiting.pop(), 0)

    def _schedule(self, device: Device, seconds: float) -> None:
        with self._lock:
            if not self._stopping:
                self._scheduler.add_job(
                    self._turn, args=[device], run_date=datetime.now(UTC) + timedelta(seconds=seconds)
                )

    def _turn(self, device: Device) -> None:
        try:
            if device not in self._open:
                device.register()
                device.open()
                self._open.add(device)
            wait = device.act()
            self._settled[device] = device.produced - device.backlog()
            if wait is not None:
                return self._schedule(device, wait)
            device.close()
        except Exception as error:
            self.accounts[device.kind].problems.append(f"{device.name}: failed with {describe(error)}")
        self._open.discard(device)
        with self._lock:
            self._finished += 1
        return self._admit()


def _most_at_once(files: int) -> int:
    """Each running device holds files and sockets open. paho cannot use a descriptor above 1023."""
    return max(1, (allow_open_files(files) - 100) // _FILES_PER_DEVICE)
