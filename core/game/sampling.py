"""Which types a game's clients should block or sample."""

from core.database import Database
from core.schemas import Json


def set_sample_rate(database: Database, application_id: str, number: int, rate: float) -> None:
    database.rows(
        "INSERT INTO analytics_intake.game_sample_rates (application_id, type_number, sample_rate) VALUES (%s, %s, %s)",
        [application_id, number, rate],
    )


def client_config(database: Database, application_id: str) -> Json:
    rates = database.rows(
        """SELECT DISTINCT ON (type_number) type_number, sample_rate FROM analytics_intake.game_sample_rates
           WHERE application_id = %s ORDER BY type_number, set_at DESC""",
        [application_id],
    )
    return {
        "blocked": [number for number, rate in rates if rate == 0],
        "sample_rates": {str(number): rate for number, rate in rates if 0 < rate < 1},
    }
