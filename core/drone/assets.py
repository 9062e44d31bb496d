"""The register of assets. An organisation is in no certificate, topic or token, so a transfer is one update."""

from datetime import timedelta
from typing import Any

from core.database import Connection, Database
from core.database.locks import Lock, take_lock
from core.drone.certificates import Authority, Credential
from core.errors import AckordError

CERTIFICATE_LIFE = timedelta(days=2 * 365)


def add_asset(database: Database, asset_uuid: str, organisation: str) -> None:
    """A revoked asset can be added again. Its old credentials stay revoked."""
    added = database.value(
        """INSERT INTO analytics_intake.assets AS asset (asset_uuid, organisation) VALUES (%s, %s)
           ON CONFLICT (asset_uuid) DO UPDATE SET organisation = excluded.organisation, revoked_at = NULL
           WHERE asset.revoked_at IS NOT NULL RETURNING true""",
        [asset_uuid, organisation],
    )
    if not added:
        raise AckordError(f"{asset_uuid} is already registered. See `ackord asset renew` and `ackord asset transfer`.")


def require_active(database: Database, asset_uuid: str) -> None:
    query = "SELECT true FROM analytics_intake.assets WHERE asset_uuid = %s AND revoked_at IS NULL"
    if not database.value(query, [asset_uuid]):
        raise AckordError(f"{asset_uuid} is not registered, or is revoked. See `ackord asset add`.")


def issue_certificate(database: Database, authority: Authority, asset_uuid: str) -> Credential:
    """Earlier certificates last until they expire, so a drone can be renewed when it next lands."""
    credential = authority.issue(asset_uuid, CERTIFICATE_LIFE)
    database.rows(
        "INSERT INTO analytics_intake.asset_certificates (serial_number, asset_uuid, expires_at) VALUES (%s, %s, %s)",
        [credential.certificate.serial_number, asset_uuid, credential.certificate.not_valid_after_utc],
    )
    return credential


def transfer_asset(database: Database, asset_uuid: str, organisation: str) -> None:
    query = "UPDATE analytics_intake.assets SET organisation = %s WHERE asset_uuid = %s RETURNING true"
    if not database.value(query, [organisation, asset_uuid]):
        raise AckordError(f"{asset_uuid} is not registered.")


def revoke_asset(database: Database, authority: Authority, asset_uuid: str) -> None:
    revoke = "UPDATE analytics_intake.{} SET revoked_at = coalesce(revoked_at, now()) WHERE {} = %s"
    with database.transaction() as connection:
        if not connection.execute(revoke.format("assets", "asset_uuid"), [asset_uuid]).rowcount:
            raise AckordError(f"{asset_uuid} is not registered.")
        connection.execute(revoke.format("asset_certificates", "asset_uuid"), [asset_uuid])
        connection.execute(revoke.format("issued_tokens", "principal_type = 'asset' AND subject"), [asset_uuid])
        sign_revocation_list(connection, authority)


def sign_revocation_list(connection: Connection, authority: Authority) -> None:
    take_lock(connection, Lock.REVOCATIONS)
    query = "SELECT serial_number, revoked_at FROM analytics_intake.asset_certificates WHERE revoked_at IS NOT NULL"
    pem = authority.revocation_list((int(serial), revoked_at) for serial, revoked_at in connection.execute(query))
    connection.execute(
        """INSERT INTO analytics_intake.revocation_list (pem) VALUES (%s)
           ON CONFLICT (only_row) DO UPDATE SET pem = excluded.pem""",
        [pem],
    )


def revocations(database: Database) -> tuple[str | None, list[str]]:
    """The signed list, and the assets that are revoked now."""
    ((pem, assets),) = database.rows(
        """SELECT (SELECT pem FROM analytics_intake.revocation_list),
                  ARRAY(SELECT asset_uuid::text FROM analytics_intake.assets WHERE revoked_at IS NOT NULL ORDER BY 1)"""
    )
    return pem, assets


def list_assets(database: Database) -> list[tuple[Any, ...]]:
    return database.rows(
        """SELECT asset_uuid, organisation, max(expires_at), assets.revoked_at
           FROM analytics_intake.assets LEFT JOIN analytics_intake.asset_certificates USING (asset_uuid)
           GROUP BY asset_uuid ORDER BY organisation, asset_uuid"""
    )
