"""MQTT 5 over mTLS. It connects in the background, and again after any fault."""

import logging
import os
import socket
import ssl
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from ackord.drone.fast_paho import BufferedSocket, DrainingClient

log = logging.getLogger("ackord")

File = str | os.PathLike[str]

_IN_FLIGHT = 500
# paho keeps what the broker has not taken. Past this it refuses, and the frame waits on the disk instead.
_MAX_HELD = 5000


def tls_context(authority: File, certificate: File, key: File) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=authority)
    context.load_cert_chain(certificate, key)
    context.sslsocket_class = BufferedSocket
    return context


class MqttLink:
    def __init__(
        self,
        url: str,
        tls: ssl.SSLContext | None,
        topics: list[str],
        on_message: Callable[[str, bytes], None],
        *,
        keep_session: bool = False,
    ) -> None:
        """With `keep_session`, the broker holds messages for us while we restart."""
        address = urlsplit(url)
        if address.scheme != "mqtts" or not address.hostname:
            raise ValueError("The broker's URL must look like mqtts://host:8883.")
        self._topics, self._on_message = topics, on_message
        # Whether it is subscribed, and how many times it has been.
        self.connected, self.connections = False, 0
        self._complained = False

        client = self._client = DrainingClient(
            CallbackAPIVersion.VERSION2, "ackord", protocol=MQTTProtocolVersion.MQTTv5
        )
        if tls:
            client.tls_set_context(tls)
        client.max_inflight_messages_set(_IN_FLIGHT)
        client.max_queued_messages_set(_MAX_HELD)
        client.reconnect_delay_set(1, 4)
        client.on_socket_open, client.on_connect, client.on_subscribe = self._opened, self._subscribe, self._subscribed
        client.on_disconnect = client.on_connect_fail = self._lost
        client.on_message = lambda _, __, message: self._received(message.topic, bytes(message.payload))
        client.on_plain_message = self._received
        properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        properties.SessionExpiryInterval = 3600 if keep_session else 0
        client.connect_async(
            address.hostname, address.port or 8883, 20, clean_start=not keep_session, properties=properties
        )

    def start(self) -> None:
        self._client.loop_start()

    def publish(self, topic: str, payload: bytes, qos: int = 1) -> bool:
        """True says only that it is on its way."""
        return self.connected and self._client.publish(topic, payload, qos).rc == MQTTErrorCode.MQTT_ERR_SUCCESS

    def close(self) -> None:
        self._complained = True
        self._client.disconnect()
        self._client.loop_stop()

    def _opened(self, client: Client, userdata: object, connection: Any) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def _subscribe(self, client: Client, *_: object) -> None:
        if client.is_connected():
            client.subscribe([(topic, 0) for topic in self._topics])  # a PUBACK would promise nothing, and costs much

    def _subscribed(self, *_: object) -> None:
        self.connections += 1
        self.connected, self._complained = True, False

    def _lost(self, *_: object) -> None:
        if not self._complained:
            log.warning("No connection to the MQTT broker. Is it down, or is this certificate revoked or in use?")
        self.connected, self._complained = False, True

    def _received(self, topic: str, payload: bytes) -> None:
        try:
            self._on_message(topic, payload)
        except Exception:  # it would end paho's network thread
            log.exception("An MQTT message could not be handled.")
