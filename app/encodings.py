"""Undoes a body's Content-Encoding, at a cost that its size bounds."""

import re
import zlib

from ackord.contract.codes import RequestCode
from core.errors import Refused

# A sender may append a member for each event. Each costs as much as a kilobyte does, and an empty one is 20 bytes.
_MAX_MEMBERS = 10_000
# zlib copies what follows a member, so it is not shown much at a time.
_STEP_BYTES = 8 * 1024
_GZIP_WINDOW = 16 + zlib.MAX_WBITS
_PADDING = re.compile(b"\0*")


def decompressed(body: bytes, encoding: str, most: int) -> bytes:
    """Stops after `most` bytes."""
    match encoding.strip().lower():
        # Some clients put their charset here.
        case "" | "identity" | "utf-8":
            return body
        case "gzip" | "x-gzip":
            try:
                return _gunzipped(body, most)
            except (EOFError, zlib.error):
                raise Refused(RequestCode.MALFORMED_REQUEST, "The body is not valid gzip.") from None
    raise Refused(RequestCode.MALFORMED_REQUEST, "Content-Encoding must be gzip, or absent.")


def _gunzipped(body: bytes, room: int) -> bytes:
    parts: list[bytes] = []
    position = members = 0
    while room and position < len(body):
        if (members := members + 1) > _MAX_MEMBERS:
            raise Refused(RequestCode.REQUEST_TOO_LARGE, f"The body has over {_MAX_MEMBERS} gzip members.")
        member = zlib.decompressobj(_GZIP_WINDOW)
        while room and not member.eof:
            if not (step := body[position : position + _STEP_BYTES]):
                raise EOFError
            parts.append(member.decompress(step, room))
            room -= len(parts[-1])
            position += len(step) - len(member.unused_data)
        if padding := _PADDING.match(body, position):
            position = padding.end()
    return b"".join(parts)
