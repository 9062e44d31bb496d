"""What a process needs to do its work, each part made on first use."""

from functools import cached_property

from redis import Redis

from core.catalog.store import Catalogs
from core.database import Database
from core.drone.acks import AckRelay
from core.identity.authenticator import Authenticator
from core.identity.tokens import Tokens
from core.queue.broker import StreamBroker
from core.queue.client import connect_redis
from core.queue.replies import Caller
from core.rate_limits import RateLimiter
from core.settings import Settings


class Services:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @cached_property
    def database(self) -> Database:
        return Database(self.settings.database_url, max_connections=max(4, self.settings.worker_threads + 1))

    @cached_property
    def redis(self) -> Redis:
        return connect_redis(self.settings.redis_url)

    @cached_property
    def broker(self) -> StreamBroker:
        return StreamBroker(self.redis, self.settings.queue_keys, max_backlog=self.settings.max_backlog)

    @cached_property
    def caller(self) -> Caller:
        return Caller(self.broker, self.settings.reply_timeout)

    @cached_property
    def catalogs(self) -> Catalogs:
        return Catalogs(self.database)

    @cached_property
    def tokens(self) -> Tokens:
        return Tokens(self.settings)

    @cached_property
    def authenticator(self) -> Authenticator:
        return Authenticator(self.tokens, self.database)

    @cached_property
    def rate_limiter(self) -> RateLimiter:
        return RateLimiter(self.redis, self.settings.rate_limit, self.settings.hash_keys)

    @cached_property
    def ack_relay(self) -> AckRelay:
        return AckRelay(self.redis)

    def close(self) -> None:
        for name in ("caller", "ack_relay", "database", "broker", "redis"):
            if name in vars(self):
                getattr(self, name).close()
