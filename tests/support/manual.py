"""Runs a page's samples in order, as a reader would type them."""

import itertools
import os
import re
import subprocess
import sys
from pathlib import Path

from tests.support.deployment import ROOT

_SQL = """python - <<'SAMPLE'
import psycopg, core.settings
psycopg.connect(core.settings.Settings().database_url).execute({!r})
SAMPLE
"""


def follow(page, folder, port, mqtt_port, **environment):
    text = (ROOT / "docs" / page).read_text().replace(":8000", f":{port}").replace(":8883", f":{mqtt_port}")
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    script = "".join(itertools.starmap(_as_shell, blocks))
    assert script
    environment = os.environ | environment | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    result = subprocess.run(["bash", "-euc", script], cwd=folder, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, f"{page}\n{result.stdout}\n{result.stderr}"
    return result.stdout


def _as_shell(language, code):
    return {
        "sh": code,
        "python": f"python - <<'SAMPLE'\n{code}SAMPLE\n",
        "yaml": f"cat > {code.split()[1]} <<'SAMPLE'\n{code}SAMPLE\n",
        "sql": _SQL.format(code),
    }.get(language, "")
