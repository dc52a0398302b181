//! Improves a colouring by local search: gives a value a register that spares a copy or shortens an
//! instruction, and moves the few neighbours that stand in its way.
//!
//! Invariant: neighbours have different registers, and no register comes to need saving.
//! Ends because: the rounds are few, and each move lowers the price.

use super::Style;
use smallvec::SmallVec;
use tdopt_asm::machine::{Reg, RegSet, Target};
use tdopt_asm::template;
use tdopt_ir::{Flags, Function, Inst, Operands, Var, VarMap, tuning};

const MOST_ROUNDS: usize = 3;
const MOST_DISPLACED: usize = 3;
/// A value with more instructions or neighbours than these stays where it is.
const MOST_SITES: usize = 96;
const MOST_NEIGHBOURS: usize = 600;
/// A smaller gain is rounding.
const LEAST_GAIN: f32 = 1e-4;

/// The registers that each value may get, and those that it would like.
#[derive(Clone, Copy, Default)]
pub(super) struct Choices {
    pub allowed: RegSet,
    pub compact: RegSet,
}

struct Search<'a> {
    target: &'a Target,
    function: &'a Function,
    style: Style,
    neighbours: &'a VarMap<Vec<Var>>,
    choices: &'a VarMap<Choices>,
    /// The instructions whose price depends on each value's register, with their weights.
    sites: VarMap<Vec<(&'a Inst, f32)>>,
    colours: &'a mut VarMap<Option<Reg>>,
}

pub(super) fn improve(
    target: &Target,
    function: &Function,
    neighbours: &VarMap<Vec<Var>>,
    choices: &VarMap<Choices>,
    colours: &mut VarMap<Option<Reg>>,
    style: Style,
) {
    let mut sites: VarMap<Vec<(&Inst, f32)>> = function.per_var(Vec::new());
    for (_, block) in function.laid_out() {
        for inst in block
            .insts
            .iter()
            .filter(|inst| !inst.flags.has(Flags::PLACEHOLDER))
        {
            let mut forms = target.info(inst.opcode).record.short_forms.iter();
            if inst.copied(target).is_some()
                || forms.any(|form| function.features.includes(form.requires))
            {
                for var in inst
                    .operands
                    .iter()
                    .filter_map(|operand| operand.used())
                    .filter(|var| var.is_virtual())
                {
                    if !sites[var]
                        .last()
                        .is_some_and(|last| std::ptr::eq(last.0, inst))
                    {
                        sites[var].push((inst, block.weight));
                    }
                }
            }
        }
    }
    let mut search = Search {
        target,
        function,
        style,
        neighbours,
        choices,
        sites,
        colours,
    };
    for _ in 0..MOST_ROUNDS {
        let vars = choices.keys().filter(|var| var.is_virtual());
        if vars.filter(|&var| search.improve(var)).count() == 0 {
            break;
        }
    }
}

impl Search<'_> {
    fn register(&self, var: Var) -> Option<Reg> {
        var.physical().or(self.colours[var])
    }

    fn price(&self, var: Var) -> f32 {
        let of_site = |&(inst, weight): &(&Inst, f32)| {
            let copied = inst.copied(self.target);
            if copied.is_some_and(|(to, from)| self.register(to) == self.register(from)) {
                return 0.0;
            }
            let placed = inst.operands.iter().map(|&operand| {
                operand
                    .used()
                    .and_then(|var| self.register(var))
                    .map_or(operand, Into::into)
            });
            let bytes = template::size(
                self.target,
                self.function.features,
                inst.opcode,
                &Operands::from_iter(placed),
            ) as f32;
            let cycles = copied.map_or(0.0, |_| weight);
            match self.style.is_for_size {
                true => bytes + tuning::CYCLE_FOR_SIZE as f32 * cycles,
                false => {
                    cycles + self.style.price_of_byte.unwrap_or(tuning::BYTE_FOR_SPEED) * bytes
                }
            }
        };
        self.sites[var].iter().map(of_site).sum()
    }

    /// Gives a value another register, and returns what that adds to the price.
    fn assign(&mut self, var: Var, reg: Reg) -> f32 {
        let before = self.price(var);
        self.colours[var] = Some(reg);
        self.price(var) - before
    }

    fn can_move(&self, var: Var) -> bool {
        self.colours[var].is_some_and(|own| self.choices[var].allowed.contains(own))
            && self.sites[var].len() <= MOST_SITES
            && self.neighbours[var].len() <= MOST_NEIGHBOURS
    }

    /// The registers that might make its instructions cheaper.
    fn wishes(&self, var: Var) -> RegSet {
        let operands = self.sites[var].iter().flat_map(|site| &site.0.operands);
        let beside: RegSet = operands
            .filter_map(|operand| self.register(operand.used()?))
            .collect();
        (beside | self.choices[var].compact) & self.choices[var].allowed
    }

    fn improve(&mut self, var: Var) -> bool {
        let Some(own) = self.colours[var].filter(|_| self.can_move(var)) else {
            return false;
        };
        let price = self.price(var);
        for reg in (self.wishes(var) - RegSet::of(own)).iter() {
            self.colours[var] = Some(reg);
            let change = self.price(var) - price;
            if change < -LEAST_GAIN && self.make_room(var, reg, change) {
                return true;
            }
        }
        self.colours[var] = Some(own);
        false
    }

    /// Moves the neighbours that have `reg`, unless that costs all that `change` gains.
    fn make_room(&mut self, var: Var, reg: Reg, mut change: f32) -> bool {
        let others = self.neighbours[var].iter().copied();
        let displaced: SmallVec<[Var; 4]> = others
            .filter(|&other| self.colours[other] == Some(reg))
            .take(MOST_DISPLACED + 1)
            .collect();
        if displaced.len() > MOST_DISPLACED || !displaced.iter().all(|&other| self.can_move(other))
        {
            return false;
        }
        for &other in &displaced {
            change += self
                .best_free(other)
                .map_or(f32::INFINITY, |free| self.assign(other, free));
        }
        let gains = change < -LEAST_GAIN;
        displaced
            .iter()
            .filter(|_| !gains)
            .for_each(|&other| self.colours[other] = Some(reg));
        gains
    }

    fn best_free(&mut self, var: Var) -> Option<Reg> {
        let taken: RegSet = self.neighbours[var]
            .iter()
            .filter_map(|&other| self.colours[other])
            .collect();
        let (free, own) = (self.choices[var].allowed - taken, self.colours[var]);
        let class = self.target.isa.banks[usize::from(self.function.var(var).bank)].class;
        let mut preferred = self.target.isa[class].members.iter().map(|member| member.0);
        let any = preferred.find(|&reg| free.contains(reg))?;
        let mut best = (f32::INFINITY, any);
        for reg in [any].into_iter().chain((self.wishes(var) & free).iter()) {
            self.colours[var] = Some(reg);
            let price = self.price(var);
            best = if price < best.0 { (price, reg) } else { best };
        }
        self.colours[var] = own;
        Some(best.1)
    }
}
