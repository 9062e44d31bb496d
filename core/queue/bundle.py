"""What travels through Redis."""

from typing import Any, NamedTuple

import msgspec


class Bundle(msgspec.Struct):
    """The messages of one request: `each` runs once for every item, and `then` gets the results.

    Fields travel by name, and unknown ones are ignored, so processes of neighbouring versions can share a queue.
    """

    each: str
    then: str
    header: Any
    items: list[bytes]
    # Who waits for the answer, and for how long.
    reply_to: str | None = None
    ticket: int = 0
    lifetime_ms: int | None = None


class Settled(NamedTuple):
    """A bundle whose messages have all run. A message that crashed has None for its result."""

    header: Any
    items: list[bytes]
    results: list[Any]
    # By Redis's clock, when the worker took it.
    taken_at_ms: int


# One for each bundle. None means that it could not be committed.
Answer = bytes | None

pack = msgspec.msgpack.Encoder().encode
unpack_bundle = msgspec.msgpack.Decoder(Bundle).decode
unpack_replies = msgspec.msgpack.Decoder(list[tuple[int, Answer]]).decode
