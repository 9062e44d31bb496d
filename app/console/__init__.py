"""The console: server-rendered pages behind an operator token."""

from app.console import pages, sign_in
from app.console.blueprint import routes

__all__ = ["pages", "routes", "sign_in"]
