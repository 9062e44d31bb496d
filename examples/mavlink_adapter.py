"""Feeds an adapter from MAVLink. SOURCE is anything that pymavlink opens: udpin:0.0.0.0:14550, or a .tlog file.

python mavlink_adapter.py SOURCE CREDENTIALS_FOLDER https://ackord.example mqtts://ackord.example:8883
"""

import math
import sys
from datetime import UTC, datetime
from typing import Any

from pymavlink import mavutil

from ackord.drone import Adapter, FileKeyStore


def measurements(message: Any) -> dict[str, Any]:
    match message.get_type():
        case "GLOBAL_POSITION_INT":
            position = {"latitude": message.lat / 1e7, "longitude": message.lon / 1e7}
            heading = math.nan if message.hdg == 65535 else message.hdg / 100
            return position | {"altitude_agl": message.relative_alt / 1000, "heading": heading}
        case "SYS_STATUS":
            volts = message.voltage_battery / 1000
            return {"battery_voltage_v": volts, "battery_remaining_percent": message.battery_remaining}
        case "HEARTBEAT" if message.type != mavutil.mavlink.MAV_TYPE_GCS:
            armed = bool(message.base_mode & mavutil.mavlink.MAV_MODE_FLAG_SAFETY_ARMED)
            return {"is_armed": armed, "flight_mode": mavutil.mode_string_v10(message)}
    return {}


def main(source: str, credentials: str, url: str, mqtt_url: str) -> None:
    vehicle, latest = mavutil.mavlink_connection(source), dict[str, Any]()
    keys = FileKeyStore(f"{credentials}/queue.key")
    with Adapter(url, mqtt_url, credentials=credentials, queue="frames.db", key_store=keys) as adapter:
        while message := vehicle.recv_match(blocking=not source.endswith(".tlog")):
            was_armed = latest.get("is_armed")
            latest |= measurements(message)
            if message.get_type() == "GLOBAL_POSITION_INT":
                adapter.record(datetime.fromtimestamp(message._timestamp, UTC), **latest)
            if was_armed and not latest["is_armed"]:
                adapter.end_flight()
        adapter.flush(60)


if __name__ == "__main__":
    main(*sys.argv[1:])
