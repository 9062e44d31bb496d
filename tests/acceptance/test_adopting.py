import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ackord.events import ConsentUpdated, ScreenViewed
from core.catalog.push import push
from docs import generate
from tests.support.clients import mobile_client
from tests.support.deployment import eventually, outcomes
from tests.support.drones import Asset
from tests.support.events import GAME, batch, new_id, user_event


@pytest.fixture
def built_in(ackord):
    source = ackord.cli("catalog", "show").stdout
    yield source
    push(ackord.services, source, force=True)


def test_from_the_moment_a_push_returns_nothing_is_rejected_by_the_older_catalog(ackord, built_in):
    source = built_in
    for number in range(4):
        source = source.replace("applications:\n", f"applications:\n  app-{number}: {{principal: user}}\n", 1)
        source += f"\n  added.n{number}: {{applications: [app-{number}]}}\n"
        push(ackord.services, source, force=False)
        for _ in range(3):
            body = batch([user_event(event_type=f"added.n{number}", payload={})], application_id=f"app-{number}")
            assert outcomes(ackord.post("user-1", body)) == ["stored"]


def test_a_breaking_push_is_refused_unless_forced(ackord, built_in, tmp_path):
    file = tmp_path / "catalog.yaml"
    file.write_text(built_in.replace("        score: {type: integer}\n", "") + "# café\n", "utf-8-sig", newline="\r\n")
    refused = ackord.cli("catalog", "push", file, check=False)
    assert (refused.returncode, "payload.score is no longer allowed" in refused.stderr) == (1, True)
    assert ackord.send("user-1", [user_event(payload__score=1)]) == ["stored"]
    ackord.cli("catalog", "push", file, "--force")
    assert ackord.send("user-1", [user_event(payload__score=1)]) == ["unknown_field"]
    assert ackord.cli("catalog", "show").stdout.endswith("# café\n")


def test_the_mobile_client_takes_typed_events_and_knows_which_need_consent(ackord, tmp_path):
    user = new_id()
    with mobile_client(tmp_path, ackord.url) as client:
        client.sign_in(user, ackord.token("user", user))
        assert not client.record(ScreenViewed(screen_id="home"))
        assert client.record(ConsentUpdated(analytics_allowed=False))
    assert ackord.rows("SELECT payload FROM mobile_events WHERE actor_id = %s", user) == [
        ({"analytics_allowed": False},)
    ]


@pytest.mark.parametrize("paths", ["/api/mobile", "/api/game", "/api/drone", "/api/feed|/healthz|/readyz"])
def test_schemathesis_finds_no_500_and_no_undocumented_answer(ackord, tmp_path, paths):
    tokens = {
        "mobile": lambda: ackord.token("user", new_id()),
        "game": lambda: ackord.issue("game", GAME),
        "drone": lambda: Asset(ackord).token,
    }
    token = tokens.get(paths.split("/")[2], lambda: ackord.issue("operator", "ops"))()
    options = f"--include-path-regex {paths} --phases fuzzing --max-examples 25 --seed 1 --suppress-health-check all"
    options += " --checks not_a_server_error"
    options += "".join(f",{what}_conformance" for what in ("status_code", "content_type", "response_schema"))
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{ackord.url}/openapi.json", *options.split()]
    result = subprocess.run(
        [*command, "-H", f"Authorization: Bearer {token}"], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout[-3000:]


def test_the_reference_pages_are_up_to_date(ackord):
    assert generate.pages(ackord.services.database) == {
        file.name: file.read_text() for file in generate.FOLDER.iterdir()
    }


def test_workers_drain_on_sigterm_and_no_request_fails(ackord):
    user, stop = new_id(), threading.Event()

    def keep_sending():
        sent = 0
        while not stop.wait(0.01):
            assert ackord.send(user, [user_event(user)]) == ["stored"]
            sent += 1
        return sent

    with ThreadPoolExecutor() as pool:
        senders = [pool.submit(keep_sending) for _ in range(4)]
        eventually(lambda: ackord.count(user))
        ackord.workers[0].stop()
        stop.set()
        assert sum(sender.result() for sender in senders) == ackord.count(user)


def test_a_request_that_is_under_way_outlasts_sigterm_to_every_process(ackord):
    user, processes = new_id(), [ackord.stack.children["web"], *ackord.workers]
    with ThreadPoolExecutor() as pool, ackord.connect() as blocker:
        blocker.execute("LOCK mobile_events IN EXCLUSIVE MODE")
        pending = pool.submit(ackord.send, user, [user_event(user)])
        eventually(lambda: ackord.value("SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock'"))
        ackord.http.clear()
        for process in processes:
            process.ask_to_stop()
        with pytest.raises(TimeoutError):
            pending.result(timeout=2)
        blocker.commit()
        assert pending.result() == ["stored"]
    eventually(lambda: not any(process.running for process in processes))
