"""Commands that set up Mosquitto for production."""

from pathlib import Path

import click

from cli.mosquitto import apply_revocations, keep_applying_revocations, write_configuration
from cli.options import open_services
from core.drone.certificates import Authority
from core.process import stop_signal


@click.group()
def broker() -> None:
    """Set up Mosquitto for production. `ackord dev` does this by itself."""


@broker.command()
def ca() -> None:
    """Print a new certificate authority, for the ACKORD_CA setting. Keep it secret."""
    authority = Authority.create()
    click.echo(authority.key_pem + authority.certificate_pem, nl=False)


@broker.command()
@click.option("--out", type=click.Path(file_okay=False, resolve_path=True, path_type=Path), required=True)
@click.option("--host", "hosts", multiple=True, required=True, help="A name or address that clients use. Repeatable.")
@click.option("--port", type=click.IntRange(1, 65535), default=8883, show_default=True)
@click.option("--listen", default="", help="The address to listen on; all by default.")
def config(out: Path, hosts: tuple[str, ...], port: int, listen: str) -> None:
    """Write Mosquitto's configuration and certificates. Run it as the user that Mosquitto will run as."""
    services = open_services()
    authority = Authority.parse(services.settings.authority)
    write_configuration(out, services.database, authority, hosts=hosts, port=port, address=listen)
    click.echo(f"Start the broker:    mosquitto -c {out}/mosquitto.conf")
    click.echo(f"Keep it up to date:  ackord broker sync --watch {out}")
    click.echo(f"Give the bridge:     ACKORD_MQTT_URL=mqtts://{hosts[0]}:{port}")
    click.echo(f"                     ACKORD_MQTT_CREDENTIALS_FILE={out}/bridge.pem")


@broker.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--watch", is_flag=True, help="Keep doing so, every second.")
def sync(folder: Path, watch: bool) -> None:
    """Bring revocations from the database to the broker on this host."""
    database = open_services().database
    click.echo("Updated the broker." if apply_revocations(folder, database) else "The broker is up to date.")
    if watch:
        keep_applying_revocations(folder, database, stop_signal())
