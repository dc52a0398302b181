//! Sets the flags by a comparison and reads them by branches, as a description has no load or store for them.

use crate::idioms;
use crate::semantics::Snapshot;
use std::collections::{BTreeMap, BTreeSet};
use tdopt_asm::BlockId;
use tdopt_asm::constant::Step;
use tdopt_asm::machine::{Features, Flow, Reg, RegSet, Target, mask};

const MOST_BITS: u16 = 8;

/// A value for each register of flags.
type Values = Vec<(Reg, u64)>;

pub(super) struct Flags {
    pub registers: RegSet,
    /// It sets them from two registers.
    pub setter: Step,
    /// For each state that it can give, its inputs.
    inputs: BTreeMap<Values, [u64; 2]>,
    pub branches: Vec<Step>,
    /// By which of the branches are taken.
    states: BTreeMap<Vec<bool>, Values>,
}

impl Flags {
    /// `None` if there are none, or if they cannot all be set and told apart. The branches go to `label`.
    pub fn find(
        target: &Target,
        features: Features,
        temporaries: [Reg; 2],
        label: BlockId,
    ) -> Option<Flags> {
        let (isa, machine) = (target.isa, (target, features));
        let all_branches =
            Vec::from_iter(idioms::instances(machine, Flow::Branch, (&[], &[]), label));
        let uses = all_branches
            .iter()
            .map(|branch| target.info(branch.0).implicit_uses);
        let registers =
            uses.fold(RegSet::EMPTY, |all, each| all | each) & target.variable_registers;
        let bits: u16 = registers.iter().map(|reg| isa[reg].width).sum();
        (1..=MOST_BITS).contains(&bits).then_some(())?;

        let every = Vec::from_iter((0..1 << bits).map(|mut number: u64| {
            Values::from_iter(registers.iter().map(|reg| {
                let value = number & mask(isa[reg].width as u8);
                number >>= isa[reg].width;
                (reg, value)
            }))
        }));
        let outcomes = |branches: &[Step], values: &Values| {
            Vec::from_iter(
                branches
                    .iter()
                    .map(|each| idioms::is_taken(target, each, values) == Some(true)),
            )
        };
        let told_apart = |branches: &[Step]| {
            BTreeSet::from_iter(every.iter().map(|values| outcomes(branches, values))).len()
        };
        let mut branches = Vec::new();
        while told_apart(&branches) < every.len() {
            let with = |branch: &&Step| told_apart(&[&branches[..], &[(*branch).clone()]].concat());
            let best = all_branches.iter().rev().max_by_key(with)?;
            (with(&best) > told_apart(&branches)).then_some(())?;
            branches.push(best.clone());
        }

        let outputs = Vec::from_iter(idioms::zeros(isa).chain([temporaries[0]]));
        let setters = idioms::instances(machine, Flow::Next, (&outputs, &temporaries), label)
            .filter(|step| (registers - target.info(step.0).implicit_defs).is_empty());
        let with_inputs =
            setters.map(|step| (reachable(target, &step, registers, temporaries), step));
        let (inputs, setter) = with_inputs.max_by_key(|each| each.0.len())?;
        (!inputs.is_empty()).then(|| Flags {
            registers,
            setter,
            inputs,
            states: BTreeMap::from_iter(
                every
                    .iter()
                    .map(|values| (outcomes(&branches, values), values.clone())),
            ),
            branches,
        })
    }

    /// What to give the setter, if it can make these flags.
    pub fn inputs_for(&self, state: &Snapshot) -> Option<[u64; 2]> {
        let values = self
            .registers
            .iter()
            .map(|reg| (reg, state.get(reg) as u64));
        self.inputs.get(&Values::from_iter(values)).copied()
    }

    pub fn deduce(&self, taken: &[bool], state: &mut Snapshot) {
        for &(reg, value) in self.states.get(taken).into_iter().flatten() {
            state.set(reg, value.into());
        }
    }
}

fn reachable(
    target: &Target,
    setter: &Step,
    registers: RegSet,
    from: [Reg; 2],
) -> BTreeMap<Values, [u64; 2]> {
    let ones = mask(target.isa.address_width);
    let edges = [0, 1, 2, ones / 2, ones / 2 + 1, ones - 1, ones];
    let pairs = edges
        .iter()
        .flat_map(|&first| edges.map(|second| [first, second]));
    BTreeMap::from_iter(pairs.filter_map(|pair| {
        let mut values = idioms::results(target, setter, &[(from[0], pair[0]), (from[1], pair[1])]);
        values.retain(|each| registers.contains(each.0));
        values.sort_unstable();
        (values.len() == registers.len()).then_some((values, pair))
    }))
}
