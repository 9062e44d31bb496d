"""Runs `ackord dev` as a person would."""

import os
import subprocess
from contextlib import contextmanager, suppress

import psutil

from tests.support.deployment import ACKORD, eventually


@contextmanager
def ackord_dev(folder, *arguments, command=ACKORD, **environment):
    log = folder / "dev.out"
    with log.open("w") as output:
        process = subprocess.Popen(
            [command, "dev", *map(str, arguments)],
            cwd=folder,
            env=os.environ | environment,
            stdout=output,
            stderr=output,
        )
    try:
        eventually(lambda: "is ready" in log.read_text() or process.poll() is not None, seconds=120)
        assert process.poll() is None, log.read_text()
        process.output, process.family = log.read_text, psutil.Process(process.pid).children(recursive=True)
        yield process
    finally:
        process.terminate()
        process.wait(60)


def survivors(processes):
    alive = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                alive.append(process)
    return alive
