"""`ackord dev`: the whole stack on one machine."""

import json
import os
import signal
import time
import uuid
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import click

from ackord.contract.documents import format_time
from ackord.contract.routes import MOBILE_EVENTS
from cli.local.stack import Stack
from core.database import quiet_the_pool
from core.identity.issued import issue_revocable
from core.identity.principal import OPERATOR, USER
from core.settings import Settings, home_folder

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_RESTART_SECONDS = 1


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), default=8000, show_default=True, help="For HTTP.")
@click.option("--mqtt-port", type=click.IntRange(1, 65535), default=8883, show_default=True, help="For MQTT over mTLS.")
@click.option("--demo", is_flag=True, help="Add a small simulated fleet.")
def dev(port: int, mqtt_port: int, demo: bool) -> None:
    """Run private servers and the Procfile on loopback, until Ctrl-C."""
    quiet_the_pool()
    for number in _STOP_SIGNALS:
        signal.signal(number, _interrupt)
    if demo:
        os.environ.setdefault(Settings.log_level.name, "warning")  # a line for each batch would bury the welcome
    stack = Stack(home_folder(), port, mqtt_port)
    with suppress(KeyboardInterrupt), stack.running():
        click.echo(_welcome(stack))
        if demo:
            stack.process("demo", "python -P -m workers.simulator").start()
        while True:
            time.sleep(_RESTART_SECONDS)
            for child in stack.children.values():
                if not child.running:
                    click.echo(f"{child.name} ended; starting it again.")
                    child.start()


def _interrupt(*_: object) -> None:
    # A second Ctrl-C must not cut the shutdown short and leave servers behind.
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def _welcome(stack: Stack) -> str:
    services, month = stack.services, timedelta(days=30)
    token = services.tokens.issue(USER, "user-1", month)
    operator_token = issue_revocable(services.database, services.tokens, OPERATOR, "dev", lifetime=month)
    now = format_time(datetime.now(UTC))
    event = {
        "event_id": str(uuid.uuid4()),
        "event_type": "game.selected",
        "schema_version": 1,
        "occurred_at": now,
        "timezone_offset_minutes": 0,
        "application_session_id": str(uuid.uuid4()),
        "client_sequence": 0,
        "actor": {"type": USER, "id": "user-1"},
        "context": {"app_version": "1.0.0", "platform": "android", "game_id": "tile-match"},
        "consent": {"analytics_allowed": True, "policy_version": "2026-09"},
        "payload": {"source": "home"},
    }
    batch = {"batch_id": str(uuid.uuid4()), "application_id": "consumer-app", "sent_at": now, "events": [event]}
    return f"""
Ackord is ready at {stack.url}
Its settings are in {stack.home.path / "env"}. Ctrl-C stops it; the data stays.

Sign in to the console:

{stack.url}/console/sign-in?token={operator_token}

Store an event. Send it again, and it is a duplicate:

curl {stack.url}{MOBILE_EVENTS[USER]} \\
  -H 'Authorization: Bearer {token}' \\
  -H 'Content-Type: application/json' \\
  -d '{json.dumps(batch)}'
"""
