"""A private Redis on loopback. It writes nothing to disk, because nothing in it needs to survive."""

from pathlib import Path

import redis

from cli.local.child import Child
from cli.local.programs import Program

_REDIS = Program("redis-server", "redis-server", oldest=7)


def redis_url(port: int, password: str) -> str:
    return f"redis://:{password}@127.0.0.1:{port}/0"


def redis_server(run_folder: Path, port: int, password: str) -> Child:
    configuration = run_folder / "redis.conf"
    configuration.write_text(f'bind 127.0.0.1\nport {port}\nrequirepass {password}\nsave ""\nmaxmemory 512mb\n')
    return Child(
        "redis",
        [_REDIS.find(), configuration],
        run_folder,
        log=run_folder / "redis.log",
        is_ready=lambda: _answers(redis_url(port, password)),
        cwd=run_folder,
    )


def _answers(url: str) -> bool:
    try:
        with redis.Redis.from_url(url, retry=None) as client:
            return bool(client.ping())
    except redis.RedisError:
        return False
