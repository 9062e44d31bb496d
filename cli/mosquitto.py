"""Mosquitto's configuration, the same for the local stack and for production."""

import os
import pwd
import signal
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from ackord.contract.limits import MAX_FRAME_BYTES
from ackord.contract.routes import topic
from core.database import Database
from core.drone.assets import revocations, sign_revocation_list
from core.drone.certificates import Authority
from core.errors import Unavailable
from core.files import write_private

_BRIDGE = "ackord-bridge"

_CONFIGURATION = """\
# Written by Ackord. As root, Mosquitto would otherwise drop to a user that cannot read these files.
user {user}
pid_file {folder}/mosquitto.pid
allow_anonymous false
acl_file {folder}/acl
retain_available false
set_tcp_nodelay true
max_packet_size {max_packet_size}
max_inflight_messages 1000
# Past these, Mosquitto drops messages that it has already answered with PUBACK.
max_queued_messages 500000
max_queued_bytes 268435456
queue_qos0_messages true
persistent_client_expiration 1h

listener {port} {address}
cafile {folder}/ca.pem
crlfile {folder}/crl.pem
certfile {folder}/server.pem
keyfile {folder}/server.pem
require_certificate true
# The certificate names the client and its session, so no asset can use another's topics or take over its connection.
use_identity_as_username true
use_username_as_clientid true
"""
_ACCESS = f"""\
# Written by Ackord. What is not granted here, such as udai/v1/commands/#, is closed to all.
pattern write {topic("%u", "frames")}
pattern write {topic("%u", "status")}
pattern read {topic("%u", "acks")}

user {_BRIDGE}
topic read {topic("+", "frames")}
topic read {topic("+", "status")}
topic write {topic("+", "acks")}
"""


def write_configuration(
    folder: Path, database: Database, authority: Authority, *, hosts: Sequence[str], port: int, address: str = ""
) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    server, bridge = authority.issue("ackord-broker", hosts=hosts), authority.issue(_BRIDGE)
    values = {"folder": folder, "port": port, "address": address, "max_packet_size": 4 * MAX_FRAME_BYTES}
    for name, text in {
        "mosquitto.conf": _CONFIGURATION.format(user=_user_name(), **values),
        "ca.pem": authority.certificate_pem,
        "server.pem": server.key_pem + server.certificate_pem,
        "bridge.pem": bridge.key_pem + bridge.certificate_pem + authority.certificate_pem,
    }.items():
        write_private(folder / name, text)
    with database.transaction() as connection:
        sign_revocation_list(connection, authority)
    apply_revocations(folder, database)


def apply_revocations(folder: Path, database: Database) -> bool:
    """The list stops new connections. Mosquitto leaves open ones be, so the ACL shuts those out of every topic."""
    pem, revoked = revocations(database)
    files = {"acl": _ACCESS + "".join(f"\nuser {asset}\ntopic deny #\n" for asset in revoked), "crl.pem": pem or ""}
    stale = [
        name for name, text in files.items() if not (folder / name).exists() or (folder / name).read_text() != text
    ]
    for name in stale:
        write_private(folder / name, files[name])
    if stale:
        with suppress(FileNotFoundError, ValueError, psutil.NoSuchProcess):
            broker = psutil.Process(int((folder / "mosquitto.pid").read_text()))
            if broker.name() == "mosquitto":  # the file may have outlived it
                broker.send_signal(signal.SIGHUP)
    return bool(stale)


def keep_applying_revocations(folder: Path, database: Database, stopping: threading.Event) -> None:
    while not stopping.wait(1):
        with suppress(Unavailable):
            apply_revocations(folder, database)


def _user_name() -> str:
    return next((entry.pw_name for entry in pwd.getpwall() if entry.pw_uid == os.geteuid()), "mosquitto")
