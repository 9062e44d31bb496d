import os
import uuid
from contextlib import closing

import pytest
from hypothesis import HealthCheck, settings

from core.migrate import migrate
from core.services import Services
from core.settings import Settings
from tests.support.deployment import deployment_in

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")

# A developer's own settings must never point the tests at a real database.
for setting in Settings.declared():
    os.environ.pop(setting.name, None)
os.environ.pop("ACKORD_HOME", None)


@pytest.fixture(scope="session")
def running_deployment(tmp_path_factory):
    with deployment_in(tmp_path_factory.mktemp("stack")) as deployment:
        yield deployment


@pytest.fixture
def ackord(running_deployment):
    """The real stack. Whatever a test stops or adds is put right afterwards."""
    with running_deployment.restored_afterwards():
        yield running_deployment


@pytest.fixture
def empty(running_deployment, tmp_path):
    """Services on a new database that has no tables."""
    name = f"test_{uuid.uuid4().hex}"
    running_deployment.rows(f"CREATE DATABASE {name}")
    lines = (running_deployment.home / "env").read_text().replace("/ackord\n", f"/{name}\n")
    (tmp_path / "env").write_text(lines)
    with closing(Services(Settings(tmp_path))) as services:
        yield services
    running_deployment.rows(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def services(empty):
    migrate(empty.database)
    return empty
