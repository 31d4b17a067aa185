"""A guest's disk and its container images, made once from Debian's packages and conda-forge's programs."""

import hashlib
import io
import json
import shutil
import tarfile
from pathlib import Path

from controller.sandbox.binaries import cache_folder, kubernetes_programs, programs
from controller.sandbox.processes import output_of

RECIPE = Path(__file__).with_name("build.sh")
MANIFEST = "application/vnd.oci.image.manifest.v1+json"
ETCD = b"""#!/bin/sh
# kubeadm writes flags for etcd 3.6. Debian has 3.5, which spells these two differently.
exec /usr/bin/etcd $(echo "$*" | sed 's/--feature-gates=InitialCorruptCheck/--experimental-initial-corrupt-check/
  s/--watch-progress/--experimental-watch-progress/')
"""
LINKS = {
    **{f"usr/bin/{name}": "busybox" for name in ("sh", "sed", "sleep", "httpd", "wget")},
    **{f"usr/sbin/ip{six}tables{end}": "xtables-nft-multi" for six in ("", "6") for end in ("", "-save", "-restore")},
}


async def debian():
    """The folder that build.sh has filled."""
    folder = cache_folder() / f"guest-{hashlib.sha256(RECIPE.read_bytes()).hexdigest()[:12]}"
    if not (folder / "complete").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        await output_of(RECIPE, folder)
        (folder / "complete").touch()
    return folder


class Registry:
    """Serves each image under any tag. Azure's own images and ip-masq-agent's are not among them."""

    def __init__(self):
        self.blobs, self.manifests = {}, {}

    async def fill(self, base):
        kubernetes, coredns = await kubernetes_programs(), await programs("coredns", "coredns")
        self.base = self._blob("layer.v1.tar", base.read_bytes())
        for name in ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy"):
            self._add(name, (kubernetes / name).read_bytes())
        self._add("coredns", (coredns / "coredns").read_bytes())
        self._add("etcd", ETCD)
        self._add("pause", b"#!/bin/sh\ntrap exit TERM\nsleep infinity &\nwait\n")

    def _add(self, name, program):
        with tarfile.open(fileobj=(content := io.BytesIO()), mode="w") as archive:
            entry = tarfile.TarInfo(f"usr/local/bin/{name}")
            entry.size, entry.mode = len(program), 0o755
            archive.addfile(entry, io.BytesIO(program))
            for path, target in LINKS.items():
                link = tarfile.TarInfo(path)
                link.type, link.linkname = tarfile.SYMTYPE, target
                archive.addfile(link)
        layers = [self.base, self._blob("layer.v1.tar", content.getvalue())]
        config = {
            "architecture": "amd64",
            "os": "linux",
            "config": {"Entrypoint": [f"/usr/local/bin/{name}"], "Env": ["PATH=/usr/local/bin:/usr/sbin:/usr/bin"]},
            "rootfs": {"type": "layers", "diff_ids": [layer["digest"] for layer in layers]},
        }
        described = self._blob("config.v1+json", json.dumps(config).encode())
        manifest = {"schemaVersion": 2, "mediaType": MANIFEST, "config": described, "layers": layers}
        self.manifests[name] = self._blob("manifest.v1+json", json.dumps(manifest).encode())["digest"]

    def _blob(self, kind, content):
        digest = f"sha256:{hashlib.sha256(content).hexdigest()}"
        self.blobs[digest] = content
        return {"mediaType": f"application/vnd.oci.image.{kind}", "digest": digest, "size": len(content)}
