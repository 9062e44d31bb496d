"""The console in headless Chromium."""

import os
import shutil
import uuid

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys

from ackord.contract.routes import GAME_RPC
from tests.support.deployment import eventually
from tests.support.drones import Asset, gap, status
from tests.support.events import GAME, call, new_id, user_event

MARKUP = "<img src=x onerror=alert(1)><b id=injected>"


@pytest.fixture(scope="module")
def browser():
    programs = [shutil.which(name) for name in ("chromium", "chromedriver")]
    assert all(programs), "These tests need chromium and chromedriver on the PATH."
    options = webdriver.ChromeOptions()
    options.binary_location = programs[0]
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    for flag in flags.split() + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(programs[1])) as browser:
        yield browser


class Console:
    def __init__(self, browser, url):
        self.browser, self.url = browser, url

    def open(self, path):
        self.browser.get(f"{self.url}/console/{path}")
        return self.text()

    def all(self, selector):
        return self.browser.find_elements("css selector", selector)

    def text(self):
        return self.browser.execute_script("return document.querySelector('main')?.innerText ?? ''")

    def rows(self, label):
        script = (
            "return [...document.querySelectorAll(arguments[0])].map(r => [...r.cells].map(c => c.innerText.trim()))"
        )
        return self.browser.execute_script(script, f"[aria-label='{label}'] tbody tr")

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()


@pytest.fixture
def console(browser, ackord):
    console = Console(browser, ackord.url)
    console.token = ackord.issue("operator", "ops")
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    console.open(f"sign-in?token={console.token}")
    browser.get_log("browser")
    return console


def test_the_link_signs_in_and_signing_out_or_revoking_ends_it(ackord, console):
    assert (console.browser.current_url, console.browser.execute_script("return document.cookie")) == (
        f"{ackord.url}/console/",
        "",
    )
    console.all(".leave button")[0].click()
    eventually(lambda: "Sign in" in console.text())
    assert "Sign in" in console.open("live")
    console.all("[name=token]")[0].send_keys(console.token, Keys.ENTER)
    eventually(lambda: "Overview" in console.text())
    ackord.cli("token", "revoke", console.token)
    eventually(lambda: "revoked" in console.open(""))


def test_the_overview_shows_outcomes_the_pipeline_and_alerts(ackord, console):
    def totals():
        console.open("")
        return [int(number.text.replace(",", "")) for number in console.all(".big")]

    before, user, asset = totals(), new_id(), Asset(ackord)
    ackord.send(user, [event := user_event(user), user_event(user), user_event(user, payload=[])])
    ackord.send(user, [event])
    asset.post(gap(asset.session, 1, 40))
    assert [now - then for now, then in zip(totals(), before, strict=True)] == [2, 1, 1]
    assert "2 live" in console.text()
    assert console.rows("Alerts")[0][1:] == ["declared lost", asset.session[:8], "40 from frame 1: queue_overflow"]


def test_events_and_rejections_show_as_they_arrive(ackord, console):
    user = new_id()
    assert "Nothing matches" in console.open(f"live?actor={user}")
    ackord.send("someone-else", [user_event("someone-else")])
    ackord.send(user, [user_event(user), user_event(user, client_sequence=1, payload__colour="red")])
    assert [row[1] for row in eventually(lambda: console.rows("Arrivals"))] == ["unknown_field", "stored"]
    console.open(f"live?actor={user}&code=unknown_field&type=game_objective.completed&application=consumer-app")
    assert len(console.rows("Arrivals")) == 1
    console.open(f"rejections?actor={user}")
    ((count, code, event_type, version, _, advice),) = console.rows("Rejections")
    assert (count, code, event_type, version) == ("1", "unknown_field", "game_objective.completed", "2.1.0")
    assert advice.startswith("payload.colour is not a known field\nCorrect the field's name")


def test_any_event_id_can_be_pasted_using_the_keyboard_alone(ackord, console):
    user, asset = new_id(), Asset(ackord)
    stored, rejected, deleted = user_event(user), user_event(user, schema_version=2), user_event("leaver")
    ackord.send(user, [stored, rejected])
    ackord.send("leaver", [deleted])
    ackord.cli("erase", "user", "leaver", "--yes")
    asset.post(1)
    fates = [
        (stored, "bullseye"),
        (rejected, "unsupported_schema"),
        (deleted, "then deleted"),
        (asset.frame(1), "47.3977"),
    ]
    for event, fate in [*fates, ({"event_id": str(uuid.uuid4())}, "not seen"), ({"event_id": "17"}, "is a UUID")]:
        console.open("catalog")
        console.press(*[Keys.TAB] * 8, f" {event['event_id'].upper()} ", Keys.ENTER)
        eventually(lambda: fate in console.text(), seconds=10)  # noqa: B023


def test_delivery_shows_each_sequence_numbers_state(ackord, console):
    user, session, asset = new_id(), str(uuid.uuid4()), Asset(ackord)
    events = [user_event(user, application_session_id=session, client_sequence=number) for number in (0, 1, 2, 6)]
    ackord.send(user, [*events[:2], events[2] | {"payload": []}, events[3] | {"schema_version": 2}])
    ackord.send(user, events[3:])
    console.open(f"delivery?session={session.upper()}")
    assert [(row[0], row[1], row[3]) for row in console.rows("Ranges")] == [
        *[("0", "1", "stored"), ("2", "2", "rejected"), ("3", "5", "missing"), ("6", "6", "stored")]
    ]
    climbing = [
        asset.frame(n, altitude_agl=10 * n, battery_remaining_percent=100 - n, longitude=8 + n / 1000)
        for n in (1, 2, 7, 9)
    ]
    asset.post(*climbing, asset.frame(3, latitude="north"), gap(asset.session, 4, 6))
    page = console.open(f"delivery?session={asset.session}")
    assert [row[3] for row in console.rows("Ranges")] == [
        "stored",
        "rejected",
        "declared lost",
        "stored",
        "missing",
        "stored",
    ]
    assert ("10 to 90 m" in page, "91 to 99 %" in page, "603 m across" in page) == (True, True, True)


def test_the_catalog_says_when_each_type_was_last_seen(ackord, console):
    ackord.send("user-1", [user_event()])
    console.open("catalog")
    seen = {row[0].split()[0]: row[4] for row in console.rows("Event types")}
    assert (seen["game_objective.completed"].endswith("s ago"), seen["venue.updated"]) == (True, "never")


def test_bad_filters_are_explained(console):
    assert "code must be one of" in console.open("live?code=nope")
    assert "has no type “nope”" in console.open("live?type=nope")
    assert "printable" in console.open("live?actor=a%00b")
    assert "No session or flight" in console.open("delivery?session=nope")


def test_every_page_keeps_devices_text_as_text_fits_a_phone_and_loads_nothing_from_elsewhere(ackord, console):
    asset, event = (
        Asset(ackord, MARKUP),
        user_event(MARKUP, payload__objective_id=MARKUP, context__extra={MARKUP: MARKUP}),
    )
    assert ackord.send(MARKUP, [event, user_event(MARKUP, event_type=MARKUP)]) == ["stored", "unknown_event_type"]
    ackord.request("POST", GAME_RPC, ackord.issue("game", GAME), call(MARKUP, session=MARKUP))
    declarations = [
        gap(asset.session, 2, 2) | {"reason": MARKUP},
        status(asset.session, 0) | {"queue_pressure": MARKUP},
    ]
    asset.post(asset.frame(1, latitude=MARKUP), *declarations)
    phone = {"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": True}
    console.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    marked = [
        "",
        "live",
        f"event?id={event['event_id']}",
        "delivery",
        f"delivery?session={asset.session}",
        f"delivery?session={MARKUP}",
    ]
    for path in [*marked, "rejections", "catalog", "?range=month"]:
        assert MARKUP in console.open(path) or path not in marked, path
        assert not console.all("#injected, main img"), path
        assert console.browser.execute_script("return document.documentElement.scrollWidth") == 360, path
        resources = console.browser.execute_script("return performance.getEntriesByType('resource').map(r => r.name)")
        assert {name.startswith(ackord.url) for name in resources} == {True}
    assert console.browser.get_log("browser") == []
