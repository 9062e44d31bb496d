import secrets
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import click

from chaos.sabotage import SABOTAGES
from chaos.trial import LONG, SHORT, Plan, Report, run_trial, sabotaged
from core.database import quiet_the_pool


@click.command()
@click.argument("mode", type=click.Choice(["short", "long", "sabotage"]), default="short")
@click.option("--seed", type=int, help="Repeats a schedule of faults. Timing is never quite the same.")
@click.option("--faults", type=click.IntRange(1), help="In place of the mode's own number.")
def main(mode: str, seed: int | None, faults: int | None) -> None:
    """Runs three fleets through crashes and partitions, then checks what they were told against the database."""
    seed = secrets.randbelow(10**6) if seed is None else seed
    quiet_the_pool()
    click.echo(f"Seed {seed}")
    if mode == "sabotage":
        if missed := [name for name in SABOTAGES if not _is_caught(name, seed)]:
            raise click.ClickException(f"The checker missed {', '.join(missed)}.")
        return click.echo("The checker caught each one.")
    plan = replace(LONG if mode == "long" else SHORT, seed=seed)
    folder = Path(tempfile.mkdtemp(prefix="ackord-chaos-"))
    report = run_trial(replace(plan, faults=faults) if faults else plan, folder, click.echo)
    _show(report)
    if report.findings.broken:
        raise click.ClickException(f"The promise was broken. The logs, journals and database are in {folder}.")
    shutil.rmtree(folder)
    return click.echo("Nothing lost, nothing twice, nothing leaked.")


def _is_caught(name: str, seed: int) -> bool:
    click.echo(f"\n{name}")
    plan: Plan = replace(sabotaged(name), seed=seed)
    with tempfile.TemporaryDirectory() as folder:
        report = run_trial(plan, Path(folder), lambda line: None)
    _show_problems(report)
    return report.findings.broken.keys() >= set(SABOTAGES[name].findings)


def _show(report: Report) -> None:
    click.echo(
        f"\n{report.faults.total():>11,} faults of {len(report.faults)} kinds in {report.seconds_of_faults:.0f} s"
    )
    click.echo(f"{report.answers_cut:>11,} answers cut off after their commit")
    for name, count in report.findings.checked.items():
        click.echo(f"{count:>11,} {name}")
    click.echo(f"{report.seconds_to_drain:>11.1f} s for the queues to drain")
    _show_problems(report)


def _show_problems(report: Report) -> None:
    for problem, count in report.findings.broken.items():
        click.secho(f"{count:>11,} x {problem}, such as {report.findings.examples[problem]}", fg="red")


main()
