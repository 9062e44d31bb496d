"""The Procfile against servers like managed ones: passwords, TLS and a transaction pooler."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from psycopg.conninfo import conninfo_to_dict

from cli.local.child import Child
from cli.local.home import free_port
from cli.local.mosquitto import MOSQUITTO, is_listening
from cli.local.programs import Program
from core.drone.certificates import Authority
from tests.support.deployment import ROOT, eventually, run_ackord

BIN = Path(sys.executable).parent


@pytest.fixture
def folder():
    """One that the pooler's user can enter."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        yield Path(name)


def managed_servers(folder, database_url, exits):
    authority, database, pooler_port, redis_port = (
        Authority.create(),
        conninfo_to_dict(database_url),
        free_port(),
        free_port(),
    )
    server = authority.issue("managed", hosts=["localhost"])
    (ca := folder / "ca.pem").write_text(authority.certificate_pem)
    (tls := folder / "tls.pem").write_text(server.key_pem + server.certificate_pem)
    (folder / "users").write_text(f'"ackord" "{database["password"]}"\n')
    (folder / "pooler.ini").write_text(
        f"""[databases]
app = host=127.0.0.1 port={database["port"]} dbname={database["dbname"]}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {pooler_port}
unix_socket_dir =
pool_mode = transaction
default_pool_size = 3
auth_type = scram-sha-256
auth_file = {folder}/users
client_tls_sslmode = require
client_tls_key_file = {tls}
client_tls_cert_file = {tls}
"""
    )
    for file in folder.iterdir():
        file.chmod(0o644)
    pooler = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    assert pooler, "This test needs pgbouncer."
    redis_options = f"--bind 127.0.0.1 --port 0 --tls-port {redis_port} --tls-cert-file {tls} --tls-key-file {tls} "
    redis_options += "--tls-auth-clients no --requirepass p@ss/word"
    commands = {
        pooler_port: [pooler, *["-u", "nobody"] * (os.geteuid() == 0), folder / "pooler.ini"],
        redis_port: [Program("redis-server", "redis-server", 7).find(), *redis_options.split()],
    }
    for port, command in commands.items():
        exits.enter_context(Child(str(port), command, folder, log=folder / f"{port}.log", cwd=folder))
        eventually(lambda: is_listening(port))  # noqa: B023
    return {
        "DATABASE_URL": f"postgresql://ackord:{database['password']}@localhost:{pooler_port}/app?sslmode=verify-full&sslrootcert={ca}",
        "REDIS_URL": f"rediss://:p%40ss%2Fword@localhost:{redis_port}/0?ssl_ca_certs={ca}",
    }


def test_the_procfile_runs_on_settings_from_the_environment_alone(empty, folder):
    def ackord(*arguments, **options):
        return run_ackord(folder / "no-home", *arguments, env=environment, cwd=folder, **options)

    with ExitStack() as exits:
        port, mqtt_port = free_port(), free_port()
        environment = managed_servers(folder, empty.settings.database_url, exits)
        environment |= {f"ACKORD_{name}_KEYS": ackord("key").stdout for name in ("TOKEN", "QUEUE", "HASH")}
        environment |= {"PORT": str(port), "ACKORD_HOST": "127.0.0.1", "ACKORD_URL": f"http://127.0.0.1:{port}"}
        environment |= {"ACKORD_CA": ackord("broker", "ca").stdout, "PATH": f"{BIN}:{os.environ['PATH']}"}
        ackord("migrate")
        ackord("broker", "config", "--out", "mqtt", "--host", "localhost", "--port", mqtt_port, "--listen", "127.0.0.1")
        assert "up to date" in ackord("broker", "sync", "mqtt").stdout
        exits.enter_context(
            Child("mqtt", [MOSQUITTO.find(), "-c", folder / "mqtt/mosquitto.conf"], folder, log=folder / "mqtt.log")
        )
        environment["ACKORD_MQTT_URL"] = f"mqtts://localhost:{mqtt_port}"
        environment["ACKORD_MQTT_CREDENTIALS"] = (folder / "mqtt/bridge.pem").read_text()

        shutil.copy(ROOT / "Procfile", folder)
        command = [BIN / "honcho", "start", "--no-prefix", "--concurrency", "worker=2,clock=2"]
        exits.enter_context(
            Child("honcho", command, folder, log=folder / "honcho.log", cwd=folder, env=os.environ | environment)
        )
        eventually(lambda: ackord("status", check=False).returncode == 0, seconds=90)

        ackord("simulate", "--mobile", 3, "--game", 2, "--drones", 2, "--events", 50)
        events = [json.loads(line) for line in ackord("export", "events").stdout.splitlines()]
        ackord("erase", "user", events[0]["actor_id"], "--yes")
        assert (len(events), len(ackord("export", "events").stdout.splitlines())) == (150, 100)


@pytest.mark.parametrize("module", ["app", "workers.ingest", "workers.jobs", "workers.clock", "workers.bridge"])
def test_a_missing_or_bad_setting_stops_the_start_with_its_name(tmp_path, module):
    environment = {"DATABASE_URL": "postgresql://db/app?sslmod=require", "ACKORD_QUEUE_KEYS_FILE": "/no/such/file"}
    result = subprocess.run(
        [sys.executable, "-P", "-m", module], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert (result.returncode, [line.split()[0] for line in result.stderr.splitlines()]) == (
        1,
        ["DATABASE_URL", "REDIS_URL", "ACKORD_TOKEN_KEYS", "ACKORD_QUEUE_KEYS_FILE", "ACKORD_HASH_KEYS"],
    )
