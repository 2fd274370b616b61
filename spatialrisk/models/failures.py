"""A model's own errors, in words for its user."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from spatialrisk.errors import InputError


def cause(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error).rstrip(".")
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"


@contextmanager
def model_failures(where: str, fix: str) -> Iterator[None]:
    """Turn whatever a model raises into an `InputError`."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # a user's model may raise anything
        raise InputError(f"The model failed on {where} ({cause(error)}); {fix}.") from error
