from flask import Flask

from app import drone, game, health, mobile
from app.errors import handle_errors
from core.services import Services


def create_app(services: Services) -> Flask:
    app = Flask("app", static_folder=None)
    app.extensions["ackord"] = services
    for module in (health, mobile, game, drone):
        app.register_blueprint(module.routes)
    handle_errors(app)
    return app
