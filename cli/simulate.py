"""`ackord simulate`: proof of delivery."""

import secrets
import tempfile
from contextlib import closing
from pathlib import Path

import click
from rich.console import Console
from rich.table import Table

from ackord.delivery import HttpTransport
from cli.display import progress_bar
from cli.options import open_services
from workers.simulator.device import Account, Scenario
from workers.simulator.fleet import Fleet

_SIZE = click.IntRange(0, 100_000)
_SHOWN_PROBLEMS = 20


@click.command()
@click.option("--mobile", type=_SIZE, default=0, help="How many phones; 10 if no devices are asked for.")
@click.option("--game", type=_SIZE, default=0, help="How many players.")
@click.option("--drones", type=_SIZE, default=0, help="How many drones.")
@click.option("--events", type=click.IntRange(1, 1_000_000), default=100, show_default=True, help="For each device.")
@click.option("--faults", is_flag=True, help="Add outages, lost answers, restarts, wrong clocks and bad events.")
@click.option("--seed", type=int, help="Repeats the devices' choices.")
def simulate(mobile: int, game: int, drones: int, events: int, faults: bool, seed: int | None) -> None:
    """Run a fleet of real clients against a stack, then account for every event in its database."""
    services = open_services()
    url = services.settings.web_url
    with closing(HttpTransport(url)) as transport:
        if (ready := transport.request("GET", "/readyz", {})) is None or ready.status != 200:
            raise click.ClickException(f"No stack is ready at {url}. Start `ackord dev`, or set ACKORD_URL.")
    sizes = {"mobile": mobile, "game": game, "drones": drones}
    sizes = sizes if any(sizes.values()) else {"mobile": 10}
    seed = secrets.randbelow(10**6) if seed is None else seed

    with tempfile.TemporaryDirectory() as folder, progress_bar() as progress:
        task = progress.add_task(f"Delivering (seed {seed})", total=sum(sizes.values()) * events)
        fleet = Fleet(Scenario(services, Path(folder), secrets.token_hex(3), events, faults, seed), sizes)
        accounts = fleet.run(lambda settled: progress.update(task, completed=settled))

    Console().print(_table(accounts))
    if problems := [problem for account in accounts.values() for problem in account.problems]:
        raise click.ClickException("\n".join(["The fleet and the database disagree.", *problems[:_SHOWN_PROBLEMS]]))
    click.echo("Every event is accounted for, and none twice.")


def _table(accounts: dict[str, Account]) -> Table:
    table = Table("", box=None)
    for kind in accounts:
        table.add_column(kind, justify="right")
    names = dict.fromkeys(name for account in accounts.values() for name in account.counts)
    for name in sorted(names, key=lambda name: name in ("unexplained", "twice", "never produced")):
        table.add_row(name, *(f"{a.counts[name]:,}" if name in a.counts else "" for a in accounts.values()))
    return table
