"""Commands that set a deployment up."""

import click

from cli.options import opaque_id, open_services, stored_id
from core import migrate as migrations
from core.identity.members import add_member, remove_member
from core.keys import Keyring
from core.operations.erasure import missing_hash_keys
from core.settings import Settings


@click.command()
def migrate() -> None:
    """Bring the database up to date."""
    services = open_services()
    applied = migrations.migrate(services.database)
    if services.settings.text(Settings.hash_keys.name) and (
        lost := missing_hash_keys(services.database, services.settings.hash_keys)
    ):
        raise click.ClickException(f"Erasures need these keys back in {Settings.hash_keys.name}: {', '.join(lost)}.")
    click.echo(f"Applied {', '.join(applied)}." if applied else "The database is up to date.")


@click.command()
def key() -> None:
    """Print a new key for one of the ACKORD_*_KEYS settings."""
    click.echo(Keyring.new_entry())


@click.group()
def member() -> None:
    """Say which vendor a member works for."""


@member.command()
@click.argument("vendor_id", type=opaque_id)
@click.argument("member_id", type=opaque_id)
def add(vendor_id: str, member_id: str) -> None:
    """Add a member to a vendor, or move them to it."""
    add_member(open_services().database, vendor_id, member_id)
    click.echo(f"{member_id} is a member of {vendor_id}.")


@member.command()
@click.argument("member_id", type=stored_id)
def remove(member_id: str) -> None:
    """End a membership. The member's tokens stop working within seconds."""
    if not remove_member(open_services().database, member_id):
        raise click.ClickException(f"{member_id} is not a member of any vendor.")
    click.echo(f"{member_id} is no longer a member.")
