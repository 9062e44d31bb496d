"""Whether more workers store more. Each is held to a tenth of a core, so that this machine is not the limit."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import psutil

from benchmarks.events import MOBILE_TABLES, Case, measure, plain_requests
from benchmarks.harness import Bench
from benchmarks.wrk import Load
from cli.local.child import Child
from cli.local.stack import procfile
from core.queue.names import INGEST_QUEUE

_SHARE = 0.1
_COUNTS = (1, 2, 4)


def run(bench: Bench) -> None:
    for name in [name for name in bench.stack.children if name.startswith("worker")]:
        bench.stack.children.pop(name).stop()
    load, workers, rates = Load(bench.folder, plain_requests(bench, 50)), list[Child](), []
    print("| Workers | Events/s | Times one worker | Cores for each |\n|--:|--:|--:|--:|")
    for count in _COUNTS:
        while len(workers) < count:
            workers.append(bench.stack.process(f"worker.{len(workers)}", procfile()["worker"]))
            workers[-1].start()
        while len(bench.services.broker.live_workers(INGEST_QUEUE)) != count:
            time.sleep(0.1)
        load.run(bench.stack.url, 32, 1)
        bench.empty(*MOBILE_TABLES)
        with _held_back([psutil.Process(worker.pid) for worker in workers]):
            result = measure(bench, load, Case("scaling", 50, connections=40), MOBILE_TABLES[0], times_longer=4)
        rates.append(result.rate)
        cores = result.cpu_per_event["worker"] * result.rate / 1e6 / count
        print(f"| {count} | {result.rate:,.0f} | {result.rate / rates[0]:.2f} | {cores:.2f} |", flush=True)


@contextmanager
def _held_back(processes: list[psutil.Process]) -> Iterator[None]:
    """Stops each process whenever it is ahead of its share. Unlike a cgroup, this needs no privileges."""
    done, began = threading.Event(), time.monotonic()
    before = {process: sum(process.cpu_times()[:2]) for process in processes}

    def hold() -> None:
        while not done.wait(0.005):
            for process in processes:
                ahead = sum(process.cpu_times()[:2]) - before[process] > _SHARE * (time.monotonic() - began)
                process.send_signal(signal.SIGSTOP if ahead else signal.SIGCONT)

    holder = threading.Thread(target=hold)
    holder.start()
    try:
        yield
    finally:
        done.set()
        holder.join()
        for process in processes:
            process.resume()
