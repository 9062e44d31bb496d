"""Secret keys that have ids and rotate with overlap."""

import hashlib
import os
import re
import secrets
from dataclasses import dataclass, field
from typing import Self

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

_ENTRY = re.compile(r"([A-Za-z0-9_-]{1,32}):(\S{32,})")
_SALT_BYTES = 24
_NONCE = bytes(12)


class Unreadable(Exception):
    """Sealed with a key that is not on this ring, or damaged."""


@dataclass(frozen=True)
class Keyring:
    """The first key signs and seals; every key verifies and opens."""

    keys: dict[str, bytes] = field(repr=False)

    @classmethod
    def parse(cls, text: str) -> Self:
        entries = [_ENTRY.fullmatch(entry.strip()) for entry in text.split(",")]
        keys = {entry[1]: hashlib.sha256(entry[2].encode()).digest() for entry in entries if entry}
        if len(keys) != len(entries):
            raise ValueError("must be ID:SECRET pairs with distinct ids, separated by commas; `ackord key` makes one")
        return cls(keys)

    @staticmethod
    def new_entry() -> str:
        return f"{secrets.token_hex(3)}:{secrets.token_urlsafe(32)}"

    @property
    def current_id(self) -> str:
        return next(iter(self.keys))

    def seal(self, plain: bytes) -> bytes:
        key_id, salt = self.current_id, os.urandom(_SALT_BYTES)
        return b"%s:%s%s" % (key_id.encode(), salt, self._cipher(key_id, salt).encrypt(_NONCE, plain, None))

    def unseal(self, sealed: bytes) -> bytes:
        key_id, _, rest = sealed.partition(b":")
        try:
            return self._cipher(key_id.decode(), rest[:_SALT_BYTES]).decrypt(_NONCE, rest[_SALT_BYTES:], None)
        except (KeyError, UnicodeDecodeError, InvalidTag):
            raise Unreadable from None

    def hashes(self, *parts: str) -> list[bytes]:
        """What stands for an id where the id must not be kept: its hash under each key, the current one first."""
        text = "\0".join(parts).encode()
        return [hashlib.blake2b(text, key=key, digest_size=16).digest() for key in self.keys.values()]

    def _cipher(self, key_id: str, salt: bytes) -> AESGCM:
        # A key for each message: random nonces under one key are safe for 2^32 messages, a busy month or two.
        return AESGCM(hashlib.blake2b(salt, key=self.keys[key_id], digest_size=32).digest())
