"""What the commands share: their services, and the types of their arguments."""

import re
from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import wraps
from typing import Any

import click

from ackord.contract.private_values import PHONE, contact_kind
from core.database import quiet_the_pool
from core.identity.principal import opaque_id_problem
from core.operations.datasets import DATASETS, Selection
from core.schemas import is_time, parse_time
from core.services import Services
from core.settings import Settings


def open_services() -> Services:
    quiet_the_pool()
    return click.get_current_context().with_resource(closing(Services(Settings())))


def opaque_id(value: str) -> str:
    if problem := opaque_id_problem(value):
        raise ValueError(f"it {problem}")
    return value


def stored_id(value: str) -> str:
    """What looks like a phone number changes between versions, and whoever is stored must stay within reach."""
    return value if contact_kind(value) == PHONE else opaque_id(value)


def duration(value: Any) -> timedelta:
    match = re.fullmatch(r"([1-9][0-9]{0,4})([smhd])", value)
    if match is None:
        raise ValueError("write a number and a unit, such as 90s, 15m, 12h or 30d")
    return timedelta(seconds=int(match[1]) * {"s": 1, "m": 60, "h": 3600, "d": 86400}[match[2]])


def moment(value: str) -> datetime:
    if re.fullmatch(r"[0-9]+[smhd]", value):
        return datetime.now(UTC) - duration(value)
    text = f"{value}T00:00Z" if len(value) == len("2027-01-02") else value
    if is_time(text) and (parsed := parse_time(text)):
        return parsed
    raise ValueError("write a time with an offset (2027-01-02T10:00:00Z), a date in UTC (2027-01-02) or an age (7d)")


def selection_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives the command a `selection`."""

    @click.argument("dataset", type=click.Choice(list(DATASETS)))
    @click.option("--actor", type=stored_id, help="A user's, member's or player's id, or an asset's UUID.")
    @click.option("--type", "event_type", type=opaque_id, help="An event type.")
    @click.option("--since", type=moment, help="From this time, such as 2027-01-02T10:00:00Z, 2027-01-02 or 7d.")
    @click.option("--until", type=moment, help="Up to this time, and not including it.")
    @click.option("--device-time", is_flag=True, help="Go by when an event occurred, and not by when it was received.")
    @wraps(command)
    def with_selection(
        dataset: str, actor: str, event_type: str, since: datetime, until: datetime, device_time: bool, **rest: Any
    ) -> None:
        command(Selection(DATASETS[dataset], actor, event_type, since, until, device_time), **rest)

    return with_selection
