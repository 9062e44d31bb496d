"""Recognises keys that announce personal data or credentials.

A key is read as an English noun phrase, whatever its case style. Its last noun says what it holds: `refreshToken`
is a token, `token_count` is a count.
"""

import re
import unicodedata
from functools import lru_cache

CONTACT = "contact data"
CREDENTIAL = "a credential"
MESSAGE = "message text"
LOCATION = "coordinates"
NAME = "a person's name"
IDENTITY = "a personal identifier"


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _kinds(terms: dict[str, str]) -> dict[str, str]:
    return {term: kind for kind, text in terms.items() for term in text.split()}


# Terms are spelt without separators: "apikey" matches `api_key`, `X-Api-Key` and `APIKEY`.
_ANYWHERE = _kinds(
    {
        CONTACT: "email emailaddress emailaddr phonenumber phonenum phoneno telephone msisdn mobilenumber mobileno "
        "mobilenum cellnumber contactnumber contactno phonehome phonework "
        "streetaddress homeaddress postaladdress addressline",
        CREDENTIAL: "password passwd passphrase passcode credential apikey apisecret apitoken accesskey secretkey "
        "privatekey authkey otpcode smscode secretanswer "
        "securityanswer accesstoken authtoken refreshtoken sessiontoken clientsecret jwt",
        MESSAGE: "messagebody messagetext messagecontent msgbody msgtext chatmessage chattext chatcontent chatinput "
        "messagepreview smscontent postbody reviewtext feedbacktext",
        LOCATION: "latitude longitude lat lng lon latlng latlon latlong geohash",
        NAME: "firstname lastname fullname surname givenname familyname middlename maidenname realname username "
        "namefirst namelast",
        IDENTITY: "ssn socialsecurity passportnumber creditcard cardnumber cvv cvc iban dateofbirth birthdate imei",
    }
)
_AS_LAST_NOUN = _kinds(
    {
        CONTACT: "phone cellphone tel fax whatsapp address addr street contactinfo contactdetail",
        CREDENTIAL: "token secret pwd otp pincode authorization bearer cookie authcode verificationcode "
        "pw basicauth cardpin encryptionkey signingkey sessionkey licensekey sshkey",
        MESSAGE: "message msg chat sms comment transcript chatlog chathistory chatbody smsbody smstext mailbody "
        "commenttext commentbody dmtext bodycontent",
        LOCATION: "coordinate coord gps geo geolocation geopoint gpslocation gpsposition gpslong geolong "
        "gpsx gpsy locationlong pickuplong dropofflong",
        NAME: "nickname displayname legalname fname lname gamertag",
        IDENTITY: "dob ip passport nationalid aadhaar",
    }
)
# These mean little, unless they stand alone or belong to a person: `battle_pass`, `user_pass`.
_ALONE = _kinds({CONTACT: "mail mobile", CREDENTIAL: "pin pass", MESSAGE: "body", LOCATION: "long"})

# Last words that make a key a fact about the thing, not the thing: `email_verified`, `phone_model`.
_ABOUT = _words(
    "count total length len size ms sec second duration time at enabled disabled allowed granted verified valid "
    "present required provided changed updated reset sent received opened clicked shown visible optin optout consent "
    "type kind status state error failed failure attempt strength method provider model brand version permission "
    "accuracy screen step template campaign notification subscribed expired expiry ttl timestamp "
    "direction extension format source category channel mode result reason policy flow frequency rate score limit "
    "button width height"
)
_QUESTIONS = _words("is has had was can should num")
# Last words that change nothing: `token_value` is a token.
_FILLER = _words("value val str string raw hash list array data header e v")
# These turn a doubtful last noun into ordinary telemetry: `error_message`, `reward_tokens`.
_HARMLESS_PHRASES = {
    qualifier + noun
    for noun, qualifiers in {
        "message": "error err exception status log warning toast crash debug failure validation "
        "logging progress commit",
        "msg": "error err exception status log debug",
        "token": "reward bonus game max total usage progress tofirst",
        "coord": "tile grid cell board screen",
        "coordinate": "tile grid cell board screen",
        "address": "memory fault",
        "lat": "p avg mean median",
        "displayname": "app item product level map achievement locale language culture currency",
        "clientname": "api sdk http auth oauth mcp",
        "drivername": "db gpu graphic audio video",
        "playername": "audio video media",
        "managername": "package",
        "accountname": "service storage",
    }.items()
    for qualifier in qualifiers.split()
}
# Some keys run their words together: `useremail`, `idtoken`.
_ENDS_A_COMPOUND = re.compile(r"(?<=[a-z]{2})(?<!voic)(?:email|password|token|latitude|longitude)$|(?<=user)[a-z]{3,}$")
_PEOPLE = _words(
    "user player customer person people contact member friend owner author sender recipient buyer guest account "
    "profile employee staff manager cashier driver pilot client child parent holder cardholder opponent "
    "billing shipping"
)

_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_PIECE_LENGTH = 64
_PIECE = re.compile(rf".{{1,{_PIECE_LENGTH}}}[\u0300-\u036f]{{0,8}}", re.DOTALL)  # accents stay with their letter
_LONGEST_TERM = 3
_REMEMBERED_LENGTH = 64


def private_key_kind(key: str, parent: str = "") -> str | None:
    """Says what `key` announces, if that is prohibited. `parent` is the key of the object that holds it."""
    short = len(key) + len(parent) <= _REMEMBERED_LENGTH
    return _remembered_kind(key, parent) if short else _kind(key, parent)


def is_only_a_fact_about(key: str, value: object) -> bool:
    """A flag or a count holds none of the thing itself: `mute_chat: true`, `tokens: 3`."""
    if isinstance(value, bool):
        return len(_split(key)) > 1
    return type(value) is int and abs(value) < 10**6 and key.lower().endswith(("tokens", "messages", "comments"))


def fold(text: str) -> str:
    """NFKC, in pieces: `unicodedata` sorts a run of combining marks in quadratic time."""
    if len(text) <= _PIECE_LENGTH or text.isascii():
        return unicodedata.normalize("NFKC", text)
    return "".join([unicodedata.normalize("NFKC", piece) for piece in _PIECE.findall(text)])


def _kind(key: str, parent: str) -> str | None:
    words = _split(key)
    if words and words[-1] in _ALONE and (len(words) == 1 or words[-2] in _PEOPLE):
        return _ALONE[words[-1]]
    while len(words) > 1 and words[-1] in _FILLER:
        words.pop()
    if not words or (len(words) > 1 and (words[0] in _QUESTIONS or not _ABOUT.isdisjoint(_endings(words)))):
        return None
    in_context = _split(parent)[-1:] + words
    if not _HARMLESS_PHRASES.isdisjoint(_endings(in_context)):
        return None
    for end in range(1, len(words) + 1):
        for phrase in _endings(words[max(0, end - _LONGEST_TERM) : end]):
            if phrase in _ANYWHERE:
                return _ANYWHERE[phrase]
    if words[-1] == "name" and (len(in_context) == 1 or in_context[-2] in _PEOPLE):
        return NAME
    compound = _ENDS_A_COMPOUND.search(words[-1])
    for phrase in _endings(words) + ([compound[0]] if compound else []):
        if kind := _AS_LAST_NOUN.get(phrase) or _ANYWHERE.get(phrase):
            return kind
    return None


_remembered_kind = lru_cache(maxsize=4096)(_kind)


def _split(key: str) -> list[str]:
    return [_singular(word.lower()) for word in _WORD.findall(fold(key))]


def _singular(word: str) -> str:
    if word.endswith("sses"):
        return word[:-2]
    return word[:-1] if len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "us")) else word


def _endings(words: list[str]) -> list[str]:
    return ["".join(words[-length:]) for length in range(1, _LONGEST_TERM + 1)]
