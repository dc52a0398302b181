"""A program as the features build it up."""

from collections.abc import Sequence
from random import Random

from .abi import Has
from .body import Body, Call, braces
from .config import Config
from .probes import Probe, assembly


def call_of(name: str) -> Call:
    """A call of `u32 name(u32, u32)`."""
    return lambda body: body.absorb(f"{name}({body.value()}, {body.value()})")


def call_opaque(body: Body) -> str:
    return body.absorb(f"opaque({body.value()})")


class Program:
    def __init__(self, dice: Random, config: Config) -> None:
        self.dice, self.config, self.abi = dice, config, config.abi
        # The definitions in subject.c and in rest.c, and the statements of `drive`.
        self.subject: list[str] = []
        self.rest: list[str] = []
        self.driver: list[str] = []
        self.probes: list[Probe] = []
        self.compiler_flags: list[str] = []
        self.linker_flags: list[str] = []
        self.has_global_register = False
        # Whether the compiler's levels may disagree on what it prints.
        self.depends_on_level = False
        # Any function may make the plain calls. The special ones are kept out of other features'
        # functions, so that a fault shows under its own kind.
        self.plain_calls: list[Call] = [call_opaque]
        self.special_calls: list[Call] = []
        self.names = 0

    def name(self, stem: str) -> str:
        self.names += 1
        return f"{stem}_{self.names}"

    def chance(self, odds: float) -> bool:
        return self.dice.random() < odds

    def body(
        self,
        inputs: Sequence[str] = ("a", "b"),
        *,
        calls: Sequence[Call] | None = None,
        is_pure: bool = False,
        variables: int = 0,
        floats: int = 0,
    ) -> Body:
        """A pure body neither stores nor calls, until a feature adds to it."""
        if self.abi.float_bytes and not floats:
            floats = self.dice.choice([0, 0, 0, 0, 0, 2, 10])
        body = Body(
            self.dice,
            inputs,
            variables=variables or self.dice.choice([1, 2, 2, 3, 4, 6, 9, 14, 20]),
            floats=floats,
            calls=[] if is_pure else self.plain_calls if calls is None else calls,
            is_pure=is_pure,
        )
        body.pad()
        return body

    def linkage(self) -> str:
        """For a function that must stay out of line."""
        return self.dice.choice(["NOINLINE", "static NOINLINE"])

    def define(self, stem: str, body: Body, prefix: str = "", ending: str = "") -> str:
        """Adds `u32 name(u32 a, u32 b)` to the file under test, and returns the name."""
        name = self.name(stem)
        self.subject.append(body.define(f"{prefix} u32 {name}(u32 a, u32 b)".strip(), ending))
        return name

    def define_probe(self, probe: Probe, head: str, result: str) -> None:
        """`head` is that of the probe's body in C."""
        self.probes.append(probe)
        self.rest.append(f"{head} {braces('inspect();', f'return {result};')}")

    def expose(self, entry: str) -> None:
        self.rest.append(f"u32 {entry}(u32, u32);")

    def arguments(self) -> str:
        return f"{self.dice.getrandbits(32)}u, {self.dice.getrandbits(32)}u"

    def observe(self, entry: str, kind: str, *afterwards: str) -> None:
        """Runs a function a few times. Its result is an observation of this kind."""
        self.expose(entry)
        for _ in range(3):
            self.driver += [f'value("{kind}", run({entry}, {self.arguments()}));', *afterwards]

    def observe_calls(self, kind: str, call: Call, floats: int = 0) -> None:
        """Observes a new function that makes the call among ordinary code."""
        body = self.body(floats=floats)
        for _ in range(self.dice.randint(1, 2)):
            body.scatter(call(body))
        self.observe(self.define("caller", body), kind)
        self.special_calls.append(call)

    def files(self) -> dict[str, str]:
        config = self.config
        hides_canary = config.offers(Has.HIDDEN_CANARY) and config.has("-fstack-protector")
        rest = [
            '#include "driver.h"',
            f"const int has_global_register = {self.has_global_register:d};",
            f"const int hides_canary = {hides_canary:d};",
            *self.rest,
            f"void drive(void) {braces(*self.driver)}",
        ]
        return {
            "subject.c": "\n\n".join(['#include "subject.h"', *self.subject]) + "\n",
            "rest.c": "\n".join(rest) + "\n",
            "probes.s": assembly(self.abi, self.probes),
        }
