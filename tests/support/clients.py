"""Clients on a clock and a network that a test controls."""

import gzip
import json
import sqlite3
from contextlib import closing, contextmanager
from datetime import UTC, datetime

from ackord import game, mobile
from ackord.contract.routes import GAME_CONFIG, GAME_DIAGNOSTICS
from ackord.delivery import Clock, Response
from ackord.queue import FileKeyStore, KeyStoreLocked


class SetClock(Clock):
    def __init__(self):
        self.now, self.error = 1_800_000_000.0, 0

    def time(self):
        return self.now + self.error

    def monotonic(self):
        return self.now


class LockableKeyStore:
    locked = False

    def key(self):
        if self.locked:
            raise KeyStoreLocked
        return b"k" * 32


def reply(status, body=b"", **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return Response(status, headers, body if isinstance(body, bytes) else json.dumps(body).encode())


def error_reply(status, code, retryable=False, **more):
    return reply(status, {"error": {"code": code, "message": "", "retryable": retryable}, **more})


class FakeServer:
    """`script` has what to do with the next requests: a reply, None for silence, or a function of the request."""

    def __init__(self):
        self.script, self.requests, self.tokens, self.stored = [], [], [], {}
        self.always = None
        self.reject = lambda event: None

    def request(self, method, path, headers, body=None):
        if path in (GAME_CONFIG, GAME_DIAGNOSTICS):
            return self.control(path, headers, body and json.loads(gzip.decompress(body)))
        request = json.loads(gzip.decompress(body))
        self.requests.append(request)
        self.tokens.append(headers["Authorization"].removeprefix("Bearer "))
        step = self.script.pop(0) if self.script else self.always or self.answer
        return step(request) if callable(step) else step

    def lose_the_answer(self, request):
        self.answer(request)

    def close(self):
        pass


class FakeMobileServer(FakeServer):
    server_time = None

    def answer(self, batch):
        answer = {"batch_id": batch["batch_id"], "accepted": [], "rejected": []}
        for index, event in enumerate(batch["events"]):
            if rejection := self.reject(event):
                answer["rejected"].append({"index": index, "code": rejection[0], "retryable": rejection[1]})
            else:
                answer["accepted"].append({"index": index, "duplicate": event["event_id"] in self.stored})
                self.stored.setdefault(event["event_id"], event)
        if self.server_time:
            answer["server_time"] = datetime.fromtimestamp(self.server_time(), UTC).isoformat()
        return reply(200, answer)

    def sizes(self):
        return [len(batch["events"]) for batch in self.requests]


class FakeGameServer(FakeServer):
    config, report = {"blocked": [], "sample_rates": {}}, None

    def control(self, path, headers, report):
        self.report = report or self.report
        return reply(200, self.config if path == GAME_CONFIG else {"recorded": True})

    def answer(self, calls):
        answers = []
        for call in calls if isinstance(calls, list) else ():
            identity = tuple(call["params"][:6])
            if rejection := self.reject(call["params"][6]):
                answers.append({"id": call["id"], "error": {"data": {"code": rejection[0], "retryable": rejection[1]}}})
            else:
                answers.append({"id": call["id"], "result": {"duplicate": identity in self.stored}})
                self.stored.setdefault(identity, call["params"][6])
        return reply(200, answers[::-1])


def game_tracker(folder, url="http://127.0.0.1:1", token="token", **options):
    defaults = {"player_id": "user-ann", "queue": folder / "queue.db", "key_store": FileKeyStore(folder / "key")}
    return game.Tracker(url, "com.example.game", token, **defaults | {"background": False} | options)


def mobile_client(folder, url="http://127.0.0.1:1", application="consumer-app", **options):
    defaults = {"app_version": "1.0.0", "platform": "linux", "policy_version": "policy-9", "background": False}
    defaults |= {"queue": folder / "queue.db", "key_store": FileKeyStore(folder / "key")}
    return mobile.Client(url, application, **defaults | options)


def file_bytes(folder):
    return b"".join(path.read_bytes() for path in folder.glob("queue.db*") if not path.name.endswith("-shm"))


@contextmanager
def queue_file(folder):
    with closing(sqlite3.connect(folder / "queue.db", isolation_level=None)) as connection:
        yield connection


@contextmanager
def failing(folder, statement):
    """Makes each INSERT or each DELETE of a record fail, as on a full disk."""
    with queue_file(folder) as sql:
        sql.execute(f"CREATE TRIGGER no_room BEFORE {statement} ON records BEGIN SELECT RAISE(FAIL, 'full'); END")
        yield
        sql.execute("DROP TRIGGER no_room")
