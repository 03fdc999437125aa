"""Reads pprof's profile.proto as it is written: `go tool pprof` merges and renumbers it."""
import collections
import gzip
from typing import NamedTuple


def varints(data):
    """Yields each number, with the position after it."""
    value = shift = 0
    for end, byte in enumerate(data, 1):
        value |= (byte & 0x7f) << shift
        shift += 7
        if byte < 0x80:
            yield value, end
            value = shift = 0


class Message:
    def __init__(self, data):
        self.fields = collections.defaultdict(list)
        while data:
            numbers = varints(data)
            (key, _), (value, end) = next(numbers), next(numbers)
            size = value if key & 7 == 2 else 0
            self.fields[key >> 3].append(data[end:end + size] if key & 7 == 2 else value)
            data = data[end + size:]

    def number(self, field):
        return self.fields[field][-1] if self.fields[field] else 0

    def packed(self, field):
        return [value for data in self.fields[field] for value, _ in varints(data)]

    def messages(self, field):
        return [Message(data) for data in self.fields[field]]


class Mapping(NamedTuple):
    id: int
    file: str


class Function(NamedTuple):
    id: int
    name: str
    start_line: int
    file: str


class Location(NamedTuple):
    id: int
    mapping_id: int
    function_ids: list
    lines: list


class Sample(NamedTuple):
    location_ids: list
    values: list
    label_keys: list


class Profile:
    def __init__(self, compressed):
        data = gzip.decompress(compressed)
        top = Message(memoryview(data))
        self.size = len(data)
        self.strings = strings = [bytes(text).decode() for text in top.fields[6]]
        self.comments = [strings[index] for index in top.fields[13]]
        self.types = [f"{strings[m.number(1)]}/{strings[m.number(2)]}" for m in top.messages(1)]
        [self.period_type] = [f"{strings[m.number(1)]}/{strings[m.number(2)]}"
                              for m in top.messages(11)]
        self.samples = [Sample(m.packed(1), m.packed(2),
                               [strings[label.number(1)] for label in m.messages(3)])
                        for m in top.messages(2)]
        self.mappings = [Mapping(m.number(1), strings[m.number(5)]) for m in top.messages(3)]
        self.locations = [Location(m.number(1), m.number(2),
                                   [line.number(1) for line in m.messages(4)],
                                   [line.number(2) for line in m.messages(4)])
                          for m in top.messages(4)]
        self.functions = [Function(m.number(1), strings[m.number(2)], m.number(5),
                                   strings[m.number(4)])
                          for m in top.messages(5)]

    def total(self, sample_type):
        column = self.types.index(sample_type)
        return sum(sample.values[column] for sample in self.samples)

    def assert_collectors_accept(self):
        """The rules of Parca's pkg/normalizer/validate.go and Pyroscope's
        pkg/validation/validate.go. Reading the file has checked its strings: each index leads
        to one, and each is UTF-8."""
        assert self.strings[0] == ""
        for table in self.mappings, self.locations, self.functions:
            assert [row.id for row in table] == list(range(1, len(table) + 1))
        for location in self.locations:
            assert location.mapping_id <= len(self.mappings)
            assert all(1 <= id <= len(self.functions) for id in location.function_ids)
        for sample in self.samples:
            assert len(sample.values) == len(self.types)
            assert all(1 <= id <= len(self.locations) for id in sample.location_ids)
            assert "" not in sample.label_keys
        assert self.types and not any("-" in name or ":" in name for name in self.types)
