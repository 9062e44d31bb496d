"""Typed events. `ackord catalog classes` wrote this file: change the catalog, and not this."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ackord.typed import GameEvent, MobileEvent


@dataclass(frozen=True, kw_only=True)
class ApplicationOpened(MobileEvent):
    """The app came to the foreground."""

    TYPE = "application.opened"
    NEEDS_CONSENT = True

    launch: Literal["cold", "warm"]
    startup_ms: int | None = None


@dataclass(frozen=True, kw_only=True)
class ApplicationBackgrounded(MobileEvent):
    """The app left the foreground."""

    TYPE = "application.backgrounded"
    NEEDS_CONSENT = True

    foreground_ms: int


@dataclass(frozen=True, kw_only=True)
class ScreenViewed(MobileEvent):
    """A screen was shown."""

    TYPE = "screen.viewed"
    NEEDS_CONSENT = True

    screen_id: str
    previous_screen_id: str | None = None


@dataclass(frozen=True, kw_only=True)
class ConsentUpdated(MobileEvent):
    """The user gave or withdrew consent to analytics."""

    TYPE = "consent.updated"
    NEEDS_CONSENT = False

    analytics_allowed: bool


@dataclass(frozen=True, kw_only=True)
class GameSelected(MobileEvent):
    """The user chose a game."""

    TYPE = "game.selected"
    NEEDS_CONSENT = True

    source: Literal["home", "search", "venue", "campaign", "deep_link"]
    position: int | None = None


@dataclass(frozen=True, kw_only=True)
class GameSessionStarted(MobileEvent):
    """A round of play began."""

    TYPE = "game_session.started"
    NEEDS_CONSENT = True

    mode: Literal["solo", "group"]
    difficulty: str | None = None


@dataclass(frozen=True, kw_only=True)
class GameSessionCompleted(MobileEvent):
    """A round of play ended."""

    TYPE = "game_session.completed"
    NEEDS_CONSENT = True

    outcome: Literal["won", "lost", "abandoned"]
    duration_ms: int


@dataclass(frozen=True, kw_only=True)
class GameObjectiveCompleted(MobileEvent):
    """The player reached an objective."""

    TYPE = "game_objective.completed"
    NEEDS_CONSENT = True

    objective_id: str
    duration_ms: int
    score: int | None = None
    attempt: int | None = None


@dataclass(frozen=True, kw_only=True)
class GroupSessionJoined(MobileEvent):
    """The user joined others for a game."""

    TYPE = "group_session.joined"
    NEEDS_CONSENT = True

    group_size: int


@dataclass(frozen=True, kw_only=True)
class VenueViewed(MobileEvent):
    """A venue's page was shown."""

    TYPE = "venue.viewed"
    NEEDS_CONSENT = True

    source: Literal["home", "search", "venue", "campaign", "deep_link"]


@dataclass(frozen=True, kw_only=True)
class VenueCheckedIn(MobileEvent):
    """The user checked in at a venue."""

    TYPE = "venue.checked_in"
    NEEDS_CONSENT = True

    method: Literal["qr", "nfc", "manual"]


@dataclass(frozen=True, kw_only=True)
class OfferViewed(MobileEvent):
    """An offer was shown."""

    TYPE = "offer.viewed"
    NEEDS_CONSENT = True

    source: Literal["home", "search", "venue", "campaign", "deep_link"]
    position: int | None = None


@dataclass(frozen=True, kw_only=True)
class OfferClaimed(MobileEvent):
    """The user claimed an offer."""

    TYPE = "offer.claimed"
    NEEDS_CONSENT = True

    points_spent: int | None = None


@dataclass(frozen=True, kw_only=True)
class CampaignViewed(MobileEvent):
    """A campaign was shown."""

    TYPE = "campaign.viewed"
    NEEDS_CONSENT = True

    source: Literal["home", "search", "venue", "campaign", "deep_link"]


@dataclass(frozen=True, kw_only=True)
class CampaignActivated(MobileEvent):
    """A vendor's campaign went live."""

    TYPE = "campaign.activated"
    NEEDS_CONSENT = False

    activation_source: Literal["manual", "scheduled"]


@dataclass(frozen=True, kw_only=True)
class CampaignPaused(MobileEvent):
    """A vendor's campaign was paused."""

    TYPE = "campaign.paused"
    NEEDS_CONSENT = False

    reason: Literal["manual", "budget_spent", "ended"]


@dataclass(frozen=True, kw_only=True)
class OfferPublished(MobileEvent):
    """A vendor published an offer."""

    TYPE = "offer.published"
    NEEDS_CONSENT = False

    quantity: int | None = None


@dataclass(frozen=True, kw_only=True)
class VenueUpdated(MobileEvent):
    """A vendor changed a venue's listing."""

    TYPE = "venue.updated"
    NEEDS_CONSENT = False

    section: Literal["hours", "photos", "games", "description"]


@dataclass(frozen=True, kw_only=True)
class RedemptionApproved(MobileEvent):
    """Staff approved a redemption."""

    TYPE = "redemption.approved"
    NEEDS_CONSENT = False

    redemption_id: str
    offer_id: str


@dataclass(frozen=True, kw_only=True)
class RedemptionDeclined(MobileEvent):
    """Staff declined a redemption."""

    TYPE = "redemption.declined"
    NEEDS_CONSENT = False

    redemption_id: str
    offer_id: str
    reason: Literal["expired", "already_used", "not_eligible"]


@dataclass(frozen=True, kw_only=True)
class LevelStarted(GameEvent):
    """The player began a level."""

    NUMBER = 1000
    CATEGORIES = ("gameplay",)

    level_id: int
    difficulty: str


@dataclass(frozen=True, kw_only=True)
class LevelCompleted(GameEvent):
    """The player finished a level."""

    NUMBER = 1001
    CATEGORIES = ("gameplay",)

    level_id: int
    moves_used: int
    stars_earned: int
    boosters_used: Sequence[str] | None = None
    time_seconds: float | None = None


@dataclass(frozen=True, kw_only=True)
class LevelFailed(GameEvent):
    """The player failed a level."""

    NUMBER = 1002
    CATEGORIES = ("gameplay",)

    level_id: int
    moves_used: int
    fail_reason: str


@dataclass(frozen=True, kw_only=True)
class PurchaseStarted(GameEvent):
    """The player began a purchase."""

    NUMBER = 2000
    CATEGORIES = ("economy",)

    product_id: str
    currency: str
    price: float


@dataclass(frozen=True, kw_only=True)
class PurchaseCompleted(GameEvent):
    """The store confirmed a purchase."""

    NUMBER = 2001
    CATEGORIES = ("economy",)

    transaction_id: str
    product_id: str
