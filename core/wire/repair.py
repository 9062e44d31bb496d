"""Rewrites JSON that a strict parser refuses for one value's sake, so that only that value is spoilt.

A body can hold millions of such values, so nothing here takes a step in Python for each. What is in strings is first
disguised as control characters, which JSON cannot hold. Plain searches then see only what is outside.
"""

import json
import re
from contextlib import suppress
from itertools import accumulate
from operator import indexOf, sub

from ackord.contract.content import TOO_DEEP

_CONTROLS = bytes(code for code in range(32) if code not in b"\t\n\r")
_BACKSLASH, _QUOTE = _CONTROLS[-1:], _CONTROLS[-2:-1]
_SYNTAX = b"[]{}NI0123456789"
_DISGUISE = bytes.maketrans(_SYNTAX, _CONTROLS[: len(_SYNTAX)])
_REVEAL = bytes.maketrans(_CONTROLS[: len(_SYNTAX)], _SYNTAX)
_QUOTE_FLAGS = bytes(255 * (code == ord('"')) for code in range(256))
_CHUNK_BYTES = 4096

_HIGH, _LOW = r"[dD][89abAB][0-9a-fA-F]{2}", r"[dD][c-fC-F][0-9a-fA-F]{2}"
_ESCAPED_SURROGATE = re.compile(rf"\\u(?:{_HIGH}(?!\\u{_LOW})|(?<!\\u{_HIGH}\\u){_LOW})")
_RAW_SURROGATE = re.compile(r"\xed(?<!\\\xed)[\xa0-\xbf][\x80-\xbf]")

# The spaces keep it from joining a neighbour, and making a number of what was none.
_OVERFLOW = b" 1e999 "
_MAX_INTEGER_LENGTH = 4300  # the parser's, with the sign
_AS_ZEROS = bytes.maketrans(b"-123456789", b"0" * 10)
_LONG_RUN = b"0" * (_MAX_INTEGER_LENGTH + 1)
_NOT_ZERO = re.compile(b"[^0]")
_INTEGER = re.compile(rb"(?<![.eE+])-?[1-9][0-9]*+(?![.eE])")

_STEPS = bytes((code in b"[{") + 255 * (code in b"]}") for code in range(256))
# Far above an event's own limit. A nest that fits in a block is not cut, and the sum is within the parser's reach.
_CUT_DEPTH = 300
_BLOCK_BYTES = 256
_CUT_MARKER = json.dumps(TOO_DEEP).encode()


def repaired(text: bytes) -> bytes:
    """Half a surrogate pair becomes NUL, what is no finite number 1e999, and a bottomless nest ends in a marker."""
    if len(text.translate(None, _CONTROLS)) < len(text):
        return text  # beyond repair
    text = text.replace(b"\\\\", _BACKSLASH).replace(b'\\"', _QUOTE)
    text = _as_nul(_RAW_SURROGATE, _as_nul(_ESCAPED_SURROGATE, text))
    text = _cut_nesting(_disguise_strings(text))
    text = _without_long_integers(text)
    for word in (b"NaN", b"-Infinity", b"Infinity"):
        text = text.replace(word, _OVERFLOW)
    return text.translate(_REVEAL).replace(_QUOTE, b'\\"').replace(_BACKSLASH, b"\\\\")


def _as_nul(pattern: re.Pattern[str], text: bytes) -> bytes:
    """By way of a string, since joining bytes takes ten times the memory for each piece."""
    return pattern.sub(r"\\u0000", text.decode("latin-1")).encode("latin-1")


def _disguise_strings(text: bytes) -> bytes:
    """A byte is in a string if the quotes up to it are odd in number. Shifts of one long integer count them all."""
    chunks, in_string = [], 0
    for start in range(0, len(text), _CHUNK_BYTES):
        chunk = text[start : start + _CHUNK_BYTES]
        mask, shift = int.from_bytes(chunk.translate(_QUOTE_FLAGS)), 8
        mask ^= in_string << 8 * (len(chunk) - 1)
        while mask >> shift:
            mask ^= mask >> shift
            shift *= 2
        in_string = mask & 255
        if mask:
            plain, disguised = int.from_bytes(chunk), int.from_bytes(chunk.translate(_DISGUISE))
            chunk = (plain ^ ((plain ^ disguised) & mask)).to_bytes(len(chunk))
        chunks.append(chunk)
    return b"".join(chunks)


def _without_long_integers(text: bytes) -> bytes:
    zeros = text.translate(_AS_ZEROS)
    kept: list[bytes] = []
    resume = end = 0
    while (start := zeros.find(_LONG_RUN, end)) >= 0:
        end = after.start() if (after := _NOT_ZERO.search(zeros, start)) else len(text)
        if (integer := _INTEGER.match(text, start)) and integer.end() == end:
            kept += text[resume:start], _OVERFLOW
            resume = end
    return b"".join([*kept, text[resume:]])


def _cut_nesting(text: bytes) -> bytes:
    """Brackets are counted by the block, and followed one by one only where a cut may start or end."""
    steps = text.translate(_STEPS)
    signed = memoryview(steps).cast("b")
    kept: list[bytes] = []
    depth = 0
    resume: int | None = 0  # None while in a cut
    for start in range(0, len(text), _BLOCK_BYTES):
        end = min(start + _BLOCK_BYTES, len(text))
        closed = steps.count(255, start, end)
        if resume is None and depth - closed <= _CUT_DEPTH:
            with suppress(ValueError):
                resume = start + indexOf(accumulate(signed[start:end], initial=depth), _CUT_DEPTH)
        depth += steps.count(1, start, end) - closed
        if resume is not None and depth > _CUT_DEPTH:
            inside = indexOf(accumulate(signed[start:end][::-1], sub, initial=depth), _CUT_DEPTH)
            kept += text[resume : end - inside], _CUT_MARKER
            resume = None
    return b"".join(kept if resume is None else [*kept, text[resume:]])
