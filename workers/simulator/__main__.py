"""The gentle fleet of `ackord dev --demo`."""

import itertools
import secrets
import shutil
import time

from core.process import start_process
from core.services import Services
from workers.simulator.device import Scenario
from workers.simulator.fleet import Fleet

_SIZES = {"mobile": 5, "game": 3, "drones": 1}
_REPORT_SECONDS = (3, 10, 30)


def main() -> None:
    services = Services(start_process("demo"))
    folder, started = services.settings.home / "run" / "demo", time.monotonic()
    # Often at first, to show that it works, and then seldom, to leave the terminal readable.
    report_times = itertools.chain(_REPORT_SECONDS, itertools.count(300, 300))
    next_report, earlier = next(report_times), 0

    def report(settled: int) -> None:
        nonlocal next_report
        if time.monotonic() - started > next_report:
            next_report = next(report_times)
            print(f"The demo fleet has delivered {earlier + settled} events.", flush=True)

    while True:
        shutil.rmtree(folder, ignore_errors=True)
        scenario = Scenario(services, folder, secrets.token_hex(3), 300, True, secrets.randbits(32), pace=1)
        earlier += sum(account.counts["produced"] for account in Fleet(scenario, _SIZES).run(report).values())


main()
