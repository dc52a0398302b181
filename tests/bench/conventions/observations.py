"""Reads what a program printed, and compares it with what the reference build printed.

Each line is `SORT KIND NUMBER`. The sort says how it is judged:

value       must be the same in both.
place       is a code address, and must lie in the same function and section in both.
promise     must hold in both. If it fails in the reference, the generator is at fault.
protection  must hold if it does in the reference, which is up to the compiler.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, zip_longest

LINE = re.compile(r"^(feature|value|place|promise|protection) (\S+) ([0-9a-f]{8})$", re.MULTILINE)
SYMBOL = re.compile(r"^([0-9a-f]+) .{7} (\S+)\t([0-9a-f]+) (?:.* )?(\S+)$", re.MULTILINE)
HOLDS = "00000001"


@dataclass(frozen=True)
class Observation:
    feature: str
    sort: str
    kind: str
    seen: str

    @property
    def counts(self) -> bool:
        """Whether this observation of the reference asks anything of the other build."""
        return self.sort != "protection" or self.seen == HOLDS


@dataclass(frozen=True)
class Difference:
    kind: str
    detail: str


def name_of(return_address: int, symbols: str) -> str:
    """The section and the function of the call before this address, by `objdump -t`."""
    # In Thumb, bit 0 is no part of the address.
    return_address &= ~1
    names = {
        # Clones have suffixes.
        f"{section}:{name.split('.')[0]}"
        for start, section, size, name in SYMBOL.findall(symbols)
        if 0 < return_address - int(start, 16) <= int(size, 16)
    }
    return " ".join(sorted(names)) or "no function"


def read(printed: str, symbols: str) -> list[Observation]:
    feature, observations = "", []
    for sort, kind, number in LINE.findall(printed):
        if sort == "feature":
            feature = kind
        else:
            seen = name_of(int(number, 16), symbols) if sort == "place" else number
            observations.append(Observation(feature, sort, kind, seen))
    return observations


def broken_promises(reference: list[Observation]) -> Iterator[Observation]:
    for each in reference:
        if each.seen == "no function" or (each.sort == "promise" and each.seen != HOLDS):
            yield each


def compare(reference: list[Observation], other: list[Observation]) -> Iterator[Difference]:
    pairs = zip_longest(reference, other[: len(reference)])
    for feature, group in groupby(pairs, lambda pair: pair[0].feature):
        for expected, got in group:
            if got is None:
                yield Difference("crash", f"the program died or hung in {feature}")
                return
            if expected.counts and got != expected:
                is_number = expected.sort in ("value", "place")
                how = f"{got.seen}, not {expected.seen}" if is_number else "the check fails"
                yield Difference(expected.kind, f"in {feature}: {how}")
                if expected.kind == "crash":
                    # What follows a crash says nothing more.
                    break
