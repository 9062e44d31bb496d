"""A small certificate authority, for assets, the broker and the bridge."""

import ipaddress
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Self

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from core.errors import BadSetting
from core.settings import Settings

# Certificates are valid from well before they are made, for ground stations whose clocks are behind.
_BACKDATED = timedelta(days=365)
_AUTHORITY_LIFE = timedelta(days=20 * 365)
_PEM = serialization.Encoding.PEM


@dataclass(frozen=True)
class Credential:
    key: ec.EllipticCurvePrivateKey
    certificate: x509.Certificate

    @property
    def key_pem(self) -> str:
        return self.key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()).decode()

    @property
    def certificate_pem(self) -> str:
        return self.certificate.public_bytes(_PEM).decode()


class Authority(Credential):
    @classmethod
    def create(cls) -> Self:
        key, name = ec.generate_private_key(ec.SECP256R1()), "Ackord CA"
        usage = x509.KeyUsage(
            False, False, False, False, False, True, True, False, False
        )  # signs certificates and CRLs
        builder = _builder(name, _name(name), key, datetime.now(UTC) + _AUTHORITY_LIFE)
        builder = builder.add_extension(x509.BasicConstraints(True, 0), True).add_extension(usage, True)
        return cls(key, builder.sign(key, hashes.SHA256()))

    @classmethod
    def parse(cls, pem: str) -> Self:
        try:
            key = serialization.load_pem_private_key(pem.encode(), None)
            if isinstance(key, ec.EllipticCurvePrivateKey):
                return cls(key, x509.load_pem_x509_certificate(pem.encode()))
        except (TypeError, ValueError):
            pass
        raise BadSetting(f"{Settings.authority.name} must hold what `ackord broker ca` printed.")

    def issue(self, name: str, life: timedelta = _AUTHORITY_LIFE, *, hosts: Sequence[str] = ()) -> Credential:
        """With `hosts` it is for a server, and otherwise for a client: no asset can pose as the broker."""
        key = ec.generate_private_key(ec.SECP256R1())
        expires_at = min(datetime.now(UTC) + life, self.certificate.not_valid_after_utc)
        purpose = ExtendedKeyUsageOID.SERVER_AUTH if hosts else ExtendedKeyUsageOID.CLIENT_AUTH
        builder = (
            _builder(name, self.certificate.subject, key, expires_at)
            .add_extension(x509.BasicConstraints(False, None), True)
            .add_extension(x509.ExtendedKeyUsage([purpose]), False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(self.key.public_key()), False)
        )
        if hosts:
            builder = builder.add_extension(x509.SubjectAlternativeName(map(_host_name, hosts)), False)
        return Credential(key, builder.sign(self.key, hashes.SHA256()))

    def revocation_list(self, revoked: Iterable[tuple[int, datetime]]) -> str:
        entries = [x509.RevokedCertificateBuilder(serial, revoked_at).build() for serial, revoked_at in revoked]
        builder = x509.CertificateRevocationListBuilder(
            issuer_name=self.certificate.subject,
            # The broker keeps each list that it ever loaded and goes by the latest, to the second.
            last_update=self.certificate.not_valid_before_utc + timedelta(seconds=len(entries)),
            # An expired list would lock every asset out.
            next_update=self.certificate.not_valid_after_utc,
            revoked_certificates=entries,
        )
        return builder.sign(self.key, hashes.SHA256()).public_bytes(_PEM).decode()


def _builder(
    name: str, issuer: x509.Name, key: ec.EllipticCurvePrivateKey, expires_at: datetime
) -> x509.CertificateBuilder:
    return (
        x509.CertificateBuilder()
        .subject_name(_name(name))
        .issuer_name(issuer)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(datetime.now(UTC) - _BACKDATED)
        .not_valid_after(expires_at)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
    )


def _name(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])


def _host_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
