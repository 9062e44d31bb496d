"""HTTP load."""

import secrets
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from cli.local.programs import Program
from core.process import allow_open_files

# Each time a request is sent, this becomes eight fresh hex digits.
FRESH = "########"

_WRK = Program("wrk", "wrk", oldest=4)


class Answers(NamedTuple):
    microseconds: int
    accepted: int
    refused: int
    failed: int
    p50_microseconds: int
    p99_microseconds: int
    longest_microseconds: int

    @property
    def seconds(self) -> float:
        return self.microseconds / 1e6


def post(path: str, token: str, body: bytes, *headers: str) -> bytes:
    lines = [f"POST {path} HTTP/1.1", "Host: 127.0.0.1", "User-Agent: bench", f"Authorization: Bearer {token}"]
    lines += ["Content-Type: application/json", f"Content-Length: {len(body)}", *headers]
    return "\r\n".join([*lines, "", ""]).encode() + body


class Load:
    def __init__(self, folder: Path, requests: Iterable[bytes]) -> None:
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
            file.writelines(b"%d\n%s" % (len(request), request) for request in requests)
        self._file = file.name

    def run(self, url: str, connections: int, seconds: int, *, pause_ms: int = 0) -> Answers:
        """Each connection sends its next request after an answer and, on average, this pause."""
        allow_open_files(connections + 100)
        options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=15s"]
        script = [str(Path(__file__).with_name("requests.lua")), url, "--", self._file, str(secrets.randbits(48))]
        result = subprocess.run(
            [_WRK.find(), *options, "-s", *script, str(pause_ms)], check=True, capture_output=True, text=True
        )
        return Answers(*map(int, result.stdout.rpartition("RESULT")[2].split()))
