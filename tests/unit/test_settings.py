import pytest

from cli.local.stack import formation_for
from core.errors import BadSetting
from core.settings import Settings


def test_one_error_names_every_bad_setting_and_quotes_no_secret(tmp_path):
    (tmp_path / "env").write_text(
        "DATABASE_URL=mysql://me:hunter2@db\nPORT=eighty\nACKORD_TOKEN_KEYS=a:hunter2\nACKORD_JWKS_URL=https://id.example\n"
    )
    with pytest.raises(BadSetting) as raised:
        Settings(tmp_path).check()
    named = {line.split()[0] for line in str(raised.value).splitlines()}
    assert named >= {"DATABASE_URL", "REDIS_URL", "PORT", "ACKORD_TOKEN_KEYS", "ACKORD_QUEUE_KEYS", "ACKORD_JWT_ISSUER"}
    assert "hunter2" not in str(raised.value)


def test_the_environment_wins_over_the_file(tmp_path, monkeypatch):
    (tmp_path / "env").write_text("PORT=1\nACKORD_HOST=::1\n")
    monkeypatch.setenv("PORT", "2")
    settings = Settings(tmp_path)
    assert (settings.port, settings.host) == (2, "::1")


@pytest.mark.parametrize(("cores", "expected"), [(1, (1, 2)), (2, (1, 2)), (4, (2, 3)), (8, (3, 5)), (64, (3, 5))])
def test_the_local_stack_suits_the_machine(cores, expected):
    assert formation_for(cores) == expected
