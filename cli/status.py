"""`ackord status`."""

from contextlib import closing

import click

from ackord.delivery import HttpTransport
from cli.display import print_table
from cli.options import open_services
from core.insight.status import Finding, findings


@click.command()
def status() -> None:
    """Say what is down and what to do. Exits with 1 if anything needs doing."""
    services = open_services()
    url = services.settings.web_url
    with closing(HttpTransport(url, timeout=3)) as transport:
        response = transport.request("GET", "/healthz", {})
    web = Finding("web", f"up at {url}")
    if response is None or response.status != 200:
        web = Finding("web", f"down at {url}", "Start the Procfile's `web` or `ackord dev`, or set ACKORD_URL.")
    parts = [web, *findings(services)]
    print_table(["part", "state", "what to do"], parts)
    raise SystemExit(any(part.advice for part in parts))
