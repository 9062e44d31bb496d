"""Commands for a team's own catalog."""

import json
from pathlib import Path
from typing import BinaryIO

import click

from cli.options import open_services
from core.catalog import push as pushing
from core.catalog.lint import lint
from core.catalog.model import Catalog
from core.catalog.python_classes import class_name, python_classes
from core.catalog.source import MAX_BYTES

file_argument = click.argument("file", type=click.File("rb"))


@click.group()
def catalog() -> None:
    """Check, install and print the catalog of applications and event types."""


@catalog.command()
@file_argument
def check(file: BinaryIO) -> None:
    """Report every problem, each with its line. It needs no database."""
    parsed = Catalog.parse(_checked(file))
    click.echo(f"No problems. Applications: {len(parsed.principals)}. Event types: {len(parsed.types)}.")


@catalog.command()
@file_argument
@click.option("--force", is_flag=True, help="Even if events that are valid today would be rejected.")
def push(file: BinaryIO, force: bool) -> None:
    """Replace the catalog in force, with no restart."""
    version, forced = pushing.push(open_services(), _checked(file), force=force)
    for change in forced:
        click.echo(f"Forced: {change}", err=True)
    click.echo(f"Version {version} is in force.")


@catalog.command()
def show() -> None:
    """Print the catalog in force, as it was pushed."""
    click.echo(open_services().catalogs.current().source.encode(), nl=False)


@catalog.command()
@file_argument
def classes(file: BinaryIO) -> None:
    """Print a Python module with a typed class for each event type."""
    click.echo(python_classes(Catalog.parse(_checked(file))).encode(), nl=False)


@catalog.command()
@file_argument
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), required=True, help="A folder.")
def schemas(file: BinaryIO, out: Path) -> None:
    """Write each type's payload as a JSON Schema file, for other languages' generators."""
    types = Catalog.parse(_checked(file)).types
    out.mkdir(parents=True, exist_ok=True)
    for name, kind in types.items():
        about = {"title": class_name(name), "description": f"The payload of {name}. {kind.description}".strip()}
        schema = {"$schema": "https://json-schema.org/draft/2020-12/schema"} | kind.payload.document | about
        (out / f"{class_name(name)}.json").write_text(json.dumps(schema, indent=2) + "\n")
    click.echo(f"Wrote {len(types)} schemas to {out}.")


def _checked(file: BinaryIO) -> str:
    if len(content := file.read(MAX_BYTES + 1)) > MAX_BYTES:
        raise click.ClickException(f"{file.name} is over {MAX_BYTES:,} bytes.")
    try:
        source = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise click.ClickException(f"{file.name} is not UTF-8. Save it as UTF-8.") from None
    if problems := lint(source):
        for line, code, message in problems:
            click.echo(f"{file.name}:{line}: {message} [{code}]", err=True)
        raise click.ClickException(f"{len(problems)} problem{'s' * (len(problems) > 1)} in {file.name}.")
    return source
