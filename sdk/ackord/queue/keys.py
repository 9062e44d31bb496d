"""Where a queue's key is kept."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Protocol

_KEY_BYTES = 32


class KeyStoreLocked(Exception):
    """The key may well exist, but cannot be had just now."""


class KeyStore(Protocol):
    def key(self) -> bytes:
        """The same secret bytes every time, made on first use. Raises `KeyStoreLocked` if they are out of reach."""


class FileKeyStore:
    """A file that only its owner can read. Keep it out of the backups that hold the queue."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = Path(path).expanduser().absolute()

    def key(self) -> bytes:
        try:
            if not self._path.exists():
                self._create()
            if os.name == "posix" and self._path.stat().st_mode & 0o077:
                with suppress(OSError):  # a mounted secret is not ours to change
                    self._path.chmod(0o600)
            key = self._path.read_bytes()
        except OSError as error:
            raise KeyStoreLocked(f"Cannot use {self._path}: {error.strerror}") from error
        if len(key) < _KEY_BYTES:
            raise KeyStoreLocked(f"{self._path} must hold at least {_KEY_BYTES} bytes. Restore it, or delete it.")
        return key

    def _create(self) -> None:
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=self._path.parent) as draft:
            draft.write(os.urandom(_KEY_BYTES))
            draft.flush()
            os.fsync(draft.fileno())
            # A link appears whole or not at all, and of two processes only one wins.
            with suppress(FileExistsError):
                os.link(draft.name, self._path)


class KeyringStore:
    """The system's keyring: Keychain, Credential Locker or Secret Service. Needs the `keyring` extra."""

    def __init__(self, service: str, name: str = "ackord-queue") -> None:
        import keyring

        self._keyring, self._entry = keyring, (service, name)

    def key(self) -> bytes:
        try:
            if self._keyring.get_password(*self._entry) is None:
                self._keyring.set_password(*self._entry, os.urandom(_KEY_BYTES).hex())
            secret = self._keyring.get_password(*self._entry)
        except Exception as error:  # each backend has errors of its own
            raise KeyStoreLocked(f"The keyring is not available: {error}") from error
        if secret is None:
            raise KeyStoreLocked("The keyring did not keep the key.")
        return secret.encode()
