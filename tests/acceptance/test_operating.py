"""The operator's commands and routes, on the running stack."""

import json
import re

import pytest
from prometheus_client.parser import text_string_to_metric_families

from ackord.contract.routes import GAME_RPC
from tests.support.deployment import eventually, refusal
from tests.support.drones import Asset, gap
from tests.support.events import GAME, batch, call, moment, new_id, user_event, vendor_event


@pytest.fixture
def operator(ackord):
    return ackord.issue("operator", "ops")


def test_erasing_a_user_or_a_member_leaves_their_id_nowhere_even_after_a_replay(ackord):
    user, (member, vendor) = new_id(), ackord.new_member()
    events = [user_event(user), user_event(user, payload=[])]
    ackord.send(user, events)
    ackord.send(member, [vendor_event(member, vendor)], "vendor_member")
    unconfirmed = ackord.cli("erase", "user", user, check=False)
    assert (unconfirmed.returncode, "Dry run" in unconfirmed.stdout, ackord.count(user)) == (1, True, 1)
    receipt = ackord.cli("erase", "user", user, "--yes").stdout
    ackord.cli("erase", "vendor_member", member, "--yes")
    assert re.search(r"Erased at .* [0-9a-f]{32}\n.*\nmobile_events +1", receipt)
    assert ackord.send(user, events) == ["subject_erased", "invalid_payload"]
    assert not re.search(f"{user}|{member}", ackord.everything_stored() + ackord.logs() + receipt)


def test_an_id_that_has_come_to_look_like_a_phone_number_can_still_be_erased(ackord):
    assert "Erased at" in ackord.cli("erase", "user", "001-202-555-0143", "--yes").stdout


def test_an_erased_players_id_is_refused_for_good(ackord):
    player, other, token = new_id(), new_id(), ackord.issue("game", GAME)
    ackord.request("POST", GAME_RPC, token, [call(player), call(other), call(player, type=1)])
    ackord.cli("erase", "player", player, "--yes")
    answer = ackord.request("POST", GAME_RPC, token, call(player, session="new", timestamp=2 * 10**12)).json()
    assert (answer["error"]["data"]["code"], ackord.count(other, "game_events")) == ("subject_erased", 1)
    assert player not in ackord.everything_stored()


def test_the_clock_has_frames_purged_and_the_watermark_outlives_them(ackord):
    asset = Asset(ackord)
    asset.post(1, 2, 4)
    ackord.cli("retention", "set", "frames", "1s")
    try:
        eventually(lambda: not asset.stored())
    finally:
        assert re.search(r"frames +ever", ackord.cli("retention", "clear", "frames").stdout)
    assert (asset.post(1, 2, 4), asset.stored()) == (2, [])


def test_export_and_delete_select_by_actor_type_and_time(ackord, tmp_path):
    user, asset = new_id(), Asset(ackord)
    ackord.send(user, [user_event(user, occurred_at=moment(days=-3)), user_event(user)])
    asset.post(1, asset.frame(2, latitude="north"))

    def exported(*options, dataset="events", actor=user):
        return [
            json.loads(line) for line in ackord.cli("export", dataset, "--actor", actor, *options).stdout.splitlines()
        ]

    assert (len(exported("--since", "1d")), len(exported("--since", "1d", "--device-time"))) == (2, 1)
    assert [frame["latitude"] for frame in exported(dataset="frames", actor=asset.uuid)] == [47.3977]
    ackord.cli("delete", "frames", "--actor", asset.uuid, "--yes")
    assert (asset.stored(), asset.audit()) == ([], [])
    deletion = ackord.cli("delete", "events", "--actor", user, "--type", "game_objective.completed", "--yes")
    ackord.cli("export", "events", "--actor", user, "--format", "csv", "--out", tmp_path / "none.csv")
    assert (deletion.stdout, len((tmp_path / "none.csv").read_text().splitlines())) == ("Deleted 2 rows.\n", 1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("export events --since 2027-01-02T10:00:00", "with an offset"),
        ("export events --since 1d --until 2d", "must be before"),
        ("export frames --actor drone-1", "UUID"),
        ("export events --out /no/such/folder/file", "No such file"),
        ("delete events --yes", "Say what to delete"),
        ("retention set events 90", "a number and a unit"),
        ("token user ada@example.org", "opaque"),
    ],
)
def test_a_bad_argument_gets_a_message_that_names_the_cause(ackord, arguments, cause):
    result = ackord.cli(*arguments.split(), check=False)
    assert (result.returncode > 0, cause in result.stderr, "Traceback" in result.stderr) == (True, True, False)


def test_the_feed_needs_an_operator_and_names_a_bad_parameter(ackord, operator):
    path = "/api/feed/v1/events"
    assert refusal(ackord.request("GET", path)) == (401, "unauthenticated")
    assert refusal(ackord.request("GET", path, ackord.token("user", "u"))) == (403, "wrong_route")
    for query in ("cursor=x", "limit=0", "limit=1.5", "since=1"):
        response = ackord.request("GET", f"{path}?{query}", operator)
        assert (response.status, response.json()["error"]["message"].split(":")[0]) == (400, query.split("=")[0])


def test_an_organisations_token_sees_only_the_assets_that_it_owns_now(ackord):
    seller, buyer, user = new_id("org"), new_id("org"), new_id()
    asset, tokens = (
        Asset(ackord, seller),
        {org: ackord.issue("operator", "o", organisation=org) for org in (seller, buyer)},
    )
    asset.post(1, gap(asset.session, 2, 3), asset.frame(4, latitude="north"))
    ackord.send(user, [event := user_event(user)])

    def sightings(organisation):
        paths = ["/console/", "/console/delivery", f"/console/delivery?session={asset.session}", "/api/feed/v1/frames"]
        pages = [ackord.request("GET", path, tokens[organisation]).data.decode() for path in paths]
        finds = [f"/console/event?id={asset.frame(sequence)['event_id']}" for sequence in (1, 4)]
        pages += [ackord.request("GET", path, tokens[organisation]).data.decode() for path in finds]
        return {asset.uuid in page for page in pages}

    eventually(lambda: sightings(seller) == {True})
    assert sightings(buyer) == {False}
    ackord.cli("asset", "transfer", asset.uuid, buyer)
    assert (sightings(seller), sightings(buyer)) == ({False}, {True})
    for path in ("/console/live", "/console/rejections", "/console/catalog", "/metrics", "/api/feed/v1/events"):
        assert ackord.request("GET", path, tokens[buyer]).status == 403
    for path in (f"event?id={event['event_id']}", f"delivery?session={event['application_session_id']}"):
        assert user not in ackord.request("GET", f"/console/{path}", tokens[buyer]).data.decode()


def test_metrics_are_private_and_right_across_processes(ackord, operator):
    def scrape(url):
        families = text_string_to_metric_families(ackord.request("GET", "/metrics", operator, url=url).data.decode())
        return {
            (sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples
        }

    def gained():
        now = scrape(urls[1])
        keys = [("ackord_events_total", outcome, "mobile") for outcome in ("stored", "invalid_payload")]
        return [now.get(key, 0) - before.get(key, 0) for key in [*keys, ("ackord_requests_total", "mobile", "200")]]

    assert ackord.request("GET", "/metrics").status == 401
    urls, user = [ackord.url, ackord.start_web()], new_id()
    before = scrape(urls[0])
    for url in urls:
        ackord.send(user, [user_event(user), user_event(user), user_event(user, payload=[])], url=url)
    eventually(lambda: gained() == [4, 2, 2])
    assert before["ackord_processes", "worker"] >= 2


def test_logs_are_structured_and_carry_the_ingestion_id(ackord):
    ackord.stop_workers()
    worker = ackord.start("json-worker", "python -P -m workers.ingest", ACKORD_LOG_FORMAT="json")
    eventually(lambda: worker.pid in ackord.live_workers())
    answer = ackord.post("user-1", batch([user_event(), user_event(payload=[])])).json()
    line = json.loads(worker.log.read_text().splitlines()[-1])
    assert line.items() >= {"ingestion_id": answer["ingestion_id"], "stored": 1, "invalid_payload": 1}.items()


def test_status_says_what_is_down_and_what_to_do(ackord):
    eventually(lambda: ackord.cli("status", check=False).returncode == 0)
    ackord.stop_workers()
    ackord.stack.children["postgres"].stop()
    result = ackord.cli("status", check=False)
    assert result.returncode == 1
    assert re.search(r"PostgreSQL +down .*DATABASE_URL", result.stdout)
    assert re.search(r"worker +down +Start the Procfile's `worker`", result.stdout)
