"""What devices did and were told, written down before they act on it, so that it survives their death."""

import os
import struct
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec

# Every spoilt mobile or game event holds this, and nothing else does.
CANARY = "never-to-be-kept"

_LENGTH = struct.Struct("<I")


class Note(msgspec.Struct, tag=True, array_like=True):
    device: str


class Recorded(Note):
    """The SDK has said that the event is on the disk."""

    kind: str
    identity: str
    valid: bool
    content: str = ""


class Answered(Note):
    """An HTTP 200, and the gzipped request that it answers."""

    kind: str
    request: bytes
    answer: bytes
    at: float = msgspec.field(default_factory=time.time)


class Acknowledged(Note):
    """A message on a drone's ack topic."""

    message: bytes
    at: float = msgspec.field(default_factory=time.time)


class Drained(Note):
    overflowed: int


Entry = Recorded | Answered | Acknowledged | Drained


class Journal:
    def __init__(self, folder: Path) -> None:
        self._file = os.open(folder / f"{time.time_ns()}-{os.getpid()}.journal", os.O_WRONLY | os.O_CREAT | os.O_APPEND)

    def write(self, *entries: Entry) -> None:
        records = map(msgspec.msgpack.encode, entries)
        os.write(self._file, b"".join(_LENGTH.pack(len(record)) + record for record in records))


def read_journals(folder: Path) -> Iterator[Entry]:
    """In each device's own order. An entry that a kill cut short was never acted on."""
    decode = msgspec.msgpack.Decoder(Entry).decode
    for path in sorted(folder.glob("*.journal")):
        with path.open("rb") as file:
            while len(head := file.read(_LENGTH.size)) == _LENGTH.size:
                (length,) = _LENGTH.unpack(head)
                if len(record := file.read(length)) == length:
                    yield decode(record)
