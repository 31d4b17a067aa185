"""Plain JSON calls to a Kubernetes API server, through the `kubernetes` client."""

from __future__ import annotations

import os
from collections.abc import AsyncIterator
from typing import Any

import aiohttp
from kubernetes.aio import client, config

from controller.clients.fence import Fence, no_fence
from controller.clients.replies import KubernetesList, KubernetesObject, kubernetes_reply, kubernetes_shape
from controller.clients.settings import has_proxy

Object = dict[str, Any]

MERGE_PATCH = "application/merge-patch+json"
JSON_PATCH = "application/json-patch+json"


class KubeError(Exception):
    """`status` is 0 when no answer came, or one that made no sense."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Kube:
    def __init__(self, configuration: client.Configuration, timeout: float = 30) -> None:
        configuration.client_session_kwargs = {"trust_env": has_proxy()}
        self._client = client.ApiClient(configuration)
        self._timeout = timeout
        self.fence: Fence = no_fence

    @classmethod
    async def from_environment(cls) -> Kube:
        """KUBECONFIG if it is set, else the pod's service account, else ~/.kube/config."""
        configuration = client.Configuration()
        try:
            if "KUBERNETES_SERVICE_HOST" in os.environ and not os.environ.get("KUBECONFIG"):
                config.load_incluster_config(configuration)
            else:
                await config.load_kube_config(os.environ.get("KUBECONFIG"), client_configuration=configuration)
        except config.ConfigException as error:
            raise KubeError(0, f"no Kubernetes cluster to talk to: {error} Set KUBECONFIG.") from None
        return cls(configuration)

    @staticmethod
    def current_namespace() -> str:
        try:
            _, current = config.list_kube_config_contexts(os.environ.get("KUBECONFIG"))
        except config.ConfigException:
            return "default"
        return str(current["context"].get("namespace") or "default")

    async def close(self) -> None:
        await self._client.close()

    async def connection(self) -> Object:
        """The same server and credentials, for a library that makes its own connections."""
        settings = self._client.configuration
        header = (await settings.auth_settings()).get("BearerToken", {}).get("value") or ""
        return {
            "server": settings.host,
            "ca_path": settings.ssl_ca_cert,
            "insecure": not settings.verify_ssl,
            "certificate_path": settings.cert_file,
            "private_key_path": settings.key_file,
            "proxy_url": settings.proxy,
            "token": header.rpartition(" ")[2] or None,
        }

    async def get(self, path: str, **query: str) -> Object | None:
        try:
            return await self.call("GET", path, query=query)
        except KubeError as error:
            if error.status == 404:
                return None
            raise

    async def items(self, path: str) -> AsyncIterator[Object]:
        more = {"limit": "100"}
        while True:
            page = kubernetes_shape(KubernetesList, path, await self.call("GET", path, query=more), KubeError)
            for item in page["items"]:
                yield item
            if not (token := page["metadata"].get("continue")):
                return
            if token == more.get("continue"):
                raise KubeError(0, f"the list at {path} does not end")
            more["continue"] = token

    async def set_finalizer(self, path: str, resource: Object, name: str, present: bool) -> None:
        """What is being deleted takes no new one."""
        metadata = resource["metadata"]
        current = metadata.get("finalizers") or []
        if (name in current) != present and not (present and "deletionTimestamp" in metadata):
            finalizers = [*current, name] if present else [other for other in current if other != name]
            # A merge patch replaces the whole list, so it must fail if anyone else has changed the resource.
            patch = {"metadata": {"finalizers": finalizers, "resourceVersion": metadata["resourceVersion"]}}
            patched = await self.call("PATCH", path, patch, MERGE_PATCH)
            resource["metadata"] = kubernetes_shape(KubernetesObject, path, patched, KubeError)["metadata"]

    async def call(
        self,
        method: str,
        path: str,
        body: Any = None,
        content_type: str = "application/json",
        query: dict[str, str] | None = None,
    ) -> Object:
        request = await self._client.param_serialize(
            method,
            path,
            query_params=list((query or {}).items()),
            header_params={"Accept": "application/json", "Content-Type": content_type},
            body=body,
            auth_settings=["BearerToken"],
        )
        if method != "GET":
            self.fence()
        try:
            response = await self._client.call_api(*request, _request_timeout=aiohttp.ClientTimeout(self._timeout))
            content = await response.read()
        except (aiohttp.ClientError, OSError) as error:
            raise KubeError(0, f"no answer from the API server: {error or type(error).__name__}") from None
        return kubernetes_reply(path, response.status, response.headers.get("Content-Type", ""), content, KubeError)
