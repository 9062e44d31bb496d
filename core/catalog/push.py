from core.catalog.compatibility import breaking_changes
from core.catalog.model import Catalog
from core.database.locks import hold_intake
from core.errors import AckordError
from core.services import Services


def push(services: Services, source: str, *, force: bool) -> tuple[int, list[str]]:
    """Takes a source that has no problems. Returns the version in force, and the breaking changes that were forced.

    Workers confirm their catalog's version under the lock that this takes, so none commits by the older one after.
    """
    new = Catalog.parse(source)
    services.catalogs.current()  # parsed now, so that intake does not wait for it
    with services.database.transaction() as connection:
        hold_intake(connection)
        old = services.catalogs.read(connection)
        if old.version and old.source == source:
            return old.version, []
        if (changes := breaking_changes(old, new)) and not force:
            first = "The built-in catalog is in force. " * (not old.version)
            advice = f"{first}If no app that is in use sends those, add --force."
            raise AckordError("\n  ".join(["This would reject events that are valid today:", *changes]) + f"\n{advice}")
        connection.execute("INSERT INTO analytics_intake.catalogs VALUES (%s, %s)", [old.version + 1, source])
    return old.version + 1, changes
