"""Random parameter lists."""

from dataclasses import dataclass
from random import Random

from .body import Body


@dataclass(frozen=True)
class Type:
    """One of those in support/types.h."""

    name: str
    size: int
    floats: int = 0
    is_struct: bool = False
    # It has both floats and integers.
    is_mixed: bool = False

    def make(self, word: str) -> str:
        return word if self is U32 else f"make_{self.name}({word})"

    def fold(self, value: str) -> str:
        return value if self is U32 else f"fold_{self.name}({value})"


U32, U64, F64 = Type("u32", 4), Type("u64", 8), Type("f64", 8, floats=1)
PAIR, LARGE = Type("pair", 8, is_struct=True), Type("large", 28, is_struct=True)
INTEGERS = [U32] * 6 + [U64, U64, Type("u8", 1), Type("s8", 1), Type("s16", 2), Type("pointer", 4)]
FLOATS = [Type("f32", 4, floats=1), F64]
STRUCTS = [
    PAIR,
    Type("bytes", 3, is_struct=True),
    Type("padded", 16, is_struct=True),
    LARGE,
    Type("mixed", 8, floats=1, is_struct=True, is_mixed=True),
    Type("point", 8, floats=2, is_struct=True),
    Type("triple", 24, floats=3, is_struct=True),
]


@dataclass(frozen=True)
class Signature:
    result: Type
    parameters: list[Type]
    unused: set[int]
    attribute: str = ""

    def head(self, name: str) -> str:
        parameters = (f"{each.name} p{n}" for n, each in enumerate(self.parameters))
        return f"{self.attribute} {self.result.name} {name}({', '.join(parameters)})".strip()

    def inputs(self) -> list[str]:
        used = (pair for pair in enumerate(self.parameters) if pair[0] not in self.unused)
        return [each.fold(f"p{n}") for n, each in used]

    def call(self, name: str, body: Body) -> str:
        def word() -> str:
            return body.constant() if body.dice.random() < 0.2 else body.value()

        arguments = ", ".join(each.make(word()) for each in self.parameters)
        return body.absorb(self.result.fold(f"{name}({arguments})"))


def random_signature(dice: Random, types: list[Type], count: int) -> Signature:
    share_unused = dice.choice([0, 0.2, 0.5])
    unused = {n for n in range(count) if dice.random() < share_unused}
    return Signature(dice.choice(types), dice.choices(types, k=count), unused)
