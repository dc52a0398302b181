"""Random nests over arrays that may overlap, be misaligned or empty, and end with their page."""

from dataclasses import dataclass, field
from itertools import product
from random import Random

ARENA = 4096
TYPES = {"u8": 1, "s8": 1, "u16": 2, "s16": 2, "u32": 4, "s32": 4}
SIZES = "n", "m", "k"
OUTPUTS, INPUTS = ("p", "q"), ("a", "b", "c")
ARRAYS = OUTPUTS + INPUTS
CALLS = 12
BINARY = [
    "({0} + {1})",
    "({0} - {1})",
    "({0} * {1})",
    "({0} & {1})",
    "({0} | {1})",
    "({0} ^ {1})",
    "least({0}, {1})",
    "most({0}, {1})",
    "distance({0}, {1})",
    "(({0} + {1}) >> 1)",
    "(({0} + {1} + 1) >> 1)",
    "least({0} + {1}, 255)",
    "most({0} - {1}, 0)",
    "most(least({0} + {1}, 127), -128)",
    "most(least({0} - {1}, 32767), -32768)",
    "({0} > {1} ? {0} : 7)",
    "({0} == {1})",
]
UNARY = ["({0} >> 2)", "({0} << 1)", "(~{0})", "(-{0})", "most({0}, 0)", "(3 * {0})", "({0} + 5)"]
GATHERS = ["{0} += {1};"] * 3 + ["{0} -= {1};", "{0} ^= {1};", "{0} |= {1};"]
GATHERS += ["{0} = least({0}, {1});", "{0} = most({0}, {1});", "{0} = {0} * 3 + {1};"]


@dataclass(frozen=True)
class Loop:
    index: str
    bound: str
    first: int
    step: int
    style: str

    def values(self, sizes: dict[str, int]) -> range:
        return range(self.first, sizes.get(self.bound) or constant(self.bound), self.step)

    def __str__(self) -> str:
        index, bound, first, step = self.index, self.bound, self.first, self.step
        return {
            "up": f"for (int {index} = {first}; {index} < {bound}; {index} += {step})",
            "through": f"for (int {index} = {first}; {index} <= {bound} - 1; {index} += {step})",
            "down": f"for (int {index} = {bound} - 1; {index} >= {first}; {index}--)",
            "unsigned": f"for (u32 {index} = {first}; {index} < (u32){bound}; {index} += {step})",
        }[self.style]


def constant(word: str) -> int:
    return int(word) if word.lstrip("-").isdigit() else 0


@dataclass(frozen=True)
class Element:
    array: str
    # Each loop with its factor, which is a number or a size.
    terms: tuple[tuple[Loop, str], ...]
    # A number or a size.
    offset: str

    def ends(self, sizes: dict[str, int]) -> list[int]:
        """Among them are the least and the greatest index, unless a loop is empty."""
        parts = []
        for loop, factor in self.terms:
            values, times = loop.values(sizes), sizes.get(factor) or constant(factor)
            parts.append([times * values[0], times * values[-1]] if values else [])
        start = sizes.get(self.offset) or constant(self.offset)
        return [start + sum(choice) for choice in product(*parts)]

    def __str__(self) -> str:
        terms = [f"(int){loop.index} * {factor}" for loop, factor in self.terms if factor != "0"]
        return f"{self.array}[{' + '.join([*terms, self.offset])}]"


@dataclass
class Nest:
    random: Random
    types: dict[str, str] = field(default_factory=dict)
    elements: list[Element] = field(default_factory=list)
    depth: int = 0

    def __post_init__(self) -> None:
        usual, is_mixed = self.pick(*TYPES, "u8", "s8", "s16"), self.chance(0.3)
        self.types = {name: self.pick(*TYPES) if is_mixed else usual for name in ARRAYS}
        self.is_regular = self.chance(0.7)
        self.depth = self.random.choice([0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3])
        self.body = self.level([]) if self.depth else self.straight()

    def pick(self, *choices: str) -> str:
        return self.random.choice(choices)

    def chance(self, odds: float) -> bool:
        return self.random.random() < odds

    def loop(self, level: int) -> Loop:
        bound = SIZES[level] if self.chance(0.85) else self.pick("2", "3", "4", "9", "12", "n")
        style = self.pick(*["up"] * 5, "through", "down", "unsigned")
        step = 2 if style != "down" and self.chance(0.08) else 1
        return Loop("ijl"[level], bound, int(self.chance(0.12)), step, style)

    def element(self, names: tuple[str, ...], loops: list[Loop]) -> str:
        if self.is_regular and self.chance(0.8):
            factors = [self.pick(inner.bound, inner.bound, "0", "1") for inner in loops[1:]] + ["1"]
        else:
            factors = [self.pick("0", "1", "1", "2", "-1", "n", "m", "s") for _ in loops]
        offset = self.pick("-2", "-1", "1", "2", "3", "n", "s") if self.chance(0.3) else "0"
        self.elements.append(
            Element(self.pick(*names), tuple(zip(loops, factors, strict=True)), offset)
        )
        return str(self.elements[-1])

    def value(self, loops: list[Loop], depth: int) -> str:
        if depth == 0 or self.chance(0.25):
            if self.chance(0.15):
                return self.pick("x", "x", "1", "100", "(-3)", *(f"(int){e.index}" for e in loops))
            return self.element(OUTPUTS if self.chance(0.12) else INPUTS, loops)
        if self.chance(0.2):
            return self.pick(*UNARY).format(self.value(loops, depth - 1))
        return self.pick(*BINARY).format(self.value(loops, depth - 1), self.value(loops, depth - 1))

    def statement(self, loops: list[Loop]) -> str:
        value = self.value(loops, self.random.choice([0, 1, 1, 1, 2]))
        if self.chance(0.4):
            value = (
                value if self.chance(0.6) else f"{self.value(loops, 0)} * {self.value(loops, 0)}"
            )
            return self.pick(*GATHERS).format(self.pick("t", "t", "u"), value)
        store = f"{self.element(OUTPUTS, loops)} {self.pick('=', '=', '=', '+=', '^=')} {value};"
        return f"if ({self.value(loops, 0)} > x) {store}" if self.chance(0.08) else store

    def level(self, loops: list[Loop]) -> str:
        if len(loops) == self.depth:
            return " ".join(
                self.statement(loops) for _ in range(self.random.choice([1, 1, 1, 2, 3]))
            )
        loop = self.loop(len(loops))
        neighbours = 2 if self.chance(0.2) else 1
        text = " ".join(f"{loop} {{ {self.level([*loops, loop])} }}" for _ in range(neighbours))
        if loops and self.chance(0.5):
            start = self.pick("0", "x", self.element(INPUTS, loops))
            return (
                f"t = {start}; {text} {self.element(OUTPUTS, loops)} = t >> {self.pick('0', '3')};"
            )
        return text

    def straight(self) -> str:
        """Four lanes of one computation, with all loads first."""
        form, order = self.pick(*BINARY), self.random.choice([[0, 1, 2, 3]] * 3 + [[3, 2, 1, 0]])
        self.elements += [Element(name, (), str(lane)) for name in "pab" for lane in range(4)]
        values = [form.format(f"a[{order[lane]}]", f"b[{lane}]") for lane in range(4)]
        if self.chance(0.4):
            return f"t += {' + '.join(values)};"
        loads = " ".join(f"int v{lane} = {value};" for lane, value in enumerate(values))
        return loads + "".join(f" p[{lane}] = v{lane};" for lane in range(4))

    def function(self, name: str) -> str:
        arrays = ", ".join(f"{self.types[array]} *{array}" for array in ARRAYS)
        # A size in memory must be loaded again after each store that might change it.
        in_memory = self.chance(0.15)
        body = self.body.replace("< n;", "< *size;") if in_memory else self.body
        return (
            f"u32 {name}({arrays}, int n, int m, int k, int s, int x, const int *size) {{\n"
            f"    int t = x, u = 1;\n    {body}\n    return t * 31u + u;\n}}\n"
        )

    def sizes(self) -> dict[str, int]:
        largest = [0, 130, 22, 10][self.depth]
        sizes = {name: self.random.randint(1, largest or 1) for name in (*SIZES, "s")}
        if self.chance(0.25):
            sizes[self.pick(*SIZES)] = self.random.randint(0, 3)
        return sizes

    def spans(self, sizes: dict[str, int]) -> dict[str, tuple[int, int]]:
        """For each array, the offsets of the first byte that may be touched, and of the end."""
        spans = {}
        for array in ARRAYS:
            ends = [at for each in self.elements if each.array == array for at in each.ends(sizes)]
            size = TYPES[self.types[array]]
            spans[array] = (size * min(ends), size * (max(ends) + 1)) if ends else (0, 0)
        return spans

    def call(self, may_mix_types: bool) -> str:
        """The offsets of the arrays from the first arena, and the other arguments."""
        while True:
            sizes = self.sizes()
            spans = self.spans(sizes)
            if all(high - low <= ARENA for low, high in spans.values()):
                break
        places: dict[str, int] = {}
        is_overlapping, is_aligned = self.chance(0.35), self.chance(0.4)
        for number, (array, (low, high)) in enumerate(spans.items()):
            size, arena = TYPES[self.types[array]], 2 * ARENA * number
            place = self.random.choice([-low, ARENA - high, ARENA - high])
            if self.chance(0.3) or is_aligned:
                place = self.random.randint(-low, ARENA - high)
                rounded = place - place % (4 if is_aligned else size)
                place = rounded if rounded >= -low else -low
            place += arena
            alike = [
                other
                for other in places
                if may_mix_types or self.types[other] == self.types[array] or size == 1
            ]
            if alike and is_overlapping and self.chance(0.5):
                other = self.pick(*alike)
                touching = [spans[other][1] - low, spans[other][0] - high, 0]
                near = places[other] + self.random.choice(touching)
                near += size * self.random.choice([0, 0, 1, -1, 2, -2, 3, -4, 5]) - near % size
                start = (near + low) % (2 * ARENA)
                if near + low >= 0 and start + high - low <= ARENA and near + low < 8 * ARENA:
                    place = near
            places[array] = place
        x = self.random.choice([0, 1, 50, 200, -7, 300, 70000])
        return f"{{{', '.join(map(str, [*places.values(), *sizes.values(), x]))}}}"


def program(seed: int, count: int, may_mix_types: bool) -> tuple[str, str]:
    """The C of so many nests, and that of the table by which the driver calls them."""
    random = Random(seed)
    nests = [Nest(random) for _ in range(count)]
    functions = "".join(nest.function(f"nest{number}") for number, nest in enumerate(nests))
    names = [f"nest{number}" for number in range(count)]
    calls = (", ".join(nest.call(may_mix_types) for _ in range(CALLS)) for nest in nests)
    rows = "".join(
        f"    {{{name}, {{{each}}}}},\n" for name, each in zip(names, calls, strict=True)
    )
    table = f"enum {{ CALLS = {CALLS} }};\nnest {', '.join(names)};\n#define NESTS \\\n"
    return '#include "nests.h"\n' + functions, table + rows.replace("\n", " \\\n") + "\n"
