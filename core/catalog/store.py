"""The catalog in force, as one process knows it."""

import math
import time

from ackord.contract.codes import RequestCode
from core.catalog.model import BUILT_IN_VERSION, Catalog
from core.database import Connection, Database
from core.errors import Refused

_MAX_AGE_SECONDS = 2.0


class Catalogs:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._checked_at = self._look_at = -math.inf
        # Possibly out of date. Workers judge by it, and confirm its version in the transaction that stores.
        self.known = Catalog.built_in()

    def check_application(self, application_id: str, principal_type: str) -> None:
        """Refuses only by the current catalog, so an application works from the moment it is pushed."""
        if (
            self.recent().principals.get(application_id)
            != principal_type
            != self.current().principals.get(application_id)
        ):
            message = f"The catalog has no such application for a {principal_type} token."
            raise Refused(RequestCode.APPLICATION_NOT_ALLOWED, message)

    def recent(self) -> Catalog:
        """When it is time to look again, one caller does, and those that come meanwhile do not wait for it."""
        now = time.monotonic()
        if now < self._look_at and now - self._checked_at < 2 * _MAX_AGE_SECONDS:
            return self.known
        self._look_at = now + _MAX_AGE_SECONDS
        return self.current()

    def current(self) -> Catalog:
        with self._database.connection() as connection:
            return self.read(connection)

    def read(self, connection: Connection) -> Catalog:
        catalog = self.known
        row = connection.execute(
            """SELECT version, CASE WHEN version <> %s THEN source END
               FROM analytics_intake.catalogs ORDER BY version DESC LIMIT 1""",
            [catalog.version],
        ).fetchone()
        version, source = row or (BUILT_IN_VERSION, None)
        if version != catalog.version:
            catalog = self.known = Catalog.parse(source, version) if source else Catalog.built_in()
        self._checked_at = time.monotonic()
        return catalog
