"""Commands for drones and their credentials."""

from contextlib import suppress
from pathlib import Path
from uuid import UUID

import click
from cryptography import x509

from cli.display import print_table
from cli.options import opaque_id, open_services
from core.drone import assets
from core.drone.certificates import Authority
from core.drone.credentials import write_credentials

uuid_argument = click.argument("asset_uuid", metavar="UUID", type=click.UUID)
out_option = click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), required=True, help="The folder for its credentials."
)


@click.group()
def asset() -> None:
    """Register drones, and look after their certificates."""


@asset.command()
@uuid_argument
@click.option("--org", type=opaque_id, required=True, help="The organisation that owns it.")
@out_option
def add(asset_uuid: UUID, org: str, out: Path) -> None:
    """Register an asset, and write cert.pem, key.pem, ca.pem and token."""
    services = open_services()
    authority = Authority.parse(services.settings.authority)
    _prepare(out, asset_uuid)
    assets.add_asset(services.database, str(asset_uuid), org)
    write_credentials(services, authority, str(asset_uuid), out)
    click.echo(f"Registered {asset_uuid} for {org}. Its credentials are in {out}.")


@asset.command()
@uuid_argument
@out_option
def renew(asset_uuid: UUID, out: Path) -> None:
    """Write new credentials. The old ones keep working; to end them, revoke the asset and add it again."""
    services = open_services()
    assets.require_active(services.database, str(asset_uuid))
    _prepare(out, asset_uuid)
    write_credentials(services, Authority.parse(services.settings.authority), str(asset_uuid), out)
    click.echo(f"New credentials for {asset_uuid} are in {out}.")


@asset.command()
@uuid_argument
def revoke(asset_uuid: UUID) -> None:
    """End all of an asset's certificates and tokens, also for a client that is connected."""
    services = open_services()
    assets.revoke_asset(services.database, Authority.parse(services.settings.authority), str(asset_uuid))
    click.echo(f"Revoked {asset_uuid}.")


@asset.command()
@uuid_argument
@click.argument("org", type=opaque_id)
def transfer(asset_uuid: UUID, org: str) -> None:
    """Give an asset to another organisation. Its credentials stay as they are."""
    assets.transfer_asset(open_services().database, str(asset_uuid), org)
    click.echo(f"{asset_uuid} now belongs to {org}.")


@asset.command("list")
def list_() -> None:
    """Each asset, and when its newest certificate expires."""
    print_table(["asset", "organisation", "expires", "revoked"], assets.list_assets(open_services().database))


def _prepare(folder: Path, asset_uuid: UUID) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with suppress(FileNotFoundError, ValueError):
        owner = x509.load_pem_x509_certificate((folder / "cert.pem").read_bytes()).subject.rfc4514_string()
        if owner != f"CN={asset_uuid}":
            raise click.ClickException(f"{folder} holds the credentials of {owner}. Choose another folder.")
