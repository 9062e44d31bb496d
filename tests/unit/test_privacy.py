import random
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ackord.contract import private_keys, private_phones, private_values
from ackord.contract.content import check_content
from benchmarks import privacy_samples
from benchmarks.privacy import errors_by_group

# These samples are model-labelled.
PRIVATE_KEYS = """
    email Email e_mail userEmail EMAIL_ADDRESS emails email2 email_primary email_hash phone phoneNumber phone_no tel
    contact_phone mobile mobile_number msisdn address street_address ip_address client_ip name first_name lastName
    fullname user_name username player_name display_name nickname customer.name password PASSWORD pwd new_password
    password_confirmation pin secret client_secret token refreshToken id_token push_token token_value X-Api-Key apikey
    APIKey API_KEYS authorization Set-Cookie credentials private_key jwt otp message message_body chat chatMessage
    chat_text sms_body comment body lat lng lon long latitude home_lat homeLng latitudeE7 lat_deg gps coords
    useremail idtoken userlat user_mobile user_pin otp_code name_first manager_name pickup_long game_secret
    coordinates geohash ssn card_number date_of_birth cellphone game_player_name user_display_name imei ｅｍａｉｌ
"""  # noqa: RUF001
ORDINARY_KEYS = """
    latency_ms level_name tokens_earned message_count item_name screen_name file_name platform plate translation
    relation longest_streak long_press is_long clone_count latest token_count reward_tokens bonus_token secrets_found
    secret_level cookies_baked email_verified email_opt_in has_email phone_model headphones microphone chat_enabled
    messages_sent error_message keyboard key sort_key keys_collected pass_rate battle_pass pin_count pins_down
    crash_message tile_coords p95_lat voicemail jwt_expired email_notifications
    password_strength is_mobile mobile_data author_id body_type location zip tip skip gps_enabled namespace session_id
    email_source item_display_name gpu_driver_name video_player_name oauth_client_name time_to_first_token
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
    "wa.me/12025550143",
    "+376 712 345",
    "+919000000000",
    "202-555-0143x204",
    "001-202-555-0143",
    "1-202 555 0143",
    "0091 98765 43210",
    "0470 12 34 56",
    "070-123 45 67",
    "(0212) 345 678",
    "8 (912) 345-67-89",
    "020\u00a07946\u00a00958",
    "0\uff12\uff10 7946 0958",
    "202-\u0665\u0665\u0665-0143",
    "Basic YWRhOnB3ZA==",
    "-----BEGIN PRIVATE KEY-----",
    "28.6139° N , W177.2090",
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
    "+12 500 000",
    "+25000000",
    "001-002-003",
    "level 03 1500000",
    "01249 12626",
    "07.01.27 12.30",
    "04 15 27 1539",
    "05 12 23 34 41 45",
    "294 321 1920 1080",
    "16.667, 33.333 ms",
    "Hero@Run.fbx",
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


@given(st.from_regex(private_values._UUID_OR_TIME, fullmatch=True))
def test_the_shortcut_for_uuids_and_times_hides_nothing(text):
    assert private_values._scan(text) is None


@pytest.fixture(scope="module")
def near_misses():
    """Private values with parts cut out, which come much closer to the rules' edges than random text does."""
    rng = random.Random(0)
    texts = [value for value in PRIVATE_VALUES if isinstance(value, str)]
    texts += ["eyJabcdefghijklmn.ab", "Basic abcdefghijklm1", "1.234 5.678", "01 234 567", "wa.me/12345678"]
    texts += [sample.text for sample in privacy_samples.phone_numbers(held_out=False, each=1)][::7]
    cuts = {text[:start] + text[start + length :] for text in texts for start in range(30) for length in range(12)}
    return sorted(cuts | {text[rng.randrange(12) :] for text in sorted(cuts)})


def test_no_shortcut_hides_a_near_miss(near_misses):
    assert [text for text in near_misses if private_values.private_text_kind(text) != private_values._scan(text)] == []


@pytest.mark.parametrize(
    ("pattern", "precheck"),
    [
        (private_phones._NATIONAL, private_phones._may_hold_national_number),
        (private_values._DECIMAL_PAIR, private_values._TWO_FRACTIONS.search),
    ],
    ids=["national number", "decimal pair"],
)
def test_a_precheck_lets_through_all_that_its_pattern_finds(near_misses, pattern, precheck):
    found = [text for text in near_misses if pattern.search(text)]
    assert found
    assert [text for text in found if not precheck(text)] == []


def test_folding_in_pieces_keeps_an_accent_with_its_letter():
    for length in range(130):
        text = "\n" * length + "zoe\N{COMBINING DIAERESIS}\N{FULLWIDTH COMMERCIAL AT}example.org"
        assert private_keys.fold(text) == unicodedata.normalize("NFKC", text)


def test_a_long_run_of_marks_is_never_normalised_whole(monkeypatch):
    lengths = []
    monkeypatch.setattr(unicodedata, "normalize", lambda _form, text: lengths.append(len(text)) or text)
    marks = "\N{COMBINING ACUTE ACCENT}\N{COMBINING GRAVE ACCENT BELOW}" * 500
    code({marks: marks})
    assert 0 < max(lengths) < 100


@pytest.fixture(scope="module")
def error_rates():
    samples = [
        *privacy_samples.phone_numbers(held_out=False, each=2),
        *privacy_samples.published_fields(held_out=False),
        *privacy_samples.faker_values(held_out=False, each=2),
        *privacy_samples.lookalikes(held_out=False, each=20),
    ]
    return {name: len(wrong) / total for name, (wrong, total) in errors_by_group(samples).items()}


@pytest.mark.parametrize(
    ("group", "most"),
    [
        ("phone, E.164", 0.01),
        ("phone, international, in text", 0.01),
        ("phone, RFC 3966", 0),
        ("phone, national, 9 digits or more", 0.33),
        ("Faker phone numbers", 0.2),
        ("Faker emails", 0),
        ("Faker coordinates", 0),
        ("published keys", 0.13),
    ],
)
def test_misses_stay_rare(error_rates, group, most):
    assert error_rates[group, True] <= most


@pytest.mark.parametrize(
    ("group", "most"),
    [
        ("published keys", 0.002),
        ("published values", 0.002),
        ("Faker values", 0),
        ("lookalike amounts", 0),
        ("lookalike dates", 0),
        ("lookalike times", 0),
        ("lookalike resolutions", 0),
        ("lookalike ids", 0.05),
    ],
)
def test_false_alarms_stay_rare(error_rates, group, most):
    assert error_rates[group, False] <= most


def test_a_phone_number_as_bare_digits_always_passes(error_rates):
    assert error_rates["phone, bare digits", True] == error_rates["phone, bare digits, in text", True] == 1


@given(st.uuids(), st.datetimes(), st.integers(0, 10**19))
def test_ids_and_times_are_never_taken_for_private_data(uuid, moment, number):
    assert code({"k": [str(uuid), moment.isoformat(), f"{moment}+05:30", str(number), uuid.hex]}) is None
