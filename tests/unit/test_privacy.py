import pytest
from hypothesis import given
from hypothesis import strategies as st

from ackord.contract import private_values
from ackord.contract.content import check_content

# These samples are model-labelled.
PRIVATE_KEYS = """
    email Email e_mail userEmail EMAIL_ADDRESS emails email2 email_primary email_hash phone phoneNumber phone_no tel
    contact_phone mobile mobile_number msisdn address street_address ip_address client_ip name first_name lastName
    fullname user_name username player_name display_name nickname customer.name password PASSWORD pwd new_password
    password_confirmation pin secret client_secret token refreshToken id_token push_token token_value X-Api-Key apikey
    APIKey API_KEYS authorization Set-Cookie credentials private_key jwt otp message message_body chat chatMessage
    chat_text sms_body comment body lat lng lon long latitude home_lat homeLng latitudeE7 lat_deg gps coords
    useremail idtoken userlat user_mobile user_pin otp_code name_first manager_name pickup_long game_secret
    coordinates geohash ssn card_number date_of_birth imei ｅｍａｉｌ
"""  # noqa: RUF001
ORDINARY_KEYS = """
    latency_ms level_name tokens_earned message_count item_name screen_name file_name platform plate translation
    relation longest_streak long_press is_long clone_count latest token_count reward_tokens bonus_token secrets_found
    secret_level cookies_baked email_verified email_opt_in has_email phone_model headphones microphone chat_enabled
    messages_sent error_message keyboard key sort_key keys_collected pass_rate battle_pass pin_count pins_down
    crash_message tile_coords p95_lat voicemail jwt_expired email_notifications
    password_strength is_mobile mobile_data author_id body_type location zip tip skip gps_enabled namespace session_id
"""
PRIVATE_VALUES = [
    "ada@example.org",
    "Write to Ada.L+games@mail.example.co.uk!",
    "https://example.org/?to=ada%40example.org",
    "zoë@bücher.example",
    "ada@163.com",
    "+12025550143",
    "call +44 (0)20 7946 0958 now",
    "+91-98765-43210",
    "(202) 555-0143",
    "202-555-0143",
    "202.555.0143",
    "1-202-555-0143",
    "020 7946 0958",
    "06 39 98 12 34",
    "98765 43210",
    "tel:2025550143",
    "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl",
    "Bearer 0123456789abcdefghij",
    "sk_" + "live_" + "a1" * 12,
    "AKIA" + "A1" * 8,
    "ghp" + "_" + "a1" * 18,
    "AIza" + "a1" * 18,
    "postgresql://app:hunter2@db/app",
    "/reset?access_token=abc",
    '{"password": "x"}',
    "28.6139,77.2090",
    "at -33.8688, 151.2093 now",
    "POINT(-122.4194 37.7749)",
    "48°51'29.6\"N 2°17'40.2\"E",
    [28.6139, 77.209],
    [51.5, -0.1278],
    ["12.9716", "77.5946"],
    "lat: 12.9716",
    "N12.9716 E77.5946",
    "password: hunter2",
    "+1\u2011415\u2011555\u20112671",
    "+49 30/1234567",
    {"error": {"token": "abc"}},
    {"password": True},
    ["fine", {"deeper": ["ada@example.org"]}],
    {"user": {"name": "Ada"}},
]
ORDINARY_VALUES = [
    "icon@2x.png",
    "hero@1.5x.webp",
    "left-pad@1.3.0",
    "@channel",
    "1798884000123",
    "2025550143",
    "00000000-0202-4555-8143-202555014300",
    "10.4.122.7",
    "192.168.100.1234",
    "4.12.0+20270102",
    "2027-01-02 10:00:00 +0530",
    "2027-01-02T10:00:00.123+05:30",
    "01-02-2027",
    "+1500",
    "+1234.567891",
    "1 000 000",
    "1920x1080",
    "ORD-202-555-0143",
    "0.125,0.875",
    "1.5, 2.25",
    "basic training completed",
    "task-management-screen-two",
    "/shop?name=swords&page=2",
    [12.5, 40.25],
    [16.667, 33.333],
    "logo@2x-dark.png",
    "bg@hdpi.png",
    "pkg@1.2.3-beta.rc",
    "Basic tutorial_level_1",
    "/p?lng=en&mobile=1",
    "60000 12000",
    {"tokens": 3, "mute_chat": True},
    [0.1234, 0.5678],
    [1920.125, 1080.125],
    {"item": {"name": "Sword"}},
]


def code(extra):
    rejection = check_content({"extra": extra})
    return rejection and rejection.code


@pytest.mark.parametrize("key", PRIVATE_KEYS.split())
def test_a_key_that_announces_private_data_is_prohibited(key):
    assert code({key: "x"}) == "prohibited_content"


@pytest.mark.parametrize("key", ORDINARY_KEYS.split())
def test_an_ordinary_key_passes(key):
    assert code({key: "x"}) is None


@pytest.mark.parametrize("value", PRIVATE_VALUES, ids=str)
def test_a_private_value_is_prohibited(value):
    assert code({"k": value}) == "prohibited_content"


@pytest.mark.parametrize("value", ORDINARY_VALUES, ids=str)
def test_an_ordinary_value_passes(value):
    assert code({"k": value}) is None


def test_a_key_found_clean_under_one_parent_is_judged_again_under_another():
    assert (code({"tokens": 3}), code({"tokens": ["abc"]})) == (None, "prohibited_content")
    assert code({"level": {"name": "x"}}) is None
    assert code({"player": {"name": "x"}}) == "prohibited_content"


@given(st.from_regex(private_values._PLAIN, fullmatch=True).map(lambda text: text[:19]))
def test_the_shortcut_for_plain_text_hides_nothing(text):
    assert private_values._scan(text) is None


@given(st.uuids(), st.datetimes(), st.integers(0, 10**19))
def test_ids_and_times_are_never_taken_for_private_data(uuid, moment, number):
    assert code({"k": [str(uuid), moment.isoformat(), f"{moment}+05:30", str(number), uuid.hex]}) is None
