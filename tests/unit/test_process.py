import subprocess
import sys

STORM = """
import os, signal
from core.process import stop_signal

stopping = stop_signal()
with stopping._cond:  # as within `wait`, or an earlier signal's handler
    os.kill(os.getpid(), signal.SIGTERM)
stopping.wait()
"""


def test_a_stop_signal_cannot_deadlock_its_process():
    assert subprocess.run([sys.executable, "-c", STORM], timeout=20).returncode == 0
