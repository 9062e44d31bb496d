"""The built-in issuer."""

from datetime import timedelta
from uuid import UUID

import click

from cli.display import print_table
from cli.options import duration, opaque_id, open_services
from core.drone.assets import require_active
from core.identity import issued
from core.identity.principal import ASSET, GAME, OPERATOR, USER, VENDOR_MEMBER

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


@token.command()
@click.argument("app_id", type=opaque_id)
def game(app_id: str) -> None:
    """A token to ship inside a game. It lasts until it is revoked."""
    services = open_services()
    if services.catalogs.current().principals.get(app_id) != GAME:
        click.echo(f"The catalog has no game {app_id}. The token works once it has.", err=True)
    click.echo(issued.issue_revocable(services.database, services.tokens, GAME, app_id))


@token.command()
@click.argument("asset_uuid", metavar="UUID", type=click.UUID)
def asset(asset_uuid: UUID) -> None:
    """Another token for a registered asset. It lasts until it is revoked."""
    services = open_services()
    require_active(services.database, str(asset_uuid))
    click.echo(issued.issue_revocable(services.database, services.tokens, ASSET, str(asset_uuid)))


@token.command()
@click.argument("name", type=opaque_id)
@click.option("--org", type=opaque_id, help="Limit it to the assets that this organisation owns.")
@lifetime_option
def operator(name: str, org: str | None, lifetime: timedelta) -> None:
    """A token for the console, the feed and the metrics. It can only read."""
    services = open_services()
    click.echo(
        issued.issue_revocable(services.database, services.tokens, OPERATOR, name, lifetime=lifetime, organisation=org)
    )


@token.command("list")
def list_() -> None:
    """The game, asset and operator tokens that were issued."""
    print_table(
        ["id", "type", "subject", "organisation", "issued", "revoked"], issued.list_issued(open_services().database)
    )


@token.command()
@click.argument("token_or_id")
def revoke(token_or_id: str) -> None:
    """Revoke a game, asset or operator token. It stops working within seconds."""
    services = open_services()
    token_id = services.tokens.verify(token_or_id).token_id if "." in token_or_id else token_or_id
    if token_id is None or not issued.revoke(services.database, token_id):
        raise click.ClickException("That is none of the tokens in `ackord token list`.")
    click.echo(f"Revoked {token_id}.")


def _print_tokens(principal_type: str, ids: tuple[str, ...], lifetime: timedelta) -> None:
    tokens = open_services().tokens
    for subject in ids:
        click.echo(tokens.issue(principal_type, subject, lifetime))
