"""How a seed is built: the ABI, the compiler and its options, and the way through tdopt."""

from dataclasses import dataclass
from random import Random

import variants

from .abi import ABIS, WEIGHTS, Abi

COMPILERS = ["gcc", "clang"]
LEVELS = ["O1", "O2", "O3", "Os"]
ROUTES = ["cc", "opt"]


@dataclass(frozen=True)
class Config:
    abi: Abi
    compiler: str
    level: str
    flags: tuple[str, ...]
    route: str
    tdopt_level: str
    target: str
    lto: str | None

    def __str__(self) -> str:
        flags = [f"-{self.level}", *self.flags, *self.lto_flags]
        compiler = " ".join([self.abi.name, self.compiler, *flags])
        return f"{compiler}, tdopt {self.route} {' '.join(self.tdopt_options)}"

    @property
    def tdopt_options(self) -> list[str]:
        return [f"-{self.tdopt_level}", *(["--target", self.target] if self.target else [])]

    @property
    def lto_flags(self) -> list[str]:
        return variants.lto_flags(self.compiler, self.lto)

    @property
    def is_gcc(self) -> bool:
        return self.compiler == "gcc"

    @property
    def has_facts(self) -> bool:
        """Whether tdopt can ask the compiler. If not, it has only the text to go by."""
        return self.route == "cc"

    def has(self, prefix: str) -> bool:
        return any(flag.startswith(prefix) for flag in self.flags)


@dataclass(frozen=True)
class Pins:
    """What the user chose. The seed picks the rest."""

    abi: str | None
    compiler: str | None
    level: str | None
    flags: list[str] | None
    route: str | None
    tdopt_level: str | None
    lto: str | None


def option_groups(abi: Abi, compiler: str) -> list[list[str]]:
    """The options that this compiler has here. Those of a group exclude each other."""
    groups = [
        ["-fstack-protector-strong", "-fstack-protector-all"],
        ["-fstack-clash-protection"],
        ["-fno-omit-frame-pointer", "-fno-omit-frame-pointer", "-fomit-frame-pointer"],
        ["-fno-optimize-sibling-calls"],
        ["-fno-inline"],
        ["-g"],
        ["-fPIC", "-fno-pie"],
        ["-ffunction-sections"],
        ["-funroll-loops", "-fno-strict-aliasing", "-ftrivial-auto-var-init=zero"],
    ]
    if compiler == "gcc":
        groups.append(["-fharden-conditional-branches", "-fharden-compares"])
    if compiler == "gcc" or not abi.is_riscv:
        groups.append(["-fzero-call-used-regs=used-gpr", "-fzero-call-used-regs=all-gpr"])
    if not abi.is_riscv:
        groups.append(["-mbranch-protection=standard", "-mbranch-protection=pac-ret"])
    elif not abi.is_embedded:
        groups.append(["-msave-restore"])
    return groups


def choose(seed: int, pins: Pins) -> Config:
    def dice(aspect: str) -> Random:
        # One stream for each, so that a pin changes nothing else.
        return Random(f"{seed} {aspect}")

    abi = ABIS[pins.abi] if pins.abi else dice("abi").choices([*WEIGHTS], [*WEIGHTS.values()])[0]
    compiler = pins.compiler or dice("compiler").choice(COMPILERS)
    route = pins.route or dice("route").choices(ROUTES, [4, 1])[0]
    # Mostly none or one, since many of them make tdopt hold back.
    options = dice("options")
    groups = options.sample(option_groups(abi, compiler), options.choice([0, 0, 0, 1, 1, 1, 1, 3]))
    flags = [options.choice(group) for group in groups] if pins.flags is None else pins.flags
    # The launcher can find a target by itself.
    finds_target = route == "cc" and dice("default target").random() < 0.3
    return Config(
        abi=abi,
        compiler=compiler,
        level=pins.level or dice("level").choices(LEVELS, [1, 4, 1, 2])[0],
        flags=tuple(flags),
        route=route,
        tdopt_level=pins.tdopt_level or dice("tdopt level").choices(LEVELS, [1, 4, 3, 2])[0],
        target="" if finds_target else dice("target").choice(abi.targets),
        lto=pins.lto,
    )
