"""Seeded C programs that leave the plain calling convention, and their runner.

A seed gives a `config.Config`, and `features` fill a `program.Program` for it: subject.c, which
tdopt rewrites, and rest.c and probes.s, which it never sees. `trial` builds the program with and
without tdopt, and `observations` compares what the two print. `support/` is linked into each.

`catalog` lists the ABIs. Other code asks an `abi.Abi` for facts, and only `spelling/`, `dialects`
and `passing` have a case for each family.

To test something new, write a function in `features/` and add it to the table there. It may
observe only what no correct optimizer changes. Then run `--self-check`.
"""
