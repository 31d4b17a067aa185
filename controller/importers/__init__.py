"""Turns another tool's definition of a cluster into an AzureCluster. Nothing in it is dropped in silence."""

from typing import Any

from controller.api.problems import Fault, InvalidInputError
from controller.importers import aks_engine, capz
from controller.importers.result import Imported, Options

__all__ = ["Imported", "Options", "convert"]


def convert(documents: list[dict[str, Any]], options: Options) -> Imported:
    if any("kind" in document and "apiVersion" in document for document in documents):
        return capz.convert(documents, options)
    if not documents:
        raise InvalidInputError([Fault("input", "is empty")])
    if len(documents) > 1:
        raise InvalidInputError([Fault("input", "must hold one aks-engine definition, or Cluster API manifests")])
    return aks_engine.convert(documents[0], options)
