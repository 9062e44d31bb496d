from ackord.contract.codes import RequestCode
from app.requests import current_services
from core.errors import Refused
from core.identity.principal import OPERATOR, TelemetryPrincipal


def operator_with(token: str) -> TelemetryPrincipal:
    return current_services().authenticator.authenticate(token, OPERATOR)


def require_unlimited(operator: TelemetryPrincipal) -> None:
    if operator.organisation is not None:
        raise Refused(RequestCode.FORBIDDEN, "This token is limited to its organisation's assets.")
