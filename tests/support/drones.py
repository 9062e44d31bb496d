"""Assets, and plain clients that speak for them."""

import json
import ssl
import uuid
from contextlib import contextmanager
from queue import SimpleQueue

from paho.mqtt import client as mqtt

from ackord.contract.routes import DRONE_FRAMES, DRONE_SESSIONS, topic
from ackord.drone import Adapter, FileKeyStore
from core.drone.assets import add_asset
from core.drone.certificates import Authority
from core.drone.credentials import write_credentials
from tests.support.events import changed, dump, moment


def frame(asset_uuid, session_uuid, sequence, /, **changes):
    whole = {
        "schema_version": 1,
        "event_id": str(uuid.uuid5(uuid.UUID(session_uuid), str(sequence))),
        "asset_uuid": asset_uuid,
        "session_uuid": session_uuid,
        "sequence_number": sequence,
        "timestamp": "2027-01-02T10:00:00.500Z",
        "latitude": 47.3977,
        "longitude": 8.5456,
    }
    return changed(whole, changes)


def gap(session_uuid, start, end):
    range_ = {"from_sequence": start, "to_sequence": end, "reason": "queue_overflow", "declared_at": moment()}
    return {"type": "source_gap", "schema_version": 1, "session_uuid": session_uuid, **range_}


def status(session_uuid, acknowledged):
    report = {"connection_state": "connected", "last_acknowledged_sequence": acknowledged, "queue_pressure": "normal"}
    return {"type": "adapter_status", "schema_version": 1, "session_uuid": session_uuid, **report}


class Asset:
    def __init__(self, ackord, organisation="acme"):
        self.ackord, self.uuid = ackord, str(uuid.uuid4())
        self.folder = ackord.folder / self.uuid
        add_asset(ackord.services.database, self.uuid, organisation)
        write_credentials(ackord.services, Authority.parse(ackord.services.settings.authority), self.uuid, self.folder)
        self.session = self.open_session().json()["session_uuid"]

    @property
    def token(self):
        return (self.folder / "token").read_text()

    def open_session(self, key=None, **changes):
        body = changed({"started_at": moment(days=-400), "first_sequence_number": 1}, changes)
        headers = {"Idempotency-Key": str(uuid.uuid4()) if key is None else key}
        return self.ackord.request("POST", DRONE_SESSIONS, self.token, body, headers)

    def frame(self, sequence, /, **changes):
        return frame(self.uuid, self.session, sequence, **changes)

    def request(self, body):
        return self.ackord.request("POST", DRONE_FRAMES, self.token, body)

    def post(self, *messages):
        """Numbers stand for valid frames. Returns the ack's sequence, or None."""
        response = self.request([self.frame(message) if isinstance(message, int) else message for message in messages])
        assert response.status == 200, response.data
        return next((ack["highest_contiguous_sequence"] for ack in response.json()["acks"]), None)

    def stored(self):
        query = "SELECT sequence_number FROM telemetry_frames WHERE asset_uuid = %s ORDER BY 1"
        return [sequence for (sequence,) in self.ackord.rows(query, self.uuid)]

    def audit(self):
        return self.ackord.rows(
            "SELECT kind, sequence_number FROM frame_audit WHERE asset_uuid = %s ORDER BY 1, 2", self.uuid
        )

    def about_session(self, columns):
        return self.ackord.rows(f"SELECT {columns} FROM flight_sessions WHERE session_uuid = %s", self.session)[0]

    def adapter(self, **options):
        place = {
            "credentials": self.folder,
            "queue": self.folder / "queue.db",
            "key_store": FileKeyStore(self.folder / "k"),
        }
        return Adapter(self.ackord.url, self.ackord.services.settings.mqtt_url, **place | options)

    @contextmanager
    def mqtt(self, *topics, client_id="", certificate=True):
        client = PlainClient(self, client_id)
        tls = ssl.create_default_context(cafile=self.folder / "ca.pem")
        if certificate:
            tls.load_cert_chain(self.folder / "cert.pem", self.folder / "key.pem")
        client.tls_set_context(tls)
        try:
            client.connect("localhost", self.ackord.stack.mqtt_port)
            client.loop_start()
            if client.events.get(timeout=10) != "connected":
                raise ConnectionRefusedError
            client.subscribe([(name, 1) for name in topics or [topic(self.uuid, "acks")]])
            assert client.events.get(timeout=10) == "subscribed"
            yield client
        finally:
            client.disconnect()
            client.loop_stop()


class PlainClient(mqtt.Client):
    def __init__(self, asset, client_id):
        super().__init__(mqtt.CallbackAPIVersion.VERSION2, client_id, protocol=mqtt.MQTTv5, reconnect_on_failure=False)
        self.asset, self.events, self.received = asset, SimpleQueue(), []
        self.on_connect = lambda *_: self.events.put("connected")
        self.on_subscribe = lambda *_: self.events.put("subscribed")
        self.on_disconnect = lambda *_: self.events.put("disconnected")
        self.on_publish = lambda client, data, mid, reason, properties: self.events.put(str(reason))
        self.on_message = lambda client, data, message: self.received.append(json.loads(message.payload))

    def send(self, message, leaf="frames"):
        self.publish(topic(self.asset.uuid, leaf), message if isinstance(message, bytes) else dump(message), 1)

    def answer_to_publishing(self, name, message):
        self.publish(name, dump(message), 1)
        return self.events.get(timeout=10)

    @property
    def acks(self):
        return [ack["highest_contiguous_sequence"] for ack in self.received]
