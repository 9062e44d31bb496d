"""The `bridge` process, Ackord's only MQTT client: frames and statuses in, acks out. It looks inside no message."""

import logging
import ssl
import tempfile
import threading
import time
from contextlib import closing

from ackord.contract.routes import topic
from ackord.drone.mqtt import MqttLink, tls_context
from core.drone.acks import EVERY_ASSET, Ack
from core.drone.inbox import Inbox
from core.drone.ingest import bundle_of
from core.drone.rules import item_for
from core.errors import Unavailable
from core.process import calm_the_collector, start_process, stop_signal
from core.services import Services
from core.settings import Settings
from core.wire import encode

log = logging.getLogger("ackord.bridge")

# So many bundles are in flight, one being judged while another commits, and what arrives meanwhile makes the next.
# So groups grow with the load, and drones can never fill the queue that they share with mobile batches.
_BUNDLES = 2
_BUNDLE_SIZE = 1000
_RETRY_SECONDS = 60


class Bridge:
    def __init__(self, services: Services, url: str, stopping: threading.Event) -> None:
        self._services, self._stopping, self._inbox = services, stopping, Inbox()
        self._dropped = 0
        # Plain subscriptions: any device could join a shared one, and swallow its frames.
        topics = [topic("+", "frames"), topic("+", "status")]
        self._link = MqttLink(url, _tls(services.settings), topics, self._receive, keep_session=True)

    def run(self) -> None:
        forwarders = [threading.Thread(target=self._forward) for _ in range(_BUNDLES)]
        with self._services.ack_relay.listening(EVERY_ASSET, self._send_ack), closing(self._link):
            for forwarder in forwarders:
                forwarder.start()
            self._link.start()
            while all(forwarder.is_alive() for forwarder in forwarders) and not self._stopping.wait(0.5):
                self._report()
            self._stopping.set()
            for forwarder in forwarders:
                forwarder.join()

    def _receive(self, message_topic: str, payload: bytes) -> None:
        # The broker lets a client publish only under its certificate's name.
        asset_uuid = message_topic.split("/")[3]
        self._dropped += not self._inbox.put(asset_uuid, item_for(asset_uuid, payload))

    def _send_ack(self, ack: Ack) -> None:
        self._link.publish(topic(ack.asset_uuid, "acks"), encode(ack.message()), qos=0)

    def _forward(self) -> None:
        while (items := self._inbox.take(_BUNDLE_SIZE, timeout=0.25)) or not self._stopping.is_set():
            give_up_at = time.monotonic() + _RETRY_SECONDS
            while items:
                try:
                    self._services.ack_relay.wait_until_listening()
                    self._services.caller.call(bundle_of(items))
                    break
                except Unavailable:
                    if self._stopping.wait(0.5):
                        return
                    if time.monotonic() > give_up_at:
                        self._dropped += len(items)
                        break

    def _report(self) -> None:
        if dropped := self._dropped:
            self._dropped -= dropped
            log.warning("Dropped %d messages that workers could not take. Adapters will send them again.", dropped)
        try:
            if self._link.connected:
                self._services.broker.beat("bridge")
        except Unavailable:
            log.debug("Waiting for Redis.")


def _tls(settings: Settings) -> ssl.SSLContext:
    with tempfile.NamedTemporaryFile("w") as file:
        print(settings.mqtt_credentials, file=file, flush=True)
        try:
            return tls_context(file.name, file.name, file.name)
        except ssl.SSLError:
            name = Settings.mqtt_credentials.name
            raise SystemExit(f"{name} must hold the bridge.pem that `ackord broker config` wrote.") from None


def main() -> None:
    with closing(Services(start_process("bridge"))) as services:
        stopping = stop_signal()
        calm_the_collector()
        if url := services.settings.mqtt_url:
            Bridge(services, url, stopping).run()
        else:
            log.info("%s is not set, so there is nothing to bridge.", Settings.mqtt_url.name)
            stopping.wait()  # a Procfile runner stops everything when one process exits


if __name__ == "__main__":
    main()
