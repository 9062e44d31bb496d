"""What games report about events that never reached us."""

from marshmallow import EXCLUDE, Schema, ValidationError, fields, validate, validates_schema
from psycopg.types.json import Jsonb

from ackord.contract.diagnostics import FILTER_REASONS, LOSS_REASONS
from core.database import Database
from core.schemas import Json
from core.schemas.contracts import Count, Uuid


def _breakdown(name: str, reasons: tuple[str, ...]) -> fields.Nested:
    schema = Schema.from_dict({reason: Count() for reason in reasons}, name=name)
    return fields.Nested(schema, unknown=EXCLUDE, required=True)


class DiagnosticsSchema(Schema):
    """Numbers only. What a newer client adds is left out."""

    class Meta:
        unknown = EXCLUDE

    device_id = Uuid(required=True)
    events_tracked = Count(required=True)
    events_sent = Count(required=True)
    events_lost = Count(required=True)
    events_filtered = Count(required=True)
    events_buffered = Count(required=True)
    loss_breakdown = _breakdown("Losses", LOSS_REASONS)
    filter_breakdown = _breakdown("Filters", FILTER_REASONS)
    batches_sent = Count()
    batch_retries = Count()
    bytes_sent = Count()
    files_set_aside = Count()
    buffer_usage_percent = fields.Float(validate=validate.Range(0))

    @validates_schema
    def _balances(self, report: Json, **_: object) -> None:
        if report["events_tracked"] != sum(
            report[f"events_{fate}"] for fate in ("sent", "lost", "filtered", "buffered")
        ):
            raise ValidationError("must equal sent + lost + filtered + buffered", "events_tracked")


def save_diagnostics(database: Database, application_id: str, report: Json) -> None:
    """A device's counts only grow, so a report that was overtaken changes nothing."""
    database.rows(
        """INSERT INTO analytics_intake.game_devices AS device
               (application_id, device_id, events_tracked, events_lost, diagnostics)
           VALUES (%s, %s, %s, %s, %s)
           ON CONFLICT (application_id, device_id) DO UPDATE
           SET (reported_at, events_tracked, events_lost, diagnostics)
             = (now(), excluded.events_tracked, excluded.events_lost, excluded.diagnostics)
           WHERE excluded.events_tracked >= device.events_tracked AND excluded.events_lost >= device.events_lost""",
        [application_id, report["device_id"], report["events_tracked"], report["events_lost"], Jsonb(report)],
    )
