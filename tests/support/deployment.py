"""A running stack, as the tests reach it."""

import os
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from datetime import timedelta
from pathlib import Path

import psycopg
import urllib3

from ackord.contract.routes import MOBILE_EVENTS
from cli.local.home import free_port
from cli.local.stack import Stack
from core.identity.issued import issue_revocable
from core.identity.members import add_member
from core.services import Services
from core.settings import Settings
from tests.support.events import batch, dump, new_id

ROOT = Path(__file__).parents[2]
ACKORD = Path(sys.executable).with_name("ackord")


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return result


def outcomes(response):
    """Each event's outcome, in order: "stored", "duplicate" or a rejection's code."""
    assert response.status == 200, response.data
    answer = response.json()
    by_index = {entry["index"]: "duplicate" if entry["duplicate"] else "stored" for entry in answer["accepted"]}
    by_index |= {entry["index"]: entry["code"] for entry in answer["rejected"]}
    assert len(by_index) == len(answer["accepted"]) + len(answer["rejected"])
    return [by_index[index] for index in range(len(by_index))]


def refusal(response):
    return response.status, response.json()["error"]["code"]


def run_ackord(home, *arguments, check=True, **options):
    environment = os.environ | {"ACKORD_HOME": str(home)} | options.pop("env", {})
    command = [ACKORD, *map(str, arguments)]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120, **options)
    assert not check or result.returncode == 0, result.stdout + result.stderr
    return result


class Deployment:
    def __init__(self, stack, services, folder):
        self.stack, self.services, self.folder = stack, services, folder
        self.home, self.url = stack.home.path, stack.url
        self.http = urllib3.PoolManager(maxsize=32, retries=False, timeout=30)

    def cli(self, *arguments, **options):
        return run_ackord(self.home, *arguments, **options)

    def connect(self, **options):
        return psycopg.connect(self.services.settings.database_url, options="-csearch_path=analytics_intake", **options)

    def rows(self, query, *params):
        with self.connect(autocommit=True) as connection:
            cursor = connection.execute(query, params or None)
            return cursor.fetchall() if cursor.description else []

    def value(self, query, *params):
        return self.rows(query, *params)[0][0]

    def count(self, actor_id, table="mobile_events"):
        return self.value(f"SELECT count(*) FROM {table} WHERE actor_id = %s", actor_id)

    def token(self, principal_type, subject):
        return self.services.tokens.issue(principal_type, subject, timedelta(hours=1))

    def issue(self, principal_type, subject, **options):
        return issue_revocable(self.services.database, self.services.tokens, principal_type, subject, **options)

    def new_member(self):
        member, vendor = new_id("member"), new_id("vendor")
        add_member(self.services.database, vendor, member)
        return member, vendor

    def request(self, method, path, token=None, body=None, headers=None, url=None, **options):
        headers = ({"Authorization": f"Bearer {token}"} if token else {}) | (headers or {})
        body = dump(body) if isinstance(body, dict | list) else body
        return self.http.request(method, (url or self.url) + path, body=body, headers=headers, **options)

    def post(self, actor_id, body, principal_type="user", **options):
        token = self.token(principal_type, actor_id)
        return self.request("POST", MOBILE_EVENTS[principal_type], token, body, **options)

    def send(self, actor_id, events, principal_type="user", **options):
        return outcomes(self.post(actor_id, batch(events, principal_type), principal_type, **options))

    def logs(self):
        return "".join(path.read_text(errors="replace") for path in self.folder.rglob("*.log"))

    def everything_stored(self):
        tables = self.rows("SELECT tablename FROM pg_tables WHERE schemaname = 'analytics_intake'")
        return "".join(self.value(f"SELECT coalesce(string_agg(t::text, ''), '') FROM {name} t") for (name,) in tables)

    def start(self, name, command, **environment):
        child = self.stack.process(name, command, PYTHONPATH=str(ROOT), **environment)
        child.start()
        return child

    def start_web(self, **environment):
        """Another web process, with settings of its own. Returns its address."""
        url = f"http://127.0.0.1:{(port := free_port())}"
        self.start(f"web-{port}", "python -P -m app", PORT=str(port), **environment)
        eventually(lambda: self.answers(url))
        return url

    def answers(self, url, path="/healthz"):
        try:
            return self.request("GET", path, url=url).status == 200
        except urllib3.exceptions.HTTPError:
            return False

    @property
    def workers(self):
        return [child for name, child in self.stack.children.items() if name.startswith("worker")]

    def live_workers(self):
        return {int(name.rpartition(":")[2]) for name in self.services.broker.live_workers("ingest")}

    def stop_workers(self):
        for worker in self.workers:
            worker.ask_to_stop()
        for worker in self.workers:
            worker.stop()

    @contextmanager
    def restored_afterwards(self):
        children = self.stack.children
        usual = set(children)
        yield
        for name in set(children) - usual:
            children.pop(name).kill()
        if stopped := [child for child in children.values() if not child.running]:
            for child in stopped:
                child.start()
            for child in stopped:
                child.wait_until_ready()
        eventually(self.stack.is_ready)
        eventually(lambda: self.live_workers() >= {worker.pid for worker in self.workers})


@contextmanager
def deployment_in(folder):
    stack = Stack(folder / "home", free_port(), free_port(), logs=folder, cores=2)
    with stack.running(), closing(Services(Settings(stack.home.path))) as services:
        deployment = Deployment(stack, services, folder)
        with deployment.http:
            yield deployment
