"""The `web` process."""

from gevent import monkey

# Before anything else is imported, so that each library picks its cooperative way of waiting.
monkey.patch_all()

from app.server import serve  # noqa: E402

serve()
