"""`ackord export`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import click

from cli.display import progress_bar
from cli.options import open_services, selection_options
from core.operations import export as exports
from core.operations.datasets import Selection


@click.command()
@selection_options
@click.option("--format", "format_", type=click.Choice(exports.FORMATS), default="ndjson", show_default=True)
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="A file; standard output by default.")
def export(selection: Selection, format_: str, out: Path | None) -> None:
    """Stream stored data, as of one moment and in no particular order."""
    on_screen = out is None and sys.stdout.isatty()
    if on_screen and format_ == "parquet":
        raise click.UsageError("Parquet is not for a terminal. Give --out, or a pipe.")
    database, progress = open_services().database, progress_bar()
    progress.disable = on_screen
    guess, done = exports.estimate(database, selection), 0
    task = progress.add_task("Exporting", total=guess)

    def advance(rows: int) -> None:
        nonlocal done
        done += rows
        progress.update(task, completed=done, total=max(guess, done + 1))

    with _opened(out) as file, progress:
        exports.export(database, selection, format_, file, advance)
        progress.update(task, total=done)


@contextmanager
def _opened(path: Path | None) -> Iterator[BinaryIO]:
    """A file appears only when it is whole."""
    if path is None or str(path) == "-":
        yield sys.stdout.buffer
        return
    in_place = path.is_symlink() or (path.exists() and not path.is_file())
    draft = path if in_place else path.with_name(f"{path.name}.partial")
    try:
        with draft.open("wb") as file:
            yield file
        draft.replace(path)
    finally:
        if not in_place:
            draft.unlink(missing_ok=True)
