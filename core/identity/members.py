"""Which vendor each member works for."""

from core.database import Database


def add_member(database: Database, vendor_id: str, member_id: str) -> None:
    database.rows(
        """INSERT INTO analytics_intake.vendor_members (member_id, vendor_id) VALUES (%s, %s)
           ON CONFLICT (member_id) DO UPDATE SET vendor_id = excluded.vendor_id, added_at = now()""",
        [member_id, vendor_id],
    )


def remove_member(database: Database, member_id: str) -> bool:
    query = "DELETE FROM analytics_intake.vendor_members WHERE member_id = %s RETURNING true"
    return bool(database.value(query, [member_id]))


def vendor_of(database: Database, member_id: str) -> str | None:
    query = "SELECT vendor_id FROM analytics_intake.vendor_members WHERE member_id = %s"
    vendor_id: str | None = database.value(query, [member_id])
    return vendor_id
