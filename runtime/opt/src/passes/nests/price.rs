//! What a nest is expected to cost once it is lowered, allocated and scheduled.

use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};
use tdopt_asm::machine::{Opcode, Target};
use tdopt_ir::nest::{Access, Condition, Loop, Nest, Polynomial, Statement, Step, Trips, each};
use tdopt_ir::{Flags, Var, cost, tuning};

/// For each entry to the nest, in both cases of [`Trips`].
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Price {
    pub cycles: Trips,
    /// The part of those that the data cache loses.
    pub misses: Trips,
    pub instructions: u32,
    /// How many of those save or restore a register.
    pub saves: u32,
    /// The odds that its arrays are aligned as it requires.
    pub odds: f32,
}

impl Price {
    fn add(&mut self, runs: Trips, cycles: f32, instructions: u32) {
        (0..2).for_each(|case| self.cycles[case] += runs[case] * cycles);
        self.instructions += instructions;
    }
}

#[derive(Clone, Copy)]
pub(super) struct Pricer<'a> {
    pub target: &'a Target,
    /// How many values fit in registers, and how many do with none to save.
    pub registers: [usize; 2],
    pub has_hardware_loops: bool,
    pub steps_freely: bool,
    /// The cycles that each entry to an inner loop spends on tests that a nest would make once.
    pub tests: f32,
}

/// Whether a loop has straight code, or that and such loops, so that the core can count it.
pub(super) fn suits_hardware(target: &Target, own: &Loop) -> bool {
    let mut inner = own.body.iter().filter_map(Statement::as_loop);
    own.height() < target.isa.hardware_loops.len().min(2)
        && !own.has_choice()
        && inner.all(|each| !each.has_choice())
}

impl Pricer<'_> {
    pub fn price(&self, nest: &Nest) -> Price {
        let mut price = Price {
            odds: 1.0,
            ..Price::default()
        };
        for step in &nest.scope.setup {
            let instructions = match step {
                Step::Require(Condition::Apart { low, high, .. }) => {
                    3 + (low.terms.len() + high.minus(low).terms.len()) as u32
                }
                Step::Require(Condition::Small { .. }) => 3,
                Step::Require(Condition::Aligned(value, _)) if !nest.scope.is_size(value) => {
                    price.odds *= tuning::ALIGNED_ARRAYS;
                    2
                }
                _ => 1,
            };
            price.add([1.0; 2], instructions as f32, instructions);
        }
        let saved = self
            .list(&nest.body, &[], [1.0; 2], &mut price)
            .min(self.registers[0])
            .saturating_sub(self.registers[1]);
        price.saves = 2 * saved as u32;
        price.add([1.0; 2], price.saves as f32, price.saves);
        price
    }

    /// Returns how many registers the loops in it need.
    fn list(&self, list: &[Statement], around: &[&Loop], runs: Trips, price: &mut Price) -> usize {
        let (target, mut registers) = (self.target, 0);
        // The steps of a loop's pointers fill some of the idle cycles.
        let filled = f32::from(!self.steps_freely && !around.is_empty());
        price.add(runs, (self.stalls(list) - filled).max(0.0), 0);
        for statement in list {
            match statement {
                Statement::Compute(inst) => price.add(runs, self.issue(inst.opcode), 1),
                Statement::Linear(_, sum) => {
                    let is_own = around.last().is_some_and(|own| sum.has(own.index));
                    price.add(runs, f32::from(is_own), u32::from(!sum.is_zero()));
                }
                Statement::Access(access) => {
                    let penalty = target
                        .core
                        .misaligned_penalty
                        .filter(|_| access.may_be_misaligned);
                    price.add(
                        runs,
                        1.0 + f32::from(penalty.unwrap_or(0)) * (1.0 - tuning::ALIGNED_ARRAYS),
                        1,
                    );
                }
                Statement::Choice(choice) => {
                    let copies = choice.joins.len().min(2);
                    price.add(
                        runs,
                        1.0 + (self.penalty(false) + copies as f32) / 2.0,
                        1 + copies as u32,
                    );
                    for (arm, odds) in choice.arms.iter().zip([choice.odds, 1.0 - choice.odds]) {
                        registers = registers.max(self.list(
                            arm,
                            around,
                            runs.map(|runs| runs * odds),
                            price,
                        ));
                    }
                }
                Statement::Loop(own) => {
                    registers = registers.max(self.of_loop(own, around, runs, price))
                }
            }
        }
        registers
    }

    fn of_loop(&self, own: &Loop, around: &[&Loop], entries: Trips, price: &mut Price) -> usize {
        let (target, runs) = (
            self.target,
            [0, 1].map(|case| entries[case] * own.trips[case]),
        );
        let is_innermost = own.height() == 0;
        // An outer loop has one pointer for each array, and an innermost one has one for each row.
        let mut pointers: Vec<(usize, &Polynomial, Polynomial)> = Vec::new();
        each(&own.body, &mut |statement| {
            let stream = statement
                .as_access()
                .map_or(usize::MAX, |access| access.stream);
            if let Some(sum) = statement.polynomial().filter(|sum| sum.has(own.index))
                && !pointers
                    .iter()
                    .any(|each| each.1.terms == sum.terms || (!is_innermost && each.0 == stream))
            {
                pointers.push((stream, sum, sum.step(own.index)));
            }
        });
        let strides = FxHashSet::from_iter(
            pointers
                .iter()
                .map(|each| &each.2)
                .filter(|step| step.as_number().is_none()),
        );
        let is_counted = self.has_hardware_loops && suits_hardware(target, own);
        let needs_counter = pointers.iter().all(|each| each.2.as_number().is_none());
        let steps = if self.steps_freely && is_innermost {
            0
        } else {
            pointers.len()
        };
        let each_time = steps
            + copies(target, own)
            + if is_counted {
                0
            } else {
                1 + usize::from(needs_counter)
            };
        let penalty = if is_counted { 0.0 } else { self.penalty(true) };
        price.add(runs, each_time as f32 + penalty, each_time as u32);
        let once = pointers.len() + own.carried.len() / 2 + 1;
        let tests = if around.is_empty() { 0.0 } else { self.tests };
        price.add(entries, once as f32 + tests - penalty, once as u32);
        let lost = self.misses(own, around.last().copied());
        price.add(runs, lost, 0);
        (0..2).for_each(|case| price.misses[case] += runs[case] * lost);
        let inner = self.list(&own.body, &[around, &[own]].concat(), runs, price);
        let held = pointers.len() + strides.len() + 1 + most_live(target, own, is_innermost);
        let spilled = (inner + held).saturating_sub(self.registers[0]).min(held);
        price.add(
            runs,
            tuning::SPILL_IN_A_LOOP * spilled as f32,
            2 * spilled as u32,
        );
        inner + held
    }

    fn issue(&self, opcode: Opcode) -> f32 {
        (cost::cycles(self.target, opcode) - cost::exposed_delay(self.target, opcode)) as f32
    }

    /// What a taken branch loses.
    fn penalty(&self, is_backward: bool) -> f32 {
        let target = self.target;
        let branch = target
            .opcodes()
            .find(|&opcode| target.isa[opcode].opposite.is_some());
        let timing = branch.map(|opcode| target.timing_of(opcode));
        timing.map_or(0.0, |each| {
            if is_backward {
                each.backward
            } else {
                each.forward
            }
            .taken
            .into()
        })
    }

    /// The cycles that the code between branches waits, if each cycle starts the first statement that
    /// is ready. An access stays behind a store.
    fn stalls(&self, list: &[Statement]) -> f32 {
        let (target, mut lost) = (self.target, 0);
        for block in list.split_inclusive(|statement| !statement.parts().is_empty()) {
            let (mut ready, mut stored, mut busy) =
                (FxHashMap::<Var, usize>::default(), 0, FixedBitSet::new());
            for statement in block
                .iter()
                .filter(|each| !matches!(each, Statement::Linear(..)))
            {
                let inputs = statement
                    .inputs(target)
                    .into_iter()
                    .filter_map(|var| ready.get(&var).copied());
                let inst = match statement {
                    Statement::Compute(inst) | Statement::Access(Access { like: inst, .. }) => {
                        Some(inst)
                    }
                    _ => None,
                };
                let accesses = inst.is_some_and(|inst| target.info(inst.opcode).accesses_memory());
                let mut start = inputs.fold(if accesses { stored } else { 0 }, usize::max);
                while busy.contains(start) {
                    start += 1;
                }
                busy.grow_and_insert(start);
                if statement.is_store(target) {
                    stored = start + 1;
                }
                let timing = inst.map(|inst| target.timing_of(inst.opcode));
                let latency = timing.map_or(1, |each| {
                    usize::from(each.latency.saturating_sub(each.stall))
                });
                ready.extend(
                    statement
                        .defs(target)
                        .into_iter()
                        .map(|var| (var, start + latency)),
                );
            }
            lost += busy.count_zeroes(..);
        }
        lost as f32
    }

    /// The cycles that each iteration's own accesses lose to the data cache.
    fn misses(&self, own: &Loop, parent: Option<&Loop>) -> f32 {
        let (core, cache) = (self.target.core, self.target.core.data_cache);
        if cache.bytes == 0 {
            return 0.0;
        }
        let accesses = own.body.iter().filter_map(Statement::as_access);
        let fetching = accesses.filter(|each| {
            (!each.is_store || core.allocates_on_store) && each.address.has(own.index)
        });
        let (all, line) = (Vec::from_iter(fetching), f32::from(cache.line_bytes));
        let share = |step: Polynomial| {
            step.as_number()
                .map_or(1.0, |bytes| (bytes.unsigned_abs() as f32 / line).min(1.0))
        };
        let shares_line = |one: &Access, other: &Access| {
            one.address.terms == other.address.terms
                && one.address.constant.abs_diff(other.address.constant) < cache.line_bytes.into()
        };
        let is_first = Vec::from_iter((0..all.len()).map(|place| {
            !all[..place]
                .iter()
                .any(|other| shares_line(all[place], other))
        }));
        let strided = all
            .iter()
            .zip(&is_first)
            .filter(|each| *each.1 && share(each.0.address.step(own.index)) == 1.0);
        let count = own
            .count
            .as_number()
            .map_or(own.trips[0].max(own.trips[1]), |count| count as f32);
        let is_short = count * strided.count() as f32 <= tuning::TILE as f32;
        let kept = if is_short { 1.0 } else { tuning::LINES_KEPT };
        let (mut lines, mut switches) = (0.0, 0);
        for (place, access) in all.iter().enumerate() {
            let step = access.address.step(own.index);
            let (own_share, again) = (
                share(step.clone()),
                parent.map_or(1.0, |outer| share(access.address.step(outer.index))),
            );
            if is_first[place] {
                lines += own_share.min(own_share * (1.0 - kept) + again * kept);
            }
            let is_rival = |other: &Access| {
                other.stream != access.stream && other.address.step(own.index) == step
            };
            let follows = place > 0
                && access.like.flags.has(Flags::GROUPED)
                && all[place - 1].stream == access.stream;
            switches +=
                usize::from(!follows && own_share < 1.0 && all.iter().any(|other| is_rival(other)));
        }
        let conflicts = if cache.ways == 1 {
            tuning::CACHE_CONFLICTS * switches as f32
        } else {
            0.0
        };
        (lines + conflicts) * f32::from(cache.miss_penalty)
    }
}

/// How many carried values cannot be computed in their own registers.
fn copies(target: &Target, own: &Loop) -> usize {
    let is_copied = |current: Var, next: Var| match own
        .body
        .iter()
        .position(|each| each.defs(target).contains(&next))
    {
        Some(place) => {
            own.body[place + 1..]
                .iter()
                .any(|each| each.reads(target).contains(&current))
                || own.carried.iter().any(|each| each.next == current)
        }
        None => next != current,
    };
    own.carried
        .iter()
        .filter(|each| is_copied(each.current, each.next))
        .count()
}

/// The most values that a body holds at once, with its invariants. Those of an outer loop's that
/// go through its inner loops count there.
fn most_live(target: &Target, own: &Loop, is_innermost: bool) -> usize {
    let mut live = FxHashSet::from_iter(own.carried.iter().map(|each| each.next));
    let (mut most, mut steady) = (0, FxHashSet::default());
    for statement in own.body.iter().rev() {
        statement
            .defs(target)
            .iter()
            .for_each(|var| _ = live.remove(var));
        if !is_innermost && statement.parts().iter().flatten().next().is_some() {
            most = most.max(live.len());
        }
        steady.extend(statement.polynomial().filter(|sum| {
            statement.as_access().is_none() && !sum.has(own.index) && !sum.is_zero()
        }));
        let mut inside = Vec::new();
        statement
            .parts()
            .iter()
            .for_each(|part| each(part, &mut |inner| inside.extend(inner.defs(target))));
        let reads = if is_innermost {
            statement.reads(target)
        } else {
            statement.inputs(target).to_vec()
        };
        live.extend(
            reads
                .into_iter()
                .filter(|var| var.is_virtual() && !inside.contains(var)),
        );
        if is_innermost {
            most = most.max(live.len());
        }
    }
    own.carried
        .iter()
        .for_each(|each| _ = live.remove(&each.current));
    // The invariants are live throughout, and the walk met them only at their uses.
    most + steady.len() + if is_innermost { live.len() / 2 } else { 0 }
}
