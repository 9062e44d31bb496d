from flask import Flask

from app import console, drone, feed, game, health, metrics, mobile, openapi
from app.errors import handle_errors
from app.lean_flask import LeanFlask
from app.overload import shed_load
from core.services import Services


def create_app(services: Services) -> Flask:
    app = LeanFlask("app")
    app.extensions["ackord"] = services
    for module in (health, mobile, game, drone, feed, metrics, openapi, console):
        app.register_blueprint(module.routes)
    app.add_url_rule("/", view_func=console.pages.front_door)
    handle_errors(app)
    shed_load(app, services)
    metrics.count_requests(app, services)
    return app
