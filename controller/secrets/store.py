"""A cluster's Secrets. Its keys are made once, before its first machine, and change only as its keyring says."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Container, Mapping
from dataclasses import dataclass, field, replace
from secrets import token_urlsafe

from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey

from controller.api import names, stored
from controller.api.cluster import Cluster
from controller.api.kubernetes import KeyPairSource
from controller.api.problems import Fault, InvalidInputError
from controller.bootstrap import admin_groups, keyring, kubeconfig, pki, ssh
from controller.bootstrap.credentials import Credentials
from controller.bootstrap.keyring import Keyring, Keys
from controller.clients.management import Key, Management, Secret
from controller.engine.errors import ArmError, StallError
from controller.engine.model import Snapshot
from controller.engine.ownership import owner_of
from controller.machines.tags import keys_in_use
from controller.secrets import bootstrap_logs, keyrings, protection, references, state

INITIALIZED = f"{names.DOMAIN}/initialized"
_SOURCE = f"{names.DOMAIN}/source"
_SIGN_INS = f"{names.DOMAIN}/sign-ins"
"""On the CA's Secret: which of the SSH key and the Windows password were made for the machines."""
_ROTATING = f"{names.DOMAIN}/rotating"
"""On the CA's Secret, while the keyring has a key that no other Secret has."""
_INSTEAD = {"ssh": "spec.ssh.publicKeys, which replaces the machines", "windows": "spec.windows.passwordRef"}
_TYPE = "cluster.x-k8s.io/secret"
_FIELDS = {"ca": "ca", "etcd": "etcdCA", "proxy": "frontProxyCA", pki.SERVICE_ACCOUNT: "serviceAccount"}
_ALL = ("kubeconfig", "ssh", "windows", keyring.SUFFIX, pki.ENCRYPTION, *reversed(_FIELDS))
FROM_CLUSTER_API = ("kubeconfig", *_FIELDS)
"""Those that Cluster API has too, with the same names and keys."""
SUFFIXES = (bootstrap_logs.SUFFIX, state.SUFFIX, pki.BACKUP, *_ALL)
"""Of every Secret that the operator may make for a cluster."""


def _sign_ins(cluster: Cluster) -> list[str]:
    """The Secrets that stand in for what the spec does not give."""
    has_windows = any(pool.is_windows for pool in cluster.spec.node_pools)
    given = {"ssh": cluster.spec.ssh.public_keys, "windows": cluster.spec.windows.password_ref or not has_windows}
    return [suffix for suffix, is_given in given.items() if not is_given]


@dataclass
class SecretStore:
    management: Management
    key: Key
    now: float
    secrets: dict[str, Secret] = field(default_factory=dict, repr=False)
    has_backup: bool = False
    in_use: dict[str, set[str]] = field(default_factory=dict)
    _loaded: bool = False
    _parsed_admin: tuple[bytes, pki.KeyPair | None] = field(default=(b"", None), repr=False)
    """With the kubeconfig that it came from."""

    async def load(self, with_backup: bool = False) -> None:
        """A refused edit may have dropped spec.backup from the resource, and not from the spec in force."""
        if not self._loaded or with_backup > self.has_backup:
            self.has_backup |= with_backup
            suffixes = (*_ALL, *[pki.BACKUP] * self.has_backup)
            found = await asyncio.gather(*(self._secret(f"{self.key.name}-{suffix}") for suffix in suffixes))
            self.secrets = {suffix: secret for suffix, secret in zip(suffixes, found, strict=True) if secret}
            self._loaded = True

    async def missing_keys(self, snapshot: Snapshot, was_initialized: bool) -> list[str]:
        """The suffixes of those that machines have, or had."""
        await self.load()
        self.in_use = keys_in_use(str(self.key), snapshot)
        needed = [*self.in_use, *(_FIELDS if was_initialized or self.says_initialized else ())]
        needed += [keyring.SUFFIX] if "ca" in self.secrets and _ROTATING in self.secrets["ca"].annotations else []
        return [suffix for suffix in dict.fromkeys(needed) if suffix not in self.secrets]

    async def put_back(self, archived: Keys) -> list[str]:
        """Makes again, from a snapshot, each Secret that is missing. Returns their names."""
        missing = [suffix for suffix in _ALL if suffix in archived and suffix not in self.secrets]
        for suffix in missing:
            await self._store(suffix, pki.as_bytes(archived[suffix]), {INITIALIZED: "true"} if suffix == "ca" else None)
        return [f"{self.key.name}-{suffix}" for suffix in missing]

    @property
    def backup_key(self) -> pki.KeyPair | None:
        if pki.BACKUP not in self.secrets:
            return None
        if not isinstance((pair := self._pair(pki.BACKUP)).key, RSAPrivateKey):
            raise StallError("SecretUnusable", f"Secret {self.key.name}-{pki.BACKUP}: tls.key must be an RSA key")
        return pair

    async def require_keys(self, snapshot: Snapshot, was_initialized: bool) -> None:
        """Stalls if machines exist, or did, and their keys are not here; or if a new one would take Cluster API's."""
        is_new = not (was_initialized or any(owner_of(each) == str(self.key) for each in snapshot.resources.values()))
        if is_new and "ca" in self.secrets and "KubeadmControlPlane" in self.secrets["ca"].owner_kinds:
            cure = "Apply this in another namespace or, to keep that cluster running, use azurecluster takeover."
            raise StallError("SecretUnusable", f"The Secret {self.key.name}-ca is a Cluster API cluster's. {cure}")
        if missing := [f"{self.key.name}-{suffix}" for suffix in await self.missing_keys(snapshot, was_initialized)]:
            message = f"The cluster exists, but its keys are missing. Restore these Secrets in {self.key.namespace}"
            tried = " No recent snapshot has them, and none does in the middle of a rotation." * bool(self.backup_key)
            why = f"New ones would lock its machines out.{tried}"
            raise StallError("SecretsMissing", f"{message}: {', '.join(missing)}. {why}")

    async def protect(self, is_protected: bool) -> str | None:
        """A warning, if any key is being deleted."""
        await self.load()
        return await protection.protect(self.management, self.key, self._keys, is_protected)

    async def release(self) -> None:
        self._loaded = False
        await self.load(with_backup=True)
        await protection.release(self.management, self.key, self._keys)

    @property
    def _keys(self) -> dict[str, Secret]:
        """All that cannot be made again."""
        return {suffix: secret for suffix, secret in self.secrets.items() if suffix != "kubeconfig"}

    @property
    def says_initialized(self) -> bool:
        return "ca" in self.secrets and INITIALIZED in self.secrets["ca"].annotations

    async def mark_initialized(self) -> None:
        if not self.says_initialized:
            await self.management.patch_secret(self.key, "ca", annotations={INITIALIZED: "true"})

    async def ensure_credentials(
        self, cluster: Cluster, from_vault: Callable[[str], Awaitable[bytes]], is_running: bool
    ) -> Credentials:
        """Makes what is missing. For a new cluster, all that the user brings is checked before anything is stored."""
        stated = cluster.kubernetes.certificates.model_dump(by_alias=True, exclude_none=True)
        sources = {suffix: KeyPairSource.model_validate(stated[f]) for suffix, f in _FIELDS.items() if f in stated}
        marks = {suffix: stored.key_source_hash(source) for suffix, source in sources.items()}
        new = [
            s for s, mark in marks.items() if s not in self.secrets or self.secrets[s].annotations.get(_SOURCE) != mark
        ]
        brought, refused = {}, []
        for suffix in new:
            try:
                brought[suffix] = await self._bring(suffix, sources[suffix], from_vault)
            except InvalidInputError as error:
                refused += error.faults
        files, lacking = await self.named_by(cluster, from_vault)
        unusable = (*refused, *lacking)
        if unusable and not is_running:
            raise StallError("SecretUnusable", str(unusable[0]))
        for suffix, pair in brought.items():
            await self._store(suffix, pair.data, {_SOURCE: marks[suffix]})
        encrypted = cluster.kubernetes.encryption_at_rest
        needed = (*_FIELDS, *[pki.ENCRYPTION] * encrypted, *[pki.BACKUP] * bool(cluster.spec.backup))
        missing = [suffix for suffix in needed if suffix not in self.secrets]
        made = await asyncio.gather(*(asyncio.to_thread(pki.new_secret, suffix, self.now) for suffix in missing))
        for suffix, data in zip(missing, made, strict=True):
            await self._store(suffix, data)
        ring = await self._follow_keyring()
        pairs = {suffix: self._pair(suffix) for suffix in _FIELDS}
        if cluster.issuer_account and not isinstance(pairs[pki.SERVICE_ACCOUNT].key, RSAPrivateKey):
            message = "Microsoft Entra ID accepts only RSA, and the service account key is ECDSA"
            raise InvalidInputError([Fault("spec.kubernetes.workloadIdentity", message)])
        encryption_key = self.secrets[pki.ENCRYPTION].data.get("key", b"") if encrypted else b""
        if encrypted and not encryption_key:
            raise StallError("SecretUnusable", f"The Secret {self.key.name}-{pki.ENCRYPTION} has no key; restore it.")
        self._require_sign_ins(cluster)
        credentials = Credentials(
            await self._ssh_key(cluster), pairs, encryption_key, files, await self._password(cluster, files), unusable
        )
        credentials = replace(
            keyrings.with_keyring(credentials, ring),
            backup_key=self.backup_key,
            secrets={suffix: pki.as_text(each.data) for suffix, each in self._keys.items() if suffix != pki.BACKUP},
            users_own=frozenset(s for s, each in self.secrets.items() if not each.ours or s in sources),
        )
        self._require_same(credentials)
        sign_ins = ",".join(_sign_ins(cluster))
        if self.in_use and sign_ins != self.secrets["ca"].annotations.get(_SIGN_INS, ""):
            await self.management.patch_secret(self.key, "ca", annotations={_SIGN_INS: sign_ins or None})
        return credentials

    async def named_by(
        self, cluster: Cluster, from_vault: Callable[[str], Awaitable[bytes]]
    ) -> tuple[dict[references.Place, bytes], tuple[Fault, ...]]:
        return await references.read(cluster, self._secret, from_vault)

    def admin_group(self, credentials: Credentials) -> str:
        """A keyring that is lost must not give the first group its rights back."""
        return admin_groups.newest(credentials.keyring.admin_group, *(self._admin.groups if self._admin else ()))

    async def ensure_kubeconfig(self, credentials: Credentials, server: str, bound: str) -> pki.KeyPair:
        """Its certificate, which is renewed halfway through its life. It changes group only once that has rights.

        One that the first release issued stays until then, or until it is rotated.
        """
        content, ca, group = self._kubeconfig, credentials.client_ca, bound or self.admin_group(credentials)
        admin, is_ours = self._admin, "kubeconfig" not in credentials.users_own
        is_sound = admin and kubeconfig.is_for(content, admin, server, ca) and admin.expiry - self.now >= pki.YEAR / 2
        if not (is_sound or is_ours):
            raise StallError("SecretUnusable", f"The Secret {self.key.name}-kubeconfig is not ours; remove it.")
        if not (admin and is_sound) or (is_ours and bound not in ("", admin_groups.FIRST, *admin.groups)):
            admin = pki.new_client(ca, "kubernetes-admin", [group], self.now + pki.YEAR)
        if (
            is_ours
            and (wanted := kubeconfig.render(self.key.name, server, credentials.published_cas, admin)) != content
        ):
            await self._store("kubeconfig", {"value": wanted})
        return admin

    @property
    def _kubeconfig(self) -> bytes:
        return self.secrets["kubeconfig"].data.get("value", b"") if "kubeconfig" in self.secrets else b""

    @property
    def _admin(self) -> pki.KeyPair | None:
        if self._parsed_admin[0] != self._kubeconfig:
            self._parsed_admin = self._kubeconfig, kubeconfig.admin_in(self._kubeconfig)
        return self._parsed_admin[1]

    async def save_keyring(self, ring: Keyring) -> bool:
        """Whether it has changed."""
        if has_changed := ring != self._keyring:
            await self._store(keyring.SUFFIX, await asyncio.to_thread(keyrings.encoded, ring, self.now))
        return has_changed

    async def require_ca(self, snapshot: Snapshot, known_fingerprint: str | None) -> None:
        """Status keeps the fingerprint, as deleting a namespace takes the Secrets first."""
        in_use = keys_in_use(str(self.key), snapshot).get("ca")
        if in_use and known_fingerprint not in in_use:
            await self.require_keys(snapshot, was_initialized=False)
            self._require_same(keyrings.with_keyring(Credentials("", {"ca": self._pair("ca")}), self._keyring))

    async def discard(self, keep: Container[str] = ()) -> None:
        """A Secret that the user brought stays, and can serve a new cluster. So does the key to its snapshots."""
        await self.release()
        for suffix in (each for each in SUFFIXES if each != pki.BACKUP):
            secret = await self._secret(f"{self.key.name}-{suffix}")
            if secret and secret.ours and suffix not in keep:
                await self.management.delete_secret(self.key, suffix)
            elif secret and {INITIALIZED, _SIGN_INS, _ROTATING} & secret.annotations.keys():
                await self.management.patch_secret(
                    self.key, suffix, annotations=dict.fromkeys((INITIALIZED, _SIGN_INS, _ROTATING))
                )

    async def _bring(
        self, suffix: str, source: KeyPairSource, from_vault: Callable[[str], Awaitable[bytes]]
    ) -> pki.KeyPair:
        path = f"spec.kubernetes.certificates.{_FIELDS[suffix]}"
        try:
            if vault := source.key_vault:
                data = {"tls.crt": await from_vault(vault.certificate), "tls.key": await from_vault(vault.private_key)}
            elif secret := await self._secret(str(source.secret_name)):
                data = secret.data
            else:
                raise pki.UnusableKeyError("it does not exist")
            pair = pki.load(suffix, data)
            if pair.chain and pair.certificate.not_valid_after_utc.timestamp() < self.now:
                raise pki.UnusableKeyError("the certificate has expired")
            if self.in_use.get(suffix, {pair.digest[:16]}) != {pair.digest[:16]}:
                raise pki.UnusableKeyError("the machines were made with another key, and that cannot change")
        except (pki.UnusableKeyError, ArmError) as error:
            place = (
                f"Key Vault secret {vault.private_key.partition('/vaults/')[2]}"
                if vault
                else f"Secret {source.secret_name}"
            )
            raise InvalidInputError([Fault(path, f"{place}: {error}")]) from None
        return pair

    def _require_sign_ins(self, cluster: Cluster) -> None:
        made = self.secrets["ca"].annotations.get(_SIGN_INS, "").split(",") if self.in_use else ()
        for suffix in (each for each in _sign_ins(cluster) if each in made and each not in self.secrets):
            message = f"The Secret {self.key.name}-{suffix} is missing, and the machines would not accept a new one."
            raise StallError("SecretsMissing", f"{message} Restore it, or set {_INSTEAD[suffix]}.")

    async def _password(self, cluster: Cluster, files: Mapping[tuple[str, str], bytes]) -> str:
        if not any(pool.is_windows for pool in cluster.spec.node_pools):
            return ""
        if source := cluster.spec.windows.password_ref:
            return references.windows_password(files.get((source.name, source.key), b"")) or ""
        if "windows" not in self.secrets:
            await self._store("windows", {"password": f"Az-{token_urlsafe(24)}".encode()})
        if not (password := references.windows_password(self.secrets["windows"].data.get("password", b""))):
            raise StallError("SecretUnusable", f"Secret {self.key.name}-windows: {references.PASSWORD_RULE}")
        return password

    async def _ssh_key(self, cluster: Cluster) -> str:
        if cluster.spec.ssh.public_keys:
            return ""
        if "ssh" not in self.secrets:
            await self._store("ssh", await asyncio.to_thread(ssh.new_key_pair))
        return ssh.public_key(self.secrets["ssh"].data, f"{self.key.name}-ssh")

    async def _follow_keyring(self) -> Keyring:
        """Puts the key that signs into each one's own Secret, where that has the rotation's other."""
        await self.save_keyring(ring := keyrings.caught_up(self._keyring, self.in_use))
        if (is_needed := bool(ring.rotation or ring.readers)) != (_ROTATING in self.secrets["ca"].annotations):
            await self.management.patch_secret(self.key, "ca", annotations={_ROTATING: "true" if is_needed else None})
        for suffix, signing in ring.rotation.signing.items() if ring.rotation else ():
            stored_now = pki.as_text(self.secrets[suffix].data)
            if ring.rotation and stored_now == ring.rotation.idle[suffix] != signing:
                await self._store(suffix, pki.as_bytes(signing))
            elif stored_now != signing:
                message = f"The Secret {self.key.name}-{suffix} has neither key of the keyring's rotation."
                raise StallError("SecretsDiffer", f"{message} One of the two is an old copy; restore the later one.")
        return ring

    @property
    def _keyring(self) -> Keyring:
        return keyrings.decoded(self.secrets.get(keyring.SUFFIX), f"{self.key.name}-{keyring.SUFFIX}")

    def _require_same(self, credentials: Credentials) -> None:
        known = credentials.known_fingerprints
        if wrong := [suffix for suffix in credentials.fingerprints if self.in_use.get(suffix, set()) - known]:
            secrets = ", ".join(f"{self.key.name}-{suffix}" for suffix in wrong)
            message = f"The machines in Azure were made with other keys than those in {secrets}. Restore the originals."
            raise StallError(
                "SecretsDiffer", f"{message} If they are another management cluster's, choose another name."
            )

    def _pair(self, suffix: str) -> pki.KeyPair:
        try:
            return pki.load(suffix, self.secrets[suffix].data)
        except pki.UnusableKeyError as error:
            raise StallError("SecretUnusable", f"Secret {self.key.name}-{suffix}: {error}") from None

    async def _secret(self, name: str) -> Secret | None:
        return await self.management.secret(Key(self.key.namespace, name))

    async def _store(self, suffix: str, data: dict[str, bytes], annotations: dict[str, str] | None = None) -> None:
        old = self.secrets.get(suffix)
        if not old:
            secret_type = "kubernetes.io/ssh-auth" if suffix == "ssh" else _TYPE
            await self.management.create_secret(self.key, suffix, secret_type, data, annotations or {})
        elif old.ours:
            await self.management.patch_secret(self.key, suffix, data, annotations)
        elif self._pair(suffix).data != data:
            message = f"The Secret {self.key.name}-{suffix} holds another key than spec.kubernetes.certificates names"
            raise StallError("SecretUnusable", f"{message}; remove one of the two.")
        self.secrets[suffix] = Secret(data, {**(old.annotations if old else {}), **(annotations or {})}, ours=True)
