"""TCP relays on loopback, which a fault can cut or stall."""

import asyncio
import random
import threading
from contextlib import suppress
from typing import Self

_READ_BYTES = 256 * 1024


class Network:
    """Runs every link on one thread."""

    def __enter__(self) -> Self:
        self.loop = asyncio.new_event_loop()
        self.servers: list[asyncio.Server] = []
        self._thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        asyncio.run_coroutine_threadsafe(self._cancel_all(), self.loop).result()
        self.loop.call_soon_threadsafe(self.loop.stop)
        self._thread.join()
        self.loop.close()

    async def _cancel_all(self) -> None:
        for server in self.servers:
            server.close()
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await asyncio.sleep(0.1)  # connections close on the loop's next turn


class Link:
    """With several ports to lead to, it is a load balancer."""

    def __init__(self, network: Network, *ports: int) -> None:
        self._ports = ports
        # While it is set, an answer that holds these bytes is dropped, and its connection with it.
        self.cut_at: bytes | None = None
        self.answers_cut = 0
        # While it is set, nothing passes, and neither end is told.
        self.stalled = False
        listening = asyncio.start_server(self._connect, "127.0.0.1", 0, limit=_READ_BYTES)
        network.servers.append(server := asyncio.run_coroutine_threadsafe(listening, network.loop).result())
        self.port: int = server.sockets[0].getsockname()[1]

    async def _connect(self, from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        with suppress(OSError, asyncio.CancelledError):
            port = random.choice(self._ports)
            from_server, to_server = await asyncio.open_connection("127.0.0.1", port, limit=_READ_BYTES)
            await asyncio.gather(self._carry(from_client, to_server, False), self._carry(from_server, to_client, True))
        to_client.close()

    async def _carry(self, source: asyncio.StreamReader, sink: asyncio.StreamWriter, is_answer: bool) -> None:
        try:
            while data := await source.read(_READ_BYTES):
                await self._while_stalled()
                if is_answer and self.cut_at and self.cut_at in data:
                    self.answers_cut += 1
                    return sink.transport.abort()
                sink.write(data)
                await sink.drain()
            await self._while_stalled()
        except OSError:
            sink.transport.abort()
        finally:
            sink.close()

    async def _while_stalled(self) -> None:
        while self.stalled:
            await asyncio.sleep(0.05)
