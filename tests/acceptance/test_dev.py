import json
import re
import signal
import socket
import subprocess

from cli.local.home import free_port
from tests.support.deployment import eventually, run_ackord
from tests.support.dev import ackord_dev, survivors
from tests.support.manual import follow


def pasted(request):
    result = subprocess.run(request, shell=True, capture_output=True, env={"PATH": "/usr/bin:/bin"})
    return json.loads(result.stdout or "{}").get("accepted")


def test_the_local_stack_from_first_start_through_a_kill_to_ctrl_c(tmp_path):
    tmp_path.chmod(0o700)
    (tmp_path / "app.py").write_text("raise SystemExit('the user has an app of their own')")
    ports = ["--port", free_port(), "--mqtt-port", free_port()]
    with ackord_dev(tmp_path, *ports) as first:
        request = re.search(r"^curl .*?'$", first.output(), re.MULTILINE | re.DOTALL)[0]
        assert pasted(request)[0]["duplicate"] is False
        assert "already running" in run_ackord(tmp_path / ".ackord", "dev", check=False).stderr
        first.kill()

    with ackord_dev(tmp_path, *ports) as second:
        assert survivors(first.family) == []
        assert pasted(request)[0]["duplicate"] is True

        for process in survivors(second.family):
            if "workers.ingest" in process.cmdline():
                process.kill()
        eventually(lambda: "worker ended; starting it again" in second.output() and pasted(request))

        second.send_signal(signal.SIGINT)
        assert second.wait(60) == 0
        assert survivors(second.family) == []
        assert "Traceback" not in second.output()
    assert tmp_path.stat().st_mode & 0o777 == 0o700
    assert (tmp_path / ".ackord/env").stat().st_mode & 0o777 == 0o600


def test_a_busy_port_gets_a_clear_message(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        result = run_ackord(tmp_path, "dev", "--port", port, check=False)
    assert (result.returncode, result.stderr.split(".")[0]) == (1, f"Error: Port {port} is in use")


def test_a_server_whose_url_is_given_is_not_started(tmp_path, empty):
    with ackord_dev(
        tmp_path, "--port", free_port(), "--mqtt-port", free_port(), DATABASE_URL=empty.settings.database_url
    ) as dev:
        assert "postgres" not in {process.name() for process in survivors(dev.family)}
    assert empty.database.value("SELECT count(*) FROM analytics_intake.mobile_events") == 0


def test_a_command_without_settings_names_the_one_it_needs(tmp_path):
    assert "ACKORD_TOKEN_KEYS is not set" in run_ackord(tmp_path, "token", "user", "u", check=False).stderr


def test_the_quickstart_works_as_written_while_the_demo_fleet_runs(tmp_path):
    port, mqtt_port = free_port(), free_port()
    with ackord_dev(tmp_path, "--port", port, "--mqtt-port", mqtt_port, "--demo") as dev:
        output = follow("quickstart.md", tmp_path, port, mqtt_port)
        eventually(lambda: re.search(r"demo fleet has delivered [1-9]", dev.output()))
    assert sorted(re.findall(r'"screen_id": "(\w+)"', output)) == ["home", "shop"]
    assert '"duplicate":false' in output
