"""What the commands share: their services, and the types of their arguments."""

import logging
import re
from contextlib import closing
from datetime import timedelta
from typing import Any

import click

from core.identity.principal import opaque_id_problem
from core.services import Services
from core.settings import Settings


def open_services() -> Services:
    logging.getLogger("psycopg.pool").setLevel(logging.ERROR)  # the command's own error says it once
    return click.get_current_context().with_resource(closing(Services(Settings())))


def opaque_id(value: str) -> str:
    if problem := opaque_id_problem(value):
        raise ValueError(f"it {problem}")
    return value


def duration(value: Any) -> timedelta:
    match = re.fullmatch(r"([1-9][0-9]{0,4})([smhd])", value)
    if match is None:
        raise ValueError("write a number and a unit, such as 90s, 15m, 12h or 30d")
    return timedelta(seconds=int(match[1]) * {"s": 1, "m": 60, "h": 3600, "d": 86400}[match[2]])
