"""The keys that Azure takes for a Linux machine."""

from __future__ import annotations

from collections.abc import Iterator

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPublicKey
from cryptography.hazmat.primitives.serialization import load_ssh_public_key

from controller.api.cluster import Cluster
from controller.api.problems import Objection
from controller.machines.catalog import Catalog

_LEAST_RSA_BITS = 2048
_MAKE_ONE = "make one with ssh-keygen -t rsa -b 4096"


def usable(cluster: Cluster, catalog: Catalog) -> Iterator[Objection]:
    for index, text in enumerate(cluster.spec.ssh.public_keys):
        path, (kind, data, *_) = f"spec.ssh.publicKeys[{index}]", text.split()
        try:
            key = load_ssh_public_key(f"{kind} {data}".encode())
        except (ValueError, UnsupportedAlgorithm):
            yield Objection(path, f"is not a whole {kind} key; copy all of its .pub file", is_certain=True)
            continue
        if not isinstance(key, RSAPublicKey):
            if cluster.spec.on_stack_hub:
                yield Objection(path, f"Azure Stack Hub may take only RSA keys; {_MAKE_ONE}", is_advice=True)
        elif key.key_size < _LEAST_RSA_BITS:
            message = f"has {key.key_size:,} bits, and Azure needs {_LEAST_RSA_BITS:,}; {_MAKE_ONE}"
            yield Objection(path, message, is_certain=True)
