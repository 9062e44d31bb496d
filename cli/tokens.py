"""The built-in issuer."""

from datetime import timedelta

import click

from cli.options import duration, opaque_id, open_services
from core.identity.principal import USER, VENDOR_MEMBER

lifetime_option = click.option(
    "--lifetime", type=duration, default="30d", show_default=True, help="Such as 15m or 12h."
)


@click.group()
def token() -> None:
    """Print tokens, one a line."""


@token.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True, type=opaque_id)
@lifetime_option
def user(ids: tuple[str, ...], lifetime: timedelta) -> None:
    """Tokens for users of a mobile app."""
    _print_tokens(USER, ids, lifetime)


@token.command()
@click.argument("ids", metavar="MEMBER_ID...", nargs=-1, required=True, type=opaque_id)
@lifetime_option
def vendor(ids: tuple[str, ...], lifetime: timedelta) -> None:
    """Tokens for vendors' members. See also `ackord member add`."""
    _print_tokens(VENDOR_MEMBER, ids, lifetime)


def _print_tokens(principal_type: str, ids: tuple[str, ...], lifetime: timedelta) -> None:
    tokens = open_services().tokens
    for subject in ids:
        click.echo(tokens.issue(principal_type, subject, lifetime))
