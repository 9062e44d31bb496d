from importlib import import_module
from pathlib import Path

import click

from benchmarks.harness import scratch_stack

_NAMES = ["mobile", "recording", "game", "drone", "scale"]


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(_NAMES))
@click.option("--seconds", default=10, show_default=True, help="For each load.")
@click.option(
    "--peer",
    envvar="PEER",
    type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path),
    help="A program that runs another intake to compare with; see docs/benchmarks.md.",
)
def main(names: tuple[str, ...], seconds: int, peer: Path | None) -> None:
    """Runs the named benchmarks, or all of them, each on a stack of its own."""
    for name in names or _NAMES:
        print(f"\n== {name}")
        with scratch_stack(seconds, peer) as bench:
            import_module(f"benchmarks.{name}").run(bench)


main()
