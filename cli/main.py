"""The `ackord` command. A subcommand's module is imported only when it runs, so each starts quickly."""

from importlib import import_module
from typing import Any

import click

from core.errors import AckordError

_MODULES = {
    "asset": "assets",
    "broker": "broker",
    "dev": "dev",
    "catalog": "catalog",
    "delete": "deletion",
    "erase": "deletion",
    "export": "export",
    "game": "game",
    "key": "admin",
    "member": "admin",
    "migrate": "admin",
    "retention": "deletion",
    "status": "status",
    "simulate": "simulate",
    "token": "tokens",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return getattr(import_module(f"cli.{_MODULES[cmd_name]}"), cmd_name) if cmd_name in _MODULES else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except AckordError as error:
            raise click.ClickException(str(error)) from None
        except OSError as error:
            if error.filename is None:
                raise
            raise click.FileError(error.filename, error.strerror) from None


@click.group(cls=Commands)
@click.version_option(package_name="ackord-server")
def ackord() -> None:
    """Telemetry intake that acknowledges only what PostgreSQL has committed."""
