"""Commands that block or sample a game's event types."""

import json

import click

from cli.options import open_services
from core.game.sampling import client_config, set_sample_rate

application_argument = click.argument("app_id")
type_argument = click.argument("event_type", metavar="TYPE")


@click.group()
def game() -> None:
    """Block or sample a game's event types. Clients learn of it within a minute.

    TYPE is a number or a name from the catalog.
    """


@game.command()
@application_argument
@type_argument
def block(app_id: str, event_type: str) -> None:
    """Have clients send none of a type."""
    _set_rate(app_id, event_type, 0)


@game.command()
@application_argument
@type_argument
@click.argument("rate", type=float)
def sample(app_id: str, event_type: str, rate: float) -> None:
    """Have clients send a type in a share of their sessions, such as 0.1."""
    if not 1e-6 <= rate <= 1:
        raise click.BadParameter("it must be from 0.000001 to 1", param_hint="RATE")
    _set_rate(app_id, event_type, rate)


@game.command()
@application_argument
@type_argument
def allow(app_id: str, event_type: str) -> None:
    """Have clients send all of a type again."""
    _set_rate(app_id, event_type, 1)


@game.command()
@application_argument
def config(app_id: str) -> None:
    """Print what the game's clients are told."""
    click.echo(json.dumps(client_config(open_services().database, app_id)))


def _set_rate(app_id: str, event_type: str, rate: float) -> None:
    services = open_services()
    types = {number: kind.name for (app, number), kind in services.catalogs.current().numbered.items() if app == app_id}
    if not types:
        raise click.ClickException(f"The catalog has no game {app_id}.")
    number = next((number for number, name in types.items() if event_type in (str(number), name)), None)
    if number is None:
        known = ", ".join(f"{number} {name}" for number, name in types.items())
        raise click.ClickException(f"{app_id} has no type {event_type}. It has: {known}.")
    set_sample_rate(services.database, app_id, number, rate)
    click.echo(json.dumps(client_config(services.database, app_id)))
