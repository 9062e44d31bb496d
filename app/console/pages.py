"""The console's pages. They only read."""

import uuid
from typing import Any

from flask import g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from ackord.contract.codes import Code, RequestCode
from ackord.contract.limits import MAX_ID_BYTES
from app.console import charts
from app.console.blueprint import routes
from app.operators import require_unlimited
from app.requests import current_services
from core.errors import Refused
from core.insight import debugger, delivery
from core.insight import overview as summaries
from core.insight.status import findings
from core.schemas import is_uuid


@routes.get("/")
def overview() -> str:
    services, range_name = current_services(), _argument("range", summaries.RANGES) or "hour"
    page: dict[str, Any] = {"alerts": summaries.alerts(services.database, g.operator.organisation)}
    if g.operator.organisation is None:
        page["bars"] = summaries.outcomes_over_time(services.database, range_name)
        page["losses"], page["findings"] = summaries.device_losses(services.database), findings(services)
    else:
        page["flights"] = delivery.recent_flights(services.database, g.operator.organisation)
    return render_template("overview.html", ranges=summaries.RANGES, range_name=range_name, **page)


@routes.get("/live")
def live() -> str:
    require_unlimited(g.operator)
    filters = _filters()
    return _filtered_page("live.html", filters, arrivals=debugger.latest(current_services().database, filters))


@routes.get("/rejections")
def rejections() -> str:
    require_unlimited(g.operator)
    filters = _filters()
    return _filtered_page(
        "rejections.html", filters, groups=debugger.rejection_groups(current_services().database, filters)
    )


@routes.get("/event")
def event() -> str:
    try:
        event_id = uuid.UUID(_argument("id").strip("\"',"))
    except ValueError:
        raise Refused(RequestCode.INVALID_REQUEST, "An event id is a UUID, and this is none.") from None
    fate = debugger.fate_of(current_services().database, event_id, g.operator.organisation)
    return render_template("event.html", event_id=event_id, fate=fate)


@routes.get("/delivery")
def deliveries() -> ResponseReturnValue:
    database, organisation = current_services().database, g.operator.organisation
    if not (session_id := _argument("session")):
        return render_template("deliveries.html", flights=delivery.recent_flights(database, organisation))
    if is_uuid(session_id) and (flight := delivery.flight(database, uuid.UUID(session_id), organisation)):
        track = flight.about["track"]
        lines = {"altitude": charts.series(track, "altitude"), "battery": charts.series(track, "battery", least=0)}
        return render_template("flight.html", delivery=flight, track=charts.ground_track(track), **lines)
    if organisation is None and (session := delivery.application_session(database, session_id)):
        return render_template("session.html", delivery=session, session_id=session_id)
    raise Refused(RequestCode.NOT_FOUND, "No session or flight has this id. Nothing of it may have arrived yet.")


@routes.get("/catalog")
def catalog() -> str:
    require_unlimited(g.operator)
    services = current_services()
    return render_template(
        "catalog.html", catalog=services.catalogs.current(), seen=summaries.types_seen(services.database)
    )


def front_door() -> ResponseReturnValue:
    return redirect(url_for("console.overview"))


def _filters() -> debugger.Filters:
    return debugger.Filters(
        _argument("application"), _argument("actor"), _argument("type"), _argument("code", list(Code))
    )


def _filtered_page(template: str, filters: debugger.Filters, **page: Any) -> str:
    catalog = current_services().catalogs.recent()
    return render_template(template, filters=filters, catalog=catalog, codes=list(Code), window=debugger.WINDOW, **page)


def _argument(name: str, choices: Any = None) -> str:
    value = request.args.get(name, "").strip()
    if not value.isprintable() or len(value) > MAX_ID_BYTES:
        raise Refused(
            RequestCode.INVALID_REQUEST, f"{name} must be printable text of at most {MAX_ID_BYTES} characters."
        )
    if value and choices and value not in choices:
        raise Refused(RequestCode.INVALID_REQUEST, f"{name} must be one of: {', '.join(choices)}.")
    return value
