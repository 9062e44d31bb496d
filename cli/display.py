"""Tables and progress bars. What is in a cell stays text.

rich is imported on use, since it would add a fifth to the time of every command that prints neither.
"""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(*headings, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(Text, map(_cell, row)))
    console = Console()
    # Into a pipe, lines stay whole.
    (console if console.is_terminal else Console(width=10_000)).print(table)


def _cell(value: object) -> str:
    if isinstance(value, datetime):
        return f"{value.astimezone(UTC):%Y-%m-%d %H:%M:%SZ}"
    return "" if value is None else f"{value:,}" if isinstance(value, int) else str(value)


def progress_bar() -> "Progress":
    """On standard error, so that it never mixes with data."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    return Progress(*columns, console=Console(stderr=True), redirect_stdout=False, refresh_per_second=4)
