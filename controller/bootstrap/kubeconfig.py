"""The administrator's kubeconfig."""

from base64 import b64decode, b64encode

import yaml
from cryptography.exceptions import InvalidSignature

from controller.api.go_yaml import as_yaml
from controller.bootstrap import pki


def render(name: str, server: str, ca: pki.KeyPair, admin: pki.KeyPair) -> bytes:
    user = {"client-certificate-data": _encoded(admin.public_pem), "client-key-data": _encoded(admin.private_pem)}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [
            {"name": name, "cluster": {"server": server, "certificate-authority-data": _encoded(ca.public_pem)}}
        ],
        "users": [{"name": f"{name}-admin", "user": user}],
        "contexts": [{"name": f"{name}-admin@{name}", "context": {"cluster": name, "user": f"{name}-admin"}}],
        "current-context": f"{name}-admin@{name}",
    }
    return as_yaml(config).encode()


def admin_in(content: bytes, server: str, ca: pki.KeyPair) -> pki.KeyPair | None:
    """Its certificate and key, if it is a kubeconfig for this server and CA."""
    try:
        config = yaml.load(content, yaml.CSafeLoader)
        user = config["users"][0]["user"]
        data = {"tls.crt": b64decode(user["client-certificate-data"]), "tls.key": b64decode(user["client-key-data"])}
        admin = pki.load("admin", data)
        admin.certificate.verify_directly_issued_by(ca.certificate)
        return admin if config["clusters"][0]["cluster"]["server"] == server else None
    except (yaml.YAMLError, LookupError, TypeError, ValueError, InvalidSignature, pki.UnusableKeyError):
        return None


def access_in(content: bytes) -> tuple[str, bytes, bytes]:
    """Of one that we made: its server, its CA, and its certificate with the key."""
    config = yaml.load(content, yaml.CSafeLoader)
    server, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
    pair = b64decode(user["client-certificate-data"]) + b64decode(user["client-key-data"])
    return server["server"], b64decode(server["certificate-authority-data"]), pair


def _encoded(content: bytes) -> str:
    return b64encode(content).decode()
