"""What kustomize must be told of an AzureCluster: which lists merge by key, and which fields name other objects."""

import json
from collections.abc import Iterator

from controller.api.base import GROUP, VERSION
from controller.api.crds import Schema, definitions
from controller.api.go_yaml import as_yaml

_NAMING = {
    "ConfigMap": ("configMapName",),
    "Secret": ("secretName", "Ref/name", "clientSecret/name"),
}


def openapi() -> str:
    schemas = {
        f"{GROUP}.{VERSION}.{kind}": {
            "x-kubernetes-group-version-kind": [{"group": GROUP, "version": VERSION, "kind": kind}],
            **(_merge_keys(schema) or {"type": "object"}),
        }
        for kind, schema in _specs()
    }
    return json.dumps({"definitions": schemas}, indent=2) + "\n"


def name_references() -> str:
    paths = [(kind, path) for kind, schema in _specs() for path in _paths(schema, "")]
    identities = [{"group": GROUP, "kind": "AzureCluster", "path": "spec/identityRef/name"}]
    references = [{"group": GROUP, "kind": "AzureClusterIdentity", "fieldSpecs": identities}]
    for target, endings in _NAMING.items():
        naming = ((kind, path) for kind, path in paths if path.endswith(endings) and "identityRef" not in path)
        fields = [{"group": GROUP, "kind": kind, "path": path} for kind, path in naming]
        references.append({"version": "v1", "kind": target, "fieldSpecs": fields})
    return as_yaml({"nameReference": references})


def _specs() -> Iterator[tuple[str, Schema]]:
    for crd in definitions():
        schema = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
        yield crd["spec"]["names"]["kind"], {"type": "object", "properties": {"spec": schema["properties"]["spec"]}}


def _merge_keys(schema: Schema) -> Schema | None:
    """Only the way to each keyed list."""
    if keys := schema.get("x-kubernetes-list-map-keys"):
        items = _merge_keys(schema["items"]) or {"type": "object"}
        merging = {"x-kubernetes-patch-strategy": "merge", "x-kubernetes-patch-merge-key": keys[0]}
        return {"type": "array", **merging, "items": items}
    fields = {name: found for name, field in schema.get("properties", {}).items() if (found := _merge_keys(field))}
    return {"type": "object", "properties": fields} if fields else None


def _paths(schema: Schema, path: str) -> Iterator[str]:
    yield path
    for name, field in schema.get("items", schema).get("properties", {}).items():
        yield from _paths(field, f"{path}/{name}".lstrip("/"))


if __name__ == "__main__":
    import sys
    from pathlib import Path

    (Path(sys.argv[1]) / "openapi.json").write_text(openapi())
    (Path(sys.argv[1]) / "references.yaml").write_text(name_references())
