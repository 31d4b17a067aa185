"""Faults in what a user wrote, each with its field path."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from controller.api.base import EXPECTED
from controller.engine.words import clipped

__all__ = ["UNEXPANDED", "Fault", "InvalidInputError", "faults_of"]

UNEXPANDED = "holds a variable that was never expanded; fill it in first, with envsubst for one"


@dataclass(frozen=True)
class Fault:
    path: str
    message: str

    def __str__(self) -> str:
        return f"{self.path}: {self.message}"


@dataclass(frozen=True)
class Objection(Fault):
    """A fault by a rule that an earlier release did not have."""

    is_certain: bool = False
    """Azure or kubeadm is sure to refuse it, so no cluster runs with it, and `validate` may refuse it too."""
    is_advice: bool = False
    """It may well work, so it is only ever a warning."""


class InvalidInputError(Exception):
    def __init__(self, faults: Iterable[Fault]) -> None:
        self.faults = list(faults)
        super().__init__("\n".join(map(str, self.faults)))


def faults_of(error: ValidationError, model: type[BaseModel]) -> Iterator[Fault]:
    for detail in error.errors():
        path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in detail["loc"])
        yield Fault(f"spec{path}", _message(detail, model))


def _message(detail: ErrorDetails, model: type[BaseModel]) -> str:
    value = detail["input"]
    shown = clipped(repr(value), 60)
    if detail["type"] == "extra_forbidden":
        nearest = _nearest_field(model, detail["loc"])
        return "unknown field" + (f"; did you mean {nearest}?" if nearest else "")
    if detail["type"] == "missing":
        return "is required"
    if isinstance(value, str) and "${" in value:
        return f"{shown} {UNEXPANDED}"
    if detail["type"] == "string_pattern_mismatch":
        return f"{shown} must be {EXPECTED[detail['ctx']['pattern']]}"
    if detail["type"] == "string_type" and not isinstance(value, dict | list):
        return f"YAML reads this as {value}, not as text; put it in quotes"
    if detail["type"] in ("model_type", "dict_type"):
        return f"must be a map of fields, not {shown}"
    rule = detail["msg"].replace("Input should", "must").replace(" after validation", "")
    return rule if isinstance(value, dict | list) else f"{rule}, not {shown}"


def _nearest_field(model: type[BaseModel], location: tuple[int | str, ...]) -> str | None:
    for part in location[:-1]:
        if isinstance(part, str):
            model = next(_models_in(next(f.annotation for f in model.model_fields.values() if f.alias == part)))
    known = {str(field.alias).lower(): field.alias for field in model.model_fields.values()}
    return next((known[match] for match in get_close_matches(str(location[-1]).lower(), known, 1)), None)


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
