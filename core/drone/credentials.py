from pathlib import Path

from core.drone.assets import issue_certificate
from core.drone.certificates import Authority
from core.files import write_private
from core.identity.issued import issue_revocable
from core.identity.principal import ASSET
from core.services import Services


def write_credentials(services: Services, authority: Authority, asset_uuid: str, folder: Path) -> None:
    """Issues and writes the files that an adapter needs."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    credential = issue_certificate(services.database, authority, asset_uuid)
    files = {
        "cert.pem": credential.certificate_pem,
        "key.pem": credential.key_pem,
        "ca.pem": authority.certificate_pem,
        "token": issue_revocable(services.database, services.tokens, ASSET, asset_uuid),
    }
    for name, text in files.items():
        write_private(folder / name, text)
