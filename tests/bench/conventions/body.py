"""The ordinary code of a function, into which a feature puts its own statements.

Nothing here is undefined: arithmetic is unsigned, indices are masked, loops are counted, and no
expression has a side effect.
"""

from collections.abc import Callable, Sequence
from random import Random
from textwrap import indent

# Writes one statement that calls something.
Call = Callable[["Body"], str]


def braces(*statements: str) -> str:
    return "{\n" + indent("\n".join(statements), "  ") + "\n}"


class Body:
    def __init__(
        self,
        dice: Random,
        inputs: Sequence[str],
        *,
        variables: int,
        floats: int,
        calls: Sequence[Call],
        is_pure: bool,
    ) -> None:
        self.dice, self.calls, self.is_pure = dice, calls, is_pure
        self.variables = [f"v{n}" for n in range(variables)]
        self.floats = [f"f{n}" for n in range(floats)]
        self.counters: list[str] = []
        # Those that are not inputs come from memory, so that they cannot be recomputed later.
        self.statements = [
            f"u32 {name} = {inputs[n] if n < len(inputs) else f'table[{n % 16}] * {2 * n + 1}'};"
            for n, name in enumerate(self.variables)
        ]
        self.statements += [f"v0 = v0 * 33 + {each};" for each in inputs[variables:]]
        self.statements += [f"f32 {name} = make_f32({self.variable()});" for name in self.floats]

    def variable(self) -> str:
        return self.dice.choice(self.variables)

    def constant(self) -> str:
        return f"{self.dice.getrandbits(self.dice.choice([2, 5, 11, 16, 32]))}u"

    def value(self, depth: int = 1) -> str:
        if not depth:
            return self.dice.choice([*self.variables, *self.counters])
        x, y = self.value(depth - 1), self.value(self.dice.randrange(depth))
        shift, operator = self.dice.randint(1, 31), self.dice.choice("+-*^&|")
        forms = {
            x: 2,
            f"({x} {operator} {y})": 6,
            f"({x} {operator} {self.constant()})": 4,
            f"({x} {self.dice.choice(['<<', '>>'])} {shift})": 2,
            f"({x} << {shift} | {x} >> {32 - shift})": 1,
            f"({x} >> ({y} & 31))": 0.5,
            f"(u32)((int){x} >> {shift})": 0.5,
            f"(u32)({self.dice.choice(['u8', 's8', 'u16', 's16'])}){x}": 1,
            f"({x} {self.dice.choice('/%')} ({y} | 1))": 0.3,
            f"(u32)((u64){x} * {y} >> 32)": 0.3,
            f"({x} < {y} ? {x} : {self.constant()})": 0.7,
            f"table[{x} & 15]": 1.5,
        }
        return self.dice.choices([*forms], [*forms.values()])[0]

    def condition(self) -> str:
        x, y = self.value(), self.value(0)
        test = self.dice.choice([f"{x} < {y}", f"(int){x} >= (int){y}", f"({x} & 3) != 0"])
        if self.dice.random() < 0.25:
            return f"__builtin_expect({test}, {self.dice.randrange(2)})"
        return test

    def absorb(self, value: str) -> str:
        """A statement that makes the function's result depend on the value."""
        return f"{self.variable()} {self.dice.choice('+-^')}= {value};"

    def loop(self, inside: Callable[[], list[str]]) -> str:
        bound = self.dice.choice([f"{self.dice.randint(2, 6)}", f"({self.value(0)} & 3) + 1"])
        i = f"i{len(self.counters)}"
        self.counters.append(i)
        statements = inside()
        if self.dice.random() < 0.2:
            statements.append(f"if ({self.condition()}) break;")
        self.counters.pop()
        return f"for (u32 {i} = 0, end = {bound}; {i} < end; {i}++) {braces(*statements)}"

    def switch(self) -> str:
        cases = (
            f"case {n}: {self.simple()}{' break;' if self.dice.random() < 0.8 else ''}"
            for n in range(self.dice.randint(3, 7))
        )
        return f"switch ({self.value(0)} & 7) {braces(*cases)}"

    def simple(self) -> str:
        roll = self.dice.random()
        if roll < 0.25 and self.calls:
            return self.dice.choice(self.calls)(self)
        if 0.25 <= roll < 0.37 and not self.is_pure:
            return f"table[{self.value(0)} & 15] = {self.value()};"
        if 0.37 <= roll < 0.55 and self.floats:
            # The product is exact, so it is the same whether or not the compiler fuses the sum.
            to, x, y = self.dice.choices(self.floats, k=3)
            return f"{to} = ({x} - {y}) * 0.25f + (f32)({self.value(0)} & 255 | 1);"
        if 0.55 <= roll < 0.56:
            return self.dice.choice(["BARRIER();", f'__asm__("" : "+r"({self.variable()}));'])
        return self.absorb(self.value(2))

    def some(self, depth: int) -> list[str]:
        return [self.statement(depth) for _ in range(self.dice.randint(1, 3))]

    def statement(self, depth: int) -> str:
        roll = self.dice.random() if depth else 1
        if roll < 0.2:
            return self.loop(lambda: self.some(depth - 1))
        if roll < 0.35:
            other = f" else {braces(self.simple())}" if roll < 0.27 else ""
            return f"if ({self.condition()}) {braces(*self.some(depth - 1))}{other}"
        return self.switch() if roll < 0.4 else self.simple()

    def pad(self) -> None:
        # Often nothing, since small functions are the ones that get inlined.
        self.statements += [self.statement(2) for _ in range(self.dice.choice([0, 0, 1, 1, 2]))]

    def add(self, *statements: str) -> None:
        """Adds statements that run once, and perhaps some ordinary code after them."""
        self.statements += statements
        self.pad()

    def scatter(self, *statements: str) -> None:
        """Adds statements that may run any number of times."""
        roll = self.dice.random()
        if roll < 0.25:
            self.add(self.loop(lambda: [*statements, self.simple()]))
        elif roll < 0.4:
            self.add(f"if ({self.condition()}) {braces(*statements)}")
        else:
            self.add(*statements)

    def result(self) -> str:
        terms = [*self.variables, *(f"fold_f32({name})" for name in self.floats)]
        return " ".join(f"{term} {'+^'[n % 2]}" for n, term in enumerate(terms)) + " 1"

    def define(self, head: str, ending: str = "") -> str:
        return f"{head} {braces(*self.statements, ending or f'return {self.result()};')}"
