"""Drones that cost next to nothing to run: their bytes are made beforehand, and an ack is found by a pattern."""

import asyncio
import re
import ssl
import time
import uuid
from abc import ABC, abstractmethod
from collections import deque
from datetime import UTC, datetime

from websockets.frames import Frame, Opcode

from ackord.contract.routes import DRONE_FRAMES, DRONE_WEBSOCKET, topic
from benchmarks.harness import Bench
from benchmarks.traffic import measurements
from benchmarks.wrk import post
from core.drone.assets import add_asset
from core.drone.certificates import Authority
from core.drone.credentials import write_credentials
from core.drone.sessions import open_session
from core.wire import encode

_ACK = re.compile(rb'"highest_contiguous_sequence":(\d+)\D')
# Flights differ in their ids, and draw on one stock of measurements.
_STOCK = [encode(measurements())[1:] for _ in range(5000)]


class Asset:
    def __init__(self, bench: Bench) -> None:
        self._services, self.uuid = bench.services, str(uuid.uuid4())
        self.folder = bench.folder / self.uuid
        add_asset(bench.services.database, self.uuid, "bench")
        write_credentials(bench.services, Authority.parse(bench.services.settings.authority), self.uuid, self.folder)
        self.token = (self.folder / "token").read_text()
        self.tls = ssl.create_default_context(cafile=self.folder / "ca.pem")
        self.tls.load_cert_chain(self.folder / "cert.pem", self.folder / "key.pem")

    def take_off(self) -> None:
        self.session, _ = open_session(self._services.database, self.uuid, str(uuid.uuid4()), datetime.now(UTC), 1)

    def frame(self, sequence: int) -> bytes:
        identity = f'"event_id":"{uuid.uuid4()}","asset_uuid":"{self.uuid}","session_uuid":"{self.session}"'
        head = f'{{"schema_version":1,{identity},"sequence_number":{sequence},"timestamp":"2027-01-02T10:00:00.500Z",'
        return head.encode() + _STOCK[hash(head) % len(_STOCK)]


class Sender(ABC):
    """Sends one new flight in bursts, and keeps within a window above the ack, as an adapter does."""

    def __init__(self, asset: Asset, port: int, *, frames: int, burst: int, window: int, tls: bool = False) -> None:
        asset.take_off()
        self.asset, self._port, self._window, self._tls = asset, port, window, asset.tls if tls else None
        runs = (range(start, min(start + burst, frames + 1)) for start in range(1, frames + 1, burst))
        self._bursts = deque((run[-1], self.encode(list(map(asset.frame, run)))) for run in runs)
        self.acknowledged = 0
        self.waits: list[float] = []

    @abstractmethod
    def encode(self, frames: list[bytes]) -> bytes: ...

    async def greet(self) -> None:  # noqa: B027 - optional
        pass

    async def connect(self) -> None:
        self._reader, self._writer = await asyncio.open_connection("127.0.0.1", self._port, ssl=self._tls)
        await self.greet()

    async def fly(self, pause: float = 0) -> None:
        unacknowledged: deque[tuple[int, float, bytes]] = deque()
        heard = b""
        while self._bursts or unacknowledged:
            while self._bursts and self._bursts[0][0] <= self.acknowledged + self._window:
                last, data = self._bursts.popleft()
                unacknowledged.append((last, time.perf_counter(), data))
                self._writer.write(data)
                await self._writer.drain()
            if not (data := await self._reader.read(65536)):
                raise ConnectionResetError
            if b"HTTP/1.1 503" in data:
                await asyncio.sleep(0.1)
                self._writer.writelines(burst for *_, burst in unacknowledged)
            heard = heard[-64:] + data
            self.acknowledged = max([self.acknowledged, *map(int, _ACK.findall(heard))])
            while unacknowledged and unacknowledged[0][0] <= self.acknowledged:
                self.waits.append(time.perf_counter() - unacknowledged.popleft()[1])
                if pause:
                    await asyncio.sleep(pause)

    def hang_up(self) -> None:
        self._writer.transport.abort()


class Rest(Sender):
    def encode(self, frames: list[bytes]) -> bytes:
        return post(DRONE_FRAMES, self.asset.token, b"[%s]" % b",".join(frames))


class WebSocket(Sender):
    def encode(self, frames: list[bytes]) -> bytes:
        return b"".join(Frame(Opcode.TEXT, frame).serialize(mask=True) for frame in frames)

    async def greet(self) -> None:
        upgrade = (
            f"Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: {'A' * 22}=="
        )
        self._writer.write(
            f"GET {DRONE_WEBSOCKET} HTTP/1.1\r\nAuthorization: Bearer {self.asset.token}\r\n{upgrade}\r\n\r\n".encode()
        )
        await self._reader.readuntil(b"\r\n\r\n")


class Mqtt(Sender):
    """MQTT 3.1.1, publishing at QoS 1."""

    _packets = 0

    def encode(self, frames: list[bytes]) -> bytes:
        name, first = _text(topic(self.asset.uuid, "frames")), self._packets
        self._packets += len(frames)
        return b"".join(
            _packet(0x32, name + (n % 65535 + 1).to_bytes(2) + frame) for n, frame in enumerate(frames, first)
        )

    async def greet(self) -> None:
        self._writer.write(_packet(0x10, _text("MQTT") + b"\x04\x02\x02\x00" + _text(self.asset.uuid)))
        self._writer.write(_packet(0x82, b"\x00\x01" + _text(topic(self.asset.uuid, "acks")) + b"\x00"))
        await self._reader.readexactly(4 + 5)  # CONNACK and SUBACK


def _text(text: str) -> bytes:
    return len(text).to_bytes(2) + text.encode()


def _packet(kind: int, content: bytes) -> bytes:
    size = len(content)
    return bytes([kind, size] if size < 128 else [kind, size % 128 + 128, size // 128]) + content
