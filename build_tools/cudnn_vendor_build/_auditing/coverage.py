"""Say which uses the probes cover. A probe covers what it asks about, anywhere."""

from collections import defaultdict
from collections.abc import Iterable

from .api import Api, missing_part
from .records import Covers, Probe, Raises, Use
from .values import EVERY, Releases, union


class Coverage:
    """The probes of a project."""

    def __init__(self, api: Api, probes: Iterable[Probe]) -> None:
        self._api = api
        self._by_word: defaultdict[str, set[Probe]] = defaultdict(set)
        for probe in (each for each in probes if each.covers is not Covers.NOTHING):
            words = [probe.keyword or probe.attribute or ""]
            if probe.name and not probe.keyword:
                words = probe.name.split(".")
            for word in words:
                self._by_word[word].add(probe)

    def of_use(self, use: Use) -> Releases:
        """Return the releases on which a probe covers a use."""
        if use.keyword:
            probes = self._probes(use, use.keyword)
            is_covered = any(self._asks_for_keyword(it, use) for it in probes)
            return EVERY if is_covered else 0
        if use.shape:
            return 0
        return union(
            release
            for release, table in self._api.each()
            if self._is_asked_for(use, missing_part(table, use.name, use.needs_module))
        )

    def _probes(self, use: Use, word: str) -> list[Probe]:
        """Return the probes with a word. One in a test does nothing for the users."""
        return [
            probe
            for probe in self._by_word.get(word, ())
            if use.place.module.is_test or not probe.place.module.is_test
        ]

    def _asks_for_keyword(self, probe: Probe, use: Use) -> bool:
        if probe.keyword != use.keyword:
            return False
        # Where the function is not certain, the probe may ask the one that is meant.
        if probe.name is None or not use.is_sure:
            return True
        return self._are_the_same(probe.name, use.name)

    def _is_asked_for(self, use: Use, missing: str | None) -> bool:
        """Return whether a probe asks for a missing name, or for a name in it."""
        if missing is None:
            return False
        for probe in self._probes(use, missing.rpartition(".")[2]):
            if probe.keyword:
                continue
            if probe.name is None:
                # An object that was lost track of may be a graph, but is no module.
                if use.raises is Raises.ATTRIBUTE_ERROR:
                    return True
                continue
            is_inside = probe.name.startswith(f"{missing}.")
            if is_inside and probe.covers is Covers.NAME_AND_OWNERS:
                return True
            if self._are_the_same(probe.name, missing):
                return True
        return False

    def _are_the_same(self, one: str, other: str) -> bool:
        return not self._api.homes(one).isdisjoint(self._api.homes(other))
