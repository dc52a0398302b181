"""How a seed is built: the ABI, the compiler and its options, and the way through tdopt."""

from dataclasses import dataclass
from random import Random

import variants

from .abi import Abi, Family, Group, Has
from .catalog import WEIGHTS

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

    def offers(self, ability: Has) -> bool:
        return ability in self.abi.offer(self.compiler).has

    def has(self, prefix: str) -> bool:
        return any(flag.startswith(prefix) for flag in self.flags)


@dataclass(frozen=True)
class Pins:
    """What the user chose. The seed picks the rest."""

    abis: list[Abi]
    compiler: str | None
    level: str | None
    flags: list[str] | None
    route: str | None
    tdopt_level: str | None
    lto: str | None


COMMON_OPTIONS: list[Group] = [
    ("-fstack-protector-strong", "-fstack-protector-all"),
    ("-fno-omit-frame-pointer", "-fno-omit-frame-pointer", "-fomit-frame-pointer"),
    ("-fno-optimize-sibling-calls",),
    ("-fno-inline",),
    ("-g",),
    ("-ffunction-sections",),
    ("-funroll-loops", "-fno-strict-aliasing", "-ftrivial-auto-var-init=zero"),
]


def choose(seed: int, pins: Pins) -> Config:
    def dice(aspect: str) -> Random:
        # One stream for each, so that a pin changes nothing else.
        return Random(f"{seed} {aspect}")

    abi = dice("abi").choices(pins.abis, [WEIGHTS[each] for each in pins.abis])[0]
    compiler = pins.compiler or dice("compiler").choice(COMPILERS)
    route = pins.route or dice("route").choices(ROUTES, [4, 1])[0]
    # Mostly none or one, since many of them make tdopt hold back.
    options = dice("options")
    offered = [*COMMON_OPTIONS, *abi.offer(compiler).options]
    groups = options.sample(offered, options.choice([0, 0, 0, 1, 1, 1, 1, 3]))
    flags = [options.choice(group) for group in groups] if pins.flags is None else pins.flags
    # The launcher can find a target by itself.
    finds_target = route == "cc" and dice("default target").random() < 0.3
    # tdopt leaves clang's other links for MIPS alone, and says so.
    needs_thin = compiler == "clang" and abi.family is Family.MIPS
    return Config(
        abi=abi,
        compiler=compiler,
        level=pins.level or dice("level").choices(LEVELS, [1, 4, 1, 2])[0],
        flags=tuple(flags),
        route=route,
        tdopt_level=pins.tdopt_level or dice("tdopt level").choices(LEVELS, [1, 4, 3, 2])[0],
        target="" if finds_target else dice("target").choice(abi.targets),
        lto="thin" if pins.lto and needs_thin else pins.lto,
    )
