import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import keyring
import pytest
from keyring.backend import KeyringBackend
from keyring.errors import KeyringLocked

from ackord.queue import FileKeyStore, KeyringStore, KeyStoreLocked, Queue, QueueTooNew
from tests.support.clients import LockableKeyStore, queue_file


class MemoryKeyring(KeyringBackend):
    priority, locked = 1, False

    def get_password(self, service, username):
        if self.locked:
            raise KeyringLocked
        return vars(self).get(f"{service} {username}")

    def set_password(self, service, username, password):
        vars(self)[f"{service} {username}"] = password


def test_the_system_keyring_keeps_one_key_and_may_be_locked(monkeypatch):
    monkeypatch.setattr(keyring.core, "_keyring_backend", backend := MemoryKeyring())
    assert KeyringStore("app").key() == KeyringStore("app").key() != KeyringStore("another").key()
    backend.locked = True
    with pytest.raises(KeyStoreLocked):
        KeyringStore("app").key()


def test_a_key_file_is_for_its_owner_alone(tmp_path):
    path = tmp_path / "keys" / "key"
    assert FileKeyStore(path).key() == FileKeyStore(path).key()
    assert (path.stat().st_mode & 0o777, len(path.read_bytes())) == (0o600, 32)


def test_a_queue_of_format_1_opens_whole(tmp_path):
    shutil.copy(Path(__file__).with_name("format-1.queue"), tmp_path / "queue.db")
    with closing(Queue(tmp_path / "queue.db", LockableKeyStore())) as queue:
        assert [record.body for record in queue.read(lambda transaction: transaction.read("lane", 9))] == [
            b"one",
            b"two",
        ]
        assert queue.read(lambda transaction: transaction.get("note")) == {"kept": True}


def test_a_newer_format_is_left_untouched(tmp_path):
    with queue_file(tmp_path) as sql:
        sql.execute("PRAGMA user_version = 2")
    with pytest.raises(QueueTooNew):
        Queue(tmp_path / "queue.db", LockableKeyStore())
    assert not list(tmp_path.glob("*set-aside*"))


def test_a_queue_follows_its_file_when_another_process_sets_it_aside(tmp_path):
    with closing(Queue(tmp_path / "queue.db", LockableKeyStore())) as first:
        for path in tmp_path.glob("queue.db*"):
            path.rename(path.with_name(f"old-{path.name}"))
        with closing(Queue(tmp_path / "queue.db", LockableKeyStore())) as second:
            first.write(lambda transaction: transaction.add("lane", b"one"))
            assert second.tally().buffered == 1


def test_a_disk_that_really_fills_is_survived_and_the_counts_balance(tmp_path):
    program = """
import resource, sys, pathlib
from tests.support.rigs import MobileRig
rig = MobileRig(pathlib.Path(sys.argv[1]))
rig.start()
resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, -1))
rig.record(100)
outcomes = rig.outcomes()
assert outcomes["storage_error"] > 0 and sum(outcomes.values()) == 100, outcomes
resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
rig.drain()
assert len(rig.stored()) == outcomes["buffered"]
"""
    result = subprocess.run([sys.executable, "-c", program, tmp_path], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_asking_what_is_due_does_not_read_a_long_queue_through(tmp_path):
    steps = []
    with closing(Queue(tmp_path / "queue.db", FileKeyStore(tmp_path / "key"))) as queue:
        queue.write(lambda transaction: transaction.add("lane", *[b"event"] * 5000))
        queue._file.sql.set_progress_handler(lambda: steps.append(1), 100)
        assert queue.write(lambda transaction: transaction.next_due("lane")) == 0
    assert len(steps) < 5
