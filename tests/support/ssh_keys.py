"""Public keys that the CRD's pattern lets through, each with what is wrong with it."""

from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat


def _text(key):
    return key.public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()


def _rsa(bits):
    return _text(rsa.RSAPublicNumbers(65537, 2 ** (bits - 1) + 1).public_key())


_ED25519 = _text(ed25519.Ed25519PrivateKey.from_private_bytes(bytes(32)).public_key())
_ECDSA = _text(ec.derive_private_key(1, ec.SECP256R1()).public_key())
SSH_KEYS = {
    "rsa": (f"{_rsa(2048)} me at home\n", None),
    "ed25519": (_ED25519, None),
    "short": (_rsa(1024), "has 1,024 bits"),
    "cut off": (_rsa(2048)[:200], "is not a whole"),
    "cut off anywhere": (_ED25519[:-3], "is not a whole"),
    "mislabelled": (f"ssh-rsa {_ECDSA.split()[1]}", "is not a whole"),
}
