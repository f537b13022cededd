"""Sparing spaCy's serialisation a search of every installed plugin.

srsly lists its msgpack encoders or decoders anew for each message, by a scan of all entry points
and of everything that any library has registered. A document is six messages each way, so with
`nlp.pipe(n_process=...)` the scans take longer than writing and reading the documents does.
"""

from typing import Any

import catalogue
from srsly import msgpack_decoders, msgpack_encoders


class _Listing:
    """A registry's `get_all`, which searches again only when it could find something else."""

    def __init__(self, registry: catalogue.Registry) -> None:
        self._registry = registry
        self._last: tuple[Any, dict[Any, Any], dict[str, Any]] = (None, {}, {})

    def __call__(self) -> dict[str, Any]:
        plugins, registered, found = self._last
        if plugins is not catalogue.AVAILABLE_ENTRY_POINTS or registered != catalogue.REGISTRY:
            # Copied first, so that what is registered during the search causes another.
            plugins, registered = catalogue.AVAILABLE_ENTRY_POINTS, catalogue.REGISTRY.copy()
            found = type(self._registry).get_all(self._registry)
            self._last = plugins, registered, found
        return found.copy()


def remember_codecs() -> None:
    """Let srsly's two registries remember their lists. They answer as they did before."""
    for registry in (msgpack_encoders, msgpack_decoders):
        vars(registry).setdefault("get_all", _Listing(registry))
