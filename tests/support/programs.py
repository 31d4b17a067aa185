"""What the real Kubernetes programs say of themselves."""

import asyncio
import json
import re
import ssl
import subprocess
from contextlib import AsyncExitStack
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import aiohttp

from controller.sandbox.binaries import kubernetes_programs
from controller.sandbox.management import start_kubernetes
from controller.sandbox.processes import output_of
from controller.sandbox.tls import KeyPair
from tests.support.examples import ROOT

TESTED_VERSIONS = ("1.33.4", "1.34.3")
LISTED = ROOT / "controller/importers/programs.json"
COMPONENTS = {
    "kubeletConfig": "kubelet",
    "apiServerConfig": "kube-apiserver",
    "controllerManagerConfig": "kube-controller-manager",
    "schedulerConfig": "kube-scheduler",
}


@cache
def known_flags(program):
    return set(re.findall(r"(?m)^ +(?:-\w, )?--([\w-]+)", subprocess.getoutput(f"'{program}' --help")))


async def listed_by_the_programs(version, folder):
    """One minor's entry in the importers' programs.json. `python -m tests.support.programs` writes that anew."""
    programs, ca = await kubernetes_programs(version), KeyPair.issue("ca")
    helps = {name: await output_of(programs / name, "--help") for name in ("kube-apiserver", "kube-controller-manager")}
    plugins = re.search(
        r"(?s)--enable-admission-plugins .*?list of admission plugins: (.*?)\.", helps["kube-apiserver"]
    )
    controllers = re.search("All controllers: (.*)", helps["kube-controller-manager"])
    (folder / "ca.crt").write_bytes(ca.certificate_pem)
    async with AsyncExitStack() as stack:
        connector = aiohttp.TCPConnector(ssl=ssl.create_default_context(cadata=ca.certificate_pem.decode()))
        http = await stack.enter_async_context(aiohttp.ClientSession(connector=connector))
        kubeconfig, _ = await start_kubernetes(stack, folder, programs, ca, http)
        apis = await output_of(
            programs / "kubectl", f"--kubeconfig={kubeconfig}", f"--cache-dir={folder}", "api-versions"
        )
    listed = {component: known_flags(programs / program) for component, program in COMPONENTS.items()}
    listed |= {"plugins": plugins[1].split(", "), "controllers": controllers[1].split(", "), "apis": apis.split()}
    return {name: " ".join(sorted(words)) for name, words in listed.items()}


if __name__ == "__main__":
    found = {}
    for version in TESTED_VERSIONS:
        with TemporaryDirectory() as temporary:
            found[version.split(".")[1]] = asyncio.run(listed_by_the_programs(version, Path(temporary)))
    LISTED.write_text(json.dumps(found, indent=2) + "\n")
