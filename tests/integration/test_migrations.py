import hashlib
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files

from core.migrate import migrate

ALL = sorted(file.name.removesuffix(".sql") for file in files("migrations").iterdir() if file.name.endswith(".sql"))


def test_migration_creates_three_intake_tables(services):
    tables = services.database.rows("SELECT tablename FROM pg_tables WHERE schemaname = 'analytics_intake'")
    assert {("mobile_event_batches",), ("mobile_events",), ("mobile_event_rejections",)} <= set(tables)


def test_migrations_that_run_at_once_apply_each_script_once(empty):
    with ThreadPoolExecutor(4) as pool:
        applied = list(pool.map(migrate, [empty.database] * 4))
    assert sorted(applied) == [[], [], [], ALL]


def test_released_migrations_are_never_edited():
    released = b"".join(files("migrations").joinpath(f"{name}.sql").read_bytes() for name in ALL[:5])
    assert hashlib.sha256(released).hexdigest().startswith("b6bc1fb51945aba9")
