"""`spec.windows`: what all Windows pools share."""

from typing import Annotated

from pydantic import Field

from controller.api.base import Cidr, Model, Url, text
from controller.api.secrets import SecretKey

__all__ = ["Windows"]


class Windows(Model):
    admin_username: Annotated[str, text(r"^[A-Za-z][A-Za-z0-9_-]*$", 20, "a Windows user name")] = "azureuser"
    """The administrator's account. Cannot change in a scale set. Default: azureuser."""
    password_ref: SecretKey | None = None
    """A Secret that holds its password, which is read when a scale set or VM is made. Default: one is made, and kept
    in the Secret <cluster>-windows."""
    allowed_cidrs: list[Cidr] = Field(default=[], max_length=100)
    """The sources that may reach the nodes by RDP, such as Azure Bastion's subnet. Default: none."""
    hybrid_benefit: bool = False
    """Says that you have Windows Server licences of your own."""
    automatic_updates: bool = False
    """Lets Windows Update restart nodes by itself. Cannot change in a scale set."""
    containerd_url: Url | None = None
    """containerd's .tar.gz, with a .sha256sum beside it. Default: its release on GitHub."""
    binaries_url: Url | None = None
    """A mirror for kubelet.exe, kubeadm.exe and kube-proxy.exe. Default: kubernetes.binariesURL."""
    cni_url: Url | None = None
    """With networkPlugin azure: the .zip of Azure CNI. Default: Microsoft's."""
