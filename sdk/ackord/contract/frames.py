"""The measurements that a frame may carry. Each is optional."""

_NUMBERS = """
    latitude longitude altitude_agl absolute_altitude_m heading horizontal_speed vertical_speed velocity_north_mps
    velocity_east_mps velocity_down_mps roll_deg pitch_deg yaw_deg rollspeed pitchspeed yawspeed airspeed_mps
    groundspeed_mps climb_mps battery_temperature_cdegc battery_voltage0_mv battery_voltage_v battery_current_a
    battery_remaining_percent
"""

# By their JSON types.
MEASUREMENTS = {
    **dict.fromkeys(_NUMBERS.split(), "number"),
    **dict.fromkeys(("gps_fix_type", "satellites_visible"), "integer"),
    **dict.fromkeys(("is_armed", "is_in_air"), "boolean"),
    **dict.fromkeys(("asset_uin", "flight_mode", "status_text"), "string"),
}
