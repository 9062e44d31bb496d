"""Keeps one bad row from failing the rows that travel with it."""

import logging
from collections.abc import Callable
from typing import TypeVar

import psycopg

log = logging.getLogger("ackord.store")

T = TypeVar("T")
R = TypeVar("R")


def is_refusal(error: Exception) -> bool:
    """Whether PostgreSQL or its driver objects to the data, and not to the moment."""
    if isinstance(error, psycopg.Error) and error.sqlstate:
        return error.sqlstate[:2] in ("22", "23", "54", "P0")
    return isinstance(error, psycopg.DataError | TypeError | ValueError | OverflowError)


def in_halves(items: list[T], attempt: Callable[[list[T]], list[R]], alone: Callable[[T], R]) -> list[R]:
    """One result for each item. A refused list is halved until each item at fault is `alone`."""
    try:
        return attempt(items)
    except Exception as error:
        if not is_refusal(error):
            raise
        if len(items) == 1:
            log.exception("PostgreSQL refused a row.")
            return [alone(items[0])]
    middle = len(items) // 2
    return in_halves(items[:middle], attempt, alone) + in_halves(items[middle:], attempt, alone)
