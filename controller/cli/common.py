"""What the commands share: reading the user's file, and reporting faults."""

from __future__ import annotations

import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

if TYPE_CHECKING:
    from controller.api.cluster import Cluster

File = Annotated[str, typer.Option("--filename", "-f", help="A YAML or JSON file, or - for standard input.")]
Name = Annotated[str, typer.Argument(help="The AzureCluster's name.")]
Namespace = Annotated[str | None, typer.Option("--namespace", "-n", help="Default: the kubeconfig context's.")]


class CommandError(Exception):
    """Ends the command with its message, and status 1."""


def printable(text: str) -> str:
    """Text from a file must not be able to drive the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)


def complain(message: str) -> None:
    print(printable(message), file=sys.stderr)


class Resources(NamedTuple):
    clusters: list[Cluster]
    names: list[str]
    """Of all our resources in the file."""
    elsewhere: dict[str, list[str]]
    """By owner, from a status that was saved with the cluster."""


def read_resources(filename: str, namespace: str = "default") -> Resources:
    """Other kinds are passed over."""
    from controller.api.base import API_VERSION
    from controller.api.problems import Fault, InvalidInputError
    from controller.api.validation import parse_cluster, parse_identity
    from controller.engine.model import dig

    clusters, names, faults, elsewhere = [], [], [], {}
    documents = read_file(filename)
    for document in documents:
        kind, metadata = document.get("kind"), document.get("metadata")
        if kind not in ("AzureCluster", "AzureClusterIdentity"):
            continue
        names.append(f"{kind}/{(isinstance(metadata, dict) and metadata.get('name')) or '(no name)'}")
        found = [
            Fault(key, "unknown field")
            for key in document.keys() - {"apiVersion", "kind", "metadata", "spec", "status"}
        ]
        if document.get("apiVersion") != API_VERSION:
            found.append(Fault("apiVersion", f"must be {API_VERSION}; for CAPZ's manifests, see azurecluster import"))
        try:
            if kind == "AzureCluster":
                clusters.append(parse_cluster(document, namespace))
                elsewhere[clusters[-1].owner] = list(map(str, dig(document, "status", "elsewhere") or ()))
            else:
                parse_identity(document)
        except InvalidInputError as error:
            found += error.faults
        faults += [f"{names[-1]}: {fault}" for fault in found]
    if faults:
        raise CommandError("\n".join(faults))
    if not names:
        kinds = ", ".join(sorted({str(document.get("kind") or "(no kind)") for document in documents})) or "nothing"
        raise CommandError(f"{filename}: holds no AzureCluster or AzureClusterIdentity, but {kinds}")
    return Resources(clusters, names, elsewhere)


def review_offline(clusters: list[Cluster]) -> None:
    """A file does not say whether its cluster runs, so only what none can run with is an error."""
    from controller.machines.catalog import assumed
    from controller.planning.admission import objections

    errors = []
    for cluster in clusters:
        for objection in objections(cluster, assumed(cluster.spec.on_stack_hub)):
            if objection.is_certain:
                errors.append(f"AzureCluster/{cluster.name}: {objection}")
            else:
                outlook = "" if objection.is_advice else " (a new cluster is refused for this)"
                complain(f"AzureCluster/{cluster.name}: warning: {objection}{outlook}")
    if errors:
        raise CommandError("\n".join(errors))


def read_file(filename: str) -> list[dict[str, Any]]:
    from controller.api.documents import read_documents
    from controller.api.problems import InvalidInputError

    try:
        with sys.stdin.buffer if filename == "-" else Path(filename).open("rb") as stream:
            return read_documents(stream, filename)
    except OSError as error:
        raise CommandError(f"{filename}: {error.strerror}") from None
    except InvalidInputError as error:
        raise CommandError(str(error)) from None
