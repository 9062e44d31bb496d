import re

from cli.local.home import free_port
from tests.support.deployment import ROOT
from tests.support.dev import ackord_dev
from tests.support.manual import follow


def test_the_how_tos_work_as_written(tmp_path):
    port, mqtt_port = free_port(), free_port()
    with ackord_dev(tmp_path, "--port", port, "--mqtt-port", mqtt_port):
        for page in ("mobile", "games", "drones", "operations", "data", "catalog", "deployment"):
            follow(f"{page}.md", tmp_path, port, mqtt_port)


def test_every_link_leads_to_a_file():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
    links = [page.parent / link for page in pages for link in re.findall(r"\]\(([^)#]+)", page.read_text())]
    assert len(links) > 20
    assert [link for link in links if not link.exists()] == []
