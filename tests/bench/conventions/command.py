"""Tests tdopt on seeded C programs that leave the plain calling convention.

Each seed picks an ABI, a compiler, options and a few features, and makes a program in two C files
with callees in assembly. One file goes through tdopt. The program must then print what it prints
without tdopt. A failure names the kinds of observation that differed, or one of these:

build-failure  tdopt failed, or what it wrote does not assemble or link
tdopt-warning  tdopt reported a fault of its own
bad-reference  the program fails without tdopt, which is the generator's fault or the compiler's

`--seeds N:1` with the same options repeats a seed. Needs the cross gcc, clang-22, lld-22 and
qemu-user.
"""

import argparse
import os
import resource
import shutil
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import variants

from .catalog import NAMES, named
from .config import COMPILERS, LEVELS, ROUTES, Config, Pins, choose
from .features import FEATURES, generate
from .toolchain import Runtimes
from .trial import WHOLE, Outcome, Trial

ROOT = Path(__file__).resolve().parents[3]
REASONS_SHOWN = 8


def seed_range(text: str) -> range:
    first, count = map(int, text.split(":"))
    if count < 1:
        raise ValueError(text)
    return range(first, first + count)


def parse_arguments() -> argparse.Namespace:
    style = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=style)
    add = parser.add_argument
    tdopt = os.environ.get("TDOPT", str(ROOT / "target/release/tdopt"))
    add("--tdopt", default=tdopt, help="default: $TDOPT, or else the release build")
    add("--seeds", type=seed_range, default="1:100", metavar="FIRST:COUNT", help="default: 1:100")
    add("--jobs", type=int, default=os.cpu_count())
    add("--keep", type=Path, metavar="DIR", help="put each failing seed's files in DIR/SEED")
    add(
        "--min-changed",
        type=float,
        default=50,
        metavar="PERCENT",
        help="fail if the code of fewer programs changed, for either compiler (default: 50)",
    )
    add(
        "--self-check",
        action="store_true",
        help="test the generator: use another level of the compiler in place of tdopt",
    )
    variants.add_arguments(parser)
    pin = parser.add_argument_group("choices that are otherwise the seed's").add_argument
    abis = f"ABIs or families to pick from: {', '.join(NAMES)}"
    pin("--abi", nargs="+", choices=NAMES, default=NAMES, metavar="NAME", help=abis)
    pin("--cc", choices=COMPILERS)
    pin("--level", choices=LEVELS, help="the compiler's")
    pin("--flags", type=str.split, help="the compiler's other options, as in --flags='-g -fPIC'")
    pin("--route", choices=ROUTES, help="tdopt cc, or -S and then tdopt opt")
    pin("--tdopt-level", choices=["O0", *LEVELS])
    names = [*FEATURES]
    pin("--features", nargs="+", choices=names, default=names, metavar="F", help=", ".join(names))
    args = parser.parse_args()
    if args.lto and args.route == "opt":
        parser.error("--lto needs --route cc")
    if args.profile and args.self_check:
        parser.error("--profile needs tdopt, which --self-check leaves out")
    args.route = "cc" if args.lto else args.route
    if args.self_check:
        args.tdopt = None
    elif found := shutil.which(args.tdopt):
        args.tdopt = Path(found).absolute()
    else:
        parser.error(f"{args.tdopt} is missing: run `cargo build --release`, or give --tdopt")
    return args


def try_seed(args: argparse.Namespace, runtimes: Runtimes, seed: int) -> tuple[Config, Outcome]:
    abis = named(args.abi)
    pins = Pins(abis, args.cc, args.level, args.flags, args.route, args.tdopt_level, args.lto)
    config = choose(seed, pins)
    program = generate(seed, config, args.features)
    with tempfile.TemporaryDirectory() as folder:
        trial = Trial(program, Path(folder), runtimes.objects(config.abi))
        outcome = trial.run(args.tdopt, args.profile)
        if outcome.differences and args.keep:
            shutil.copytree(folder, args.keep / str(seed), dirs_exist_ok=True)
    return config, outcome


def print_failure(seed: int, config: Config, outcome: Outcome) -> None:
    print(f"FAIL seed {seed}: {config}")
    first_of_kind = {each.kind: each.detail for each in reversed(outcome.differences)}
    for kind, detail in sorted(first_of_kind.items()):
        print(f"  {kind}: {detail.strip()}", flush=True)


def print_summary(outcomes: list[Outcome]) -> None:
    observed = Counter(kind for outcome in outcomes for kind in outcome.observed)
    failed = Counter(k for outcome in outcomes for k in {d.kind for d in outcome.differences})
    print(f"{'kind':18}{'seeds':>8}{'failed':>8}")
    for kind in sorted({*observed, *failed}, key=lambda kind: (-failed[kind], kind)):
        print(f"{kind:18}{observed[kind] or '':8}{failed[kind]:8}")
    failures = sum(bool(outcome.differences) for outcome in outcomes)
    print(f"{len(outcomes)} seeds, {failures} failed")


def print_treatments(outcomes: list[Outcome]) -> None:
    """The more code tdopt holds back from, the less a pass shows."""
    treated = sum((outcome.treated for outcome in outcomes), Counter[str]())
    if total := treated.total():
        whole, reports = treated.pop(WHOLE, 0), sum(bool(each.treated) for each in outcomes)
        print(f"tdopt cc treated {whole / total:.1%} of {total} instructions whole", end="")
        print(f", in the {reports} programs that it reported on")
        for reason, count in treated.most_common(REASONS_SHOWN):
            print(f"{count / total:8.1%} {reason}")


def changed_enough(compiler: str, outcomes: list[Outcome], min_percent: float) -> bool:
    """A tool that copies its input would pass every other check, and so would an empty profile."""
    changed = sum(outcome.is_changed and not outcome.lacks_profile for outcome in outcomes)
    print(f"{compiler}: the code changed in {changed} of {len(outcomes)} programs")
    is_enough = 100 * changed >= min_percent * len(outcomes)
    if not is_enough:
        print(f"FAIL {compiler}: that is under --min-changed {min_percent:g}")
    return is_enough


def main() -> int:
    args = parse_arguments()
    by_compiler: dict[str, list[Outcome]] = {}
    # A wrong program may well crash, and qemu would write a core file.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with tempfile.TemporaryDirectory() as shared, ThreadPoolExecutor(args.jobs) as pool:
        results = pool.map(partial(try_seed, args, Runtimes(Path(shared))), args.seeds)
        for seed, (config, outcome) in zip(args.seeds, results, strict=True):
            if outcome.differences:
                print_failure(seed, config, outcome)
            by_compiler.setdefault(config.compiler, []).append(outcome)
    outcomes = [outcome for group in by_compiler.values() for outcome in group]
    print_summary(outcomes)
    print_treatments(outcomes)
    enough = [changed_enough(cc, by_compiler[cc], args.min_changed) for cc in sorted(by_compiler)]
    return 0 if all(enough) and not any(outcome.differences for outcome in outcomes) else 1
