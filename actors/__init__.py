"""Dramatiq actors, a module for each subject. Importing one declares its actors on this process's broker."""

import dramatiq

from core.services import Services
from core.settings import Settings

services = Services(Settings())
dramatiq.set_broker(services.broker)
