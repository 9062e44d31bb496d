"""AES-GCM for a queue's records, arranged so that writing never needs the key store.

A queue has an X25519 key pair. The private half is in the file, sealed with the key store's key. A process derives
its AES key from the public half and a throwaway pair of its own, so a phone that is locked can still record.
"""

import hashlib
import itertools
import os
from functools import lru_cache
from typing import Self

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

_WRITER_BYTES = 32
_NONCE_BYTES = 12


class WrongKey(Exception):
    pass


class Cipher:
    def __init__(self, public: bytes, private: X25519PrivateKey | None = None) -> None:
        self.public, self._private = public, private
        writer = X25519PrivateKey.generate()
        self._writer = writer.public_key().public_bytes_raw()
        self._sealer = _aes(writer.exchange(X25519PublicKey.from_public_bytes(public)), self._writer, public)
        self._nonces = itertools.count()  # no other process, and no later run, has this key
        self._opener = lru_cache(maxsize=64)(self._opener_for)

    @classmethod
    def generate(cls) -> Self:
        private = X25519PrivateKey.generate()
        return cls(private.public_key().public_bytes_raw(), private)

    def wrap(self, key: bytes) -> bytes:
        assert self._private is not None
        return _seal(_aes(key), os.urandom(_NONCE_BYTES), self._private.private_bytes_raw(), self.public)

    def unwrap(self, wrapped: bytes, key: bytes) -> None:
        try:
            self._private = X25519PrivateKey.from_private_bytes(_open(_aes(key), wrapped, self.public))
        except (InvalidTag, ValueError):
            raise WrongKey from None

    def seal(self, plain: bytes, place: bytes) -> bytes:
        """`place` is authenticated, so a record that was moved to another actor's lane does not open."""
        return self._writer + _seal(self._sealer, next(self._nonces).to_bytes(_NONCE_BYTES), plain, place)

    def open(self, sealed: bytes, place: bytes) -> bytes | None:
        try:
            return _open(self._opener(sealed[:_WRITER_BYTES]), sealed[_WRITER_BYTES:], place)
        except (InvalidTag, ValueError, TypeError):
            return None

    def _opener_for(self, writer: bytes) -> AESGCM:
        assert self._private is not None
        return _aes(self._private.exchange(X25519PublicKey.from_public_bytes(writer)), writer, self.public)


def _aes(*secrets: bytes) -> AESGCM:
    return AESGCM(hashlib.sha256(b"".join(secrets)).digest())


def _seal(cipher: AESGCM, nonce: bytes, plain: bytes, place: bytes) -> bytes:
    return nonce + cipher.encrypt(nonce, plain, place)


def _open(cipher: AESGCM, sealed: bytes, place: bytes) -> bytes:
    return cipher.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], place)
