"""References to secrets. A spec never holds one itself."""

from typing import Annotated

from pydantic import ConfigDict

from controller.api.base import DnsName, Model, cel, text

__all__ = ["SecretKey", "SecretSource"]

VaultSecret = Annotated[
    str,
    text(
        r"^/subscriptions/[0-9a-fA-F-]{36}/resource[Gg]roups/[A-Za-z0-9_().-]+/providers/Microsoft\.KeyVault"
        r"/vaults/[A-Za-z][A-Za-z0-9-]{2,23}/secrets/[A-Za-z0-9-]+(/[0-9a-fA-F]{32})?$",
        400,
        "/subscriptions/ID/resourceGroups/GROUP/providers/Microsoft.KeyVault/vaults/VAULT/secrets/NAME[/VERSION]",
    ),
]


class SecretKey(Model):
    name: DnsName
    """Name of a Secret in the cluster's namespace."""
    key: Annotated[str, text(r"^[A-Za-z0-9._-]+$", 253, "letters, digits, '.', '_' and '-'")]
    """The key in it."""


class SecretSource(Model):
    model_config = ConfigDict(
        json_schema_extra=cel(("has(self.secretRef) != has(self.keyVault)", "give secretRef or keyVault, not both"))
    )

    secret_ref: SecretKey | None = None
    """A Secret that holds it."""
    key_vault: VaultSecret | None = None
    """A Key Vault secret that the operator's identity may read. Without a version, the latest."""
