from collections.abc import Iterable, Iterator, Mapping


class ExcludingMapping[Key, Value](Mapping[Key, Value]):
    """A view of `mapping` without `excluded_keys`, all of which it must have."""

    def __init__(self, mapping: Mapping[Key, Value], excluded_keys: Iterable[Key]) -> None:
        self._mapping, self._excluded_keys = mapping, frozenset(excluded_keys)

    def __getitem__(self, key: Key) -> Value:
        if key in self._excluded_keys:
            raise KeyError(key)
        return self._mapping[key]

    def __iter__(self) -> Iterator[Key]:
        return (key for key in self._mapping if key not in self._excluded_keys)

    def __len__(self) -> int:
        return len(self._mapping) - len(self._excluded_keys)
