import asyncio
from urllib.parse import quote

from controller.cli.common import CommandError, Name, Namespace


def kubeconfig(name: Name, namespace: Namespace = None) -> None:
    """Print a cluster's admin kubeconfig.

    If AZURECLUSTER_WORKLOAD_PROXY is set, that is its proxy.
    """
    import yaml

    from controller.api.go_yaml import as_yaml
    from controller.clients.kube import Kube, KubeError
    from controller.clients.management import Key, Management
    from controller.clients.settings import Settings

    async def fetch() -> bytes:
        kube = await Kube.from_environment()
        try:
            management = Management(kube)
            key = Key(quote(namespace or Kube.current_namespace(), safe=""), quote(name, safe=""))
            secret = await management.secret(Key(key.namespace, f"{key.name}-kubeconfig"))
            if secret and "value" in secret.data:
                return secret.data["value"]
            if await management.cluster(key):
                raise CommandError(f"{key} has no kubeconfig yet; it gets one when its control plane is initialised")
            raise CommandError(f"there is no AzureCluster {key}")
        finally:
            await kube.close()

    try:
        config = yaml.safe_load(asyncio.run(fetch()))
    except KubeError as error:
        raise CommandError(str(error)) from None
    if proxy := Settings.from_environment().workload_proxy:
        config["clusters"][0]["cluster"]["proxy-url"] = proxy
    print(as_yaml(config), end="")
