"""Commands that delete: by age, by person, or by type and time."""

from datetime import timedelta

import click

from ackord.contract.documents import format_time
from cli.display import print_table, progress_bar
from cli.options import duration, open_services, selection_options, stored_id
from core.identity.principal import PLAYER, USER, VENDOR_MEMBER
from core.operations import erasure
from core.operations.datasets import DATASETS, Selection
from core.operations.deletion import count_selected, delete_selected
from core.operations.retention import BOUNDED, periods, set_period

yes_option = click.option("--yes", is_flag=True, help="Really do it. It cannot be undone.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Only count what would go.")

_NOT_CONFIRMED = "Nothing was deleted. Add --yes to go ahead."


@click.command()
@click.argument("actor_type", type=click.Choice([USER, VENDOR_MEMBER, PLAYER]))
@click.argument("actor_id", metavar="ID", type=stored_id)
@yes_option
@dry_run_option
def erase(actor_type: str, actor_id: str, yes: bool, dry_run: bool) -> None:
    """Erase one person's data, and refuse it if it is sent again."""
    receipt = (erasure.erase if yes and not dry_run else erasure.dry_run)(open_services(), actor_type, actor_id)
    when = f"Erased at {format_time(receipt.erased_at)}" if receipt.erased_at else "Dry run"
    click.echo(f"{when}: the {actor_type} whose keyed hash is {receipt.subject}")
    print_table(["table", "rows"], receipt.rows.items())
    if not (yes or dry_run):
        raise click.ClickException(_NOT_CONFIRMED)


@click.command()
@selection_options
@yes_option
@dry_run_option
def delete(selection: Selection, yes: bool, dry_run: bool) -> None:
    """Delete stored data by type and time, in small steps. A replay of it is still a duplicate."""
    if not selection.condition()[1]:
        raise click.UsageError("Say what to delete, with --type, --since, --until or --actor.")
    services = open_services()
    count = count_selected(services, selection)
    if dry_run or not yes:
        click.echo(f"{count:,} rows match.")
        if not dry_run:
            raise click.ClickException(_NOT_CONFIRMED)
        return
    deleted = 0
    with progress_bar() as progress:
        task = progress.add_task("Deleting", total=count)
        for rows in delete_selected(services, selection):
            progress.update(task, completed=(deleted := deleted + rows))
    click.echo(f"Deleted {deleted:,} rows.")


@click.group()
def retention() -> None:
    """Say how long data is kept, counted from when it was received."""


@retention.command()
def show() -> None:
    """Print the periods in force."""
    rows = periods(open_services().database).items()
    print_table(
        ["kind", "kept for"], [(kind, str(period or "ever").removesuffix(", 0:00:00")) for kind, period in rows]
    )


@retention.command("set")
@click.argument("kind", type=click.Choice([*DATASETS, *BOUNDED]))
@click.argument("period", type=duration)
def set_(kind: str, period: timedelta) -> None:
    """Keep a kind for a period, such as 90d. What is older starts to go within seconds."""
    set_period(open_services().database, kind, period)
    click.get_current_context().invoke(show)


@retention.command()
@click.argument("kind", type=click.Choice(list(DATASETS)))
def clear(kind: str) -> None:
    """Keep a kind for ever, as is the default."""
    set_period(open_services().database, kind, None)
    click.get_current_context().invoke(show)
