"""The mobile client and the simulator against the real stack."""

import random
import subprocess
import sys
import time

from tests.support.clients import mobile_client
from tests.support.deployment import ROOT
from tests.support.events import new_id

RECORDER = """
import pathlib, sys
from tests.support.clients import mobile_client
folder, url, user, token, count = sys.argv[1:]
client = mobile_client(pathlib.Path(folder), url, background=True, flush_at=5)
client.sign_in(user, token)
client.set_consent(True)
for _ in range(int(count)):
    print(client.record("screen.viewed", {"screen_id": "home"}).event_id, flush=True)
"""


def recorder(ackord, folder, user, count):
    arguments = [folder, ackord.url, user, ackord.token("user", user), str(count)]
    return subprocess.Popen([sys.executable, "-c", RECORDER, *arguments], stdout=subprocess.PIPE, text=True, cwd=ROOT)


def stored_after_a_flush(ackord, folder, user):
    with mobile_client(folder, ackord.url) as client:
        client.sign_in(user, ackord.token("user", user))
        assert client.flush(30)
    query = "SELECT event_id::text, (application_session_id, client_sequence) FROM mobile_events WHERE actor_id = %s"
    return dict(ackord.rows(query, user))


def test_a_vendor_app_stores_events_and_learns_why_one_was_rejected(ackord, tmp_path):
    member, vendor = ackord.new_member()
    with mobile_client(tmp_path, ackord.url, "vendor-app") as client:
        client.sign_in(member, ackord.token("vendor_member", member), vendor_id=vendor)
        client.record("campaign.activated", {"activation_source": "manual"}, campaign_id="spring")
        client.record("campaign.activated", {"activation_source": "manual"})
        assert client.flush()
        assert [note.code for note in client.quarantined()] == ["missing_context"]
    assert ackord.count(member) == 1


def test_two_processes_that_share_a_queue_lose_nothing_and_reuse_no_sequence(ackord, tmp_path):
    user = new_id()
    processes = [recorder(ackord, tmp_path, user, 150) for _ in range(2)]
    recorded = {event_id for process in processes for event_id in process.communicate()[0].split()}
    stored = stored_after_a_flush(ackord, tmp_path, user)
    assert stored.keys() == recorded
    assert len(set(stored.values())) == 300


def test_whatever_reached_the_queue_of_a_killed_process_is_stored_exactly_once(ackord, tmp_path):
    user, recorded, chance = new_id(), set(), random.Random(1)
    for _ in range(6):
        with recorder(ackord, tmp_path, user, 5000) as process:
            recorded.add(process.stdout.readline().strip())
            time.sleep(chance.uniform(0, 0.1))
            process.kill()
            recorded |= set(process.stdout.read().split())
    stored = stored_after_a_flush(ackord, tmp_path, user)
    assert recorded <= stored.keys()
    assert len(stored) <= len(recorded) + 6


def test_a_fleet_with_faults_reconciles(ackord):
    result = ackord.cli("simulate", "--mobile", 20, "--events", 200, "--faults", "--seed", 1)
    counts = {line.split()[0]: int(line.split()[-1].replace(",", "")) for line in result.stdout.splitlines()[1:6]}
    assert counts.pop("produced") == sum(counts.values()) == 4000
    assert all(counts[fate] > 0 for fate in ("stored", "quarantined", "purged", "discarded"))


def test_the_simulator_fails_when_a_row_is_missing(ackord):
    ackord.rows(
        """CREATE FUNCTION swallow() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
           CREATE TRIGGER swallow BEFORE INSERT ON mobile_events
           FOR EACH ROW WHEN (NEW.client_sequence = 3) EXECUTE FUNCTION swallow()"""
    )
    try:
        result = ackord.cli("simulate", "--mobile", 1, "--events", 10, check=False)
    finally:
        ackord.rows("DROP FUNCTION swallow CASCADE")
    assert result.returncode == 1
    assert "1 unexplained" in result.stderr
