"""Makes Chromium trust the certificates in REQUESTS_CA_BUNDLE, as plain fetches do.

Chromium reads extra roots only from an NSS database in its home folder. Its switches for the
purpose turn verification off. The library that writes such a database comes with Chromium.
"""

import ctypes
import re
import ssl
from pathlib import Path

import certifi

from supervisor.errors import HostError

_PEM = re.compile(r"-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----", re.DOTALL)
_PUBLIC_ROOTS = (
    Path(certifi.where()),
    Path("/usr/share/ca-certificates/mozilla"),
)
_TRUSTED_FOR_TLS = b"CP,,"  # as an authority, or as a server's own certificate


def install(bundle: Path, home: Path) -> None:
    """Write the bundle's certificates to a new NSS database in the browser's `home`."""
    try:
        # Chromium has the public roots already, and each import is a write to disk.
        public = (_certificates(path) for path in _PUBLIC_ROOTS if path.exists())
        extra = _certificates(bundle).difference(*public)
        if extra:
            folder = home / ".pki" / "nssdb"
            folder.mkdir(parents=True, exist_ok=True)
            _write_database(folder, extra)
    except (OSError, ValueError) as error:
        message = f"can't give the browser the certificates in {bundle}: {error}"
        raise HostError(message, retry=False) from None


def _certificates(bundle: Path) -> set[bytes]:
    files = [path for path in bundle.iterdir() if path.is_file()] if bundle.is_dir() else [bundle]
    blocks = (block for path in files for block in _PEM.findall(path.read_text("latin-1")))
    return {ssl.PEM_cert_to_DER_cert(block) for block in blocks}


def _write_database(folder: Path, certificates: set[bytes]) -> None:
    nss, smime = ctypes.CDLL("libnss3.so"), ctypes.CDLL("libsmime3.so")
    nss.PK11_GetInternalKeySlot.restype = smime.CERT_DecodeCertFromPackage.restype = ctypes.c_void_p
    trust = (ctypes.c_uint * 3)()
    _require(nss.NSS_InitReadWrite(b"sql:" + bytes(folder)))
    slot = ctypes.c_void_p(nss.PK11_GetInternalKeySlot())
    _require(nss.PK11_InitPin(slot, None, b""))
    _require(nss.CERT_DecodeTrustString(trust, _TRUSTED_FOR_TLS))
    for number, der in enumerate(certificates):
        certificate = ctypes.c_void_p(smime.CERT_DecodeCertFromPackage(der, len(der)))
        _require(not certificate)
        _require(nss.PK11_ImportCert(slot, certificate, ctypes.c_ulong(0), b"root-%d" % number, 0))
        _require(nss.CERT_ChangeCertTrust(None, certificate, trust))
        nss.CERT_DestroyCertificate(certificate)
    nss.PK11_FreeSlot(slot)
    nss.NSS_Shutdown()


def _require(status: int) -> None:
    """Raise unless an NSS call returned SECSuccess, which is 0."""
    if status:
        raise ValueError("NSS refused them")
