from importlib import import_module
from pathlib import Path

import click

from benchmarks.chart import draw
from benchmarks.figures import Figures
from benchmarks.harness import Options, scratch_stack
from core.database import quiet_the_pool

_NAMES = ["events", "frames", "clients", "full_table", "scaling", "overload"]


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(_NAMES))
@click.option("--seconds", default=3, show_default=True, help="For each round of a load.")
@click.option("--rounds", default=3, show_default=True, help="The median one is shown.")
@click.option("--only", default="", help="Just the loads with this in their name.")
@click.option(
    "--peer",
    envvar="PEER",
    type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path),
    help="A program that runs another intake to compare with; see docs/performance.md.",
)
@click.option("--chart", type=click.Path(dir_okay=False, path_type=Path), help="Where to draw the comparison, as SVG.")
def main(names: tuple[str, ...], seconds: int, rounds: int, only: str, peer: Path | None, chart: Path | None) -> None:
    """Runs the named benchmarks, or all of them, each on a stack of its own."""
    quiet_the_pool()
    options = Options(seconds, rounds, peer, only, Figures())
    for name in names or _NAMES:
        print(f"\n## {name}\n", flush=True)
        with scratch_stack(options) as bench:
            import_module(f"benchmarks.{name}").run(bench)
    if chart:
        chart.write_text(draw(options.figures.rows))


main()
