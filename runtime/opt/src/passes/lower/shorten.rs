//! Chooses the forms that only save bytes: those that set flags which are dead, branches that also
//! compare, and lists that also make room.

use super::reach::Addresses;
use super::{Lowerer, commute};
use crate::passes::Pass;
use tdopt_asm::machine::{Features, FusedBranch, Target, Variation};
use tdopt_asm::{Author, Marks, Operand, lists, template};
use tdopt_ir::analysis::flags::{self, FlagLiveness};
use tdopt_ir::analysis::liveness::Liveness;
use tdopt_ir::{BlockId, Flags, Function, Inst, compound, idiom};

/// How far an instruction may move up to where the flags are dead.
const WINDOW: usize = 8;

/// Writes each branch that also compares as the two, where the flags are dead, so that the passes see one kind.
pub(crate) fn part_fused_branches(target: &Target, function: &mut Function) {
    let fused = target.isa.lowering.fused_branches;
    if fused.is_empty() {
        return;
    }
    let liveness = FlagLiveness::new(target, function);
    for id in function.order.clone() {
        let Some(last) = function[id]
            .branch(target)
            .filter(|last| !last.flags.has(Flags::FROZEN) && liveness.leaving(function, id) == 0)
        else {
            continue;
        };
        let parted = fused.iter().find_map(|each| {
            let part = |to: &tdopt_asm::machine::Template| {
                Some(
                    Inst::new(
                        to.opcode,
                        template::convert(target, [&each.whole, to], last.opcode, &last.operands)?,
                    )
                    .at(last.origin),
                )
            };
            Some([
                part(&each.test)?,
                Inst {
                    flags: last.flags,
                    ..part(&each.branch)?
                },
            ])
        });
        if let Some(parted) = parted {
            function[id].insts.pop();
            function[id].insts.extend(parted);
        }
    }
}

impl Lowerer<'_> {
    pub(super) fn set_dead_flags(&mut self, function: &mut Function) {
        let target = self.target;
        function.features = Features(function.features.0 & !target.isa.lowering.spare_flags.0);
        let (liveness, features) = (FlagLiveness::new(target, function), function.features);
        for id in function.order.clone() {
            let mut live = liveness.leaving(function, id);
            self.tie_operands(function, id);
            let insts = &mut function[id].insts;
            for place in (0..insts.len()).rev() {
                if insts[place].flags.has(Flags::FROZEN) {
                    // It may have been frozen since it lost its flags, as the instructions of a delay loop are.
                    if target.isa[insts[place].opcode].is_virtual
                        && !insts[place].flags.has(Flags::IMPLIED)
                    {
                        self.choose_form(&mut insts[place], features, live);
                    }
                } else if !self.choose_form(&mut insts[place], features, live) {
                    move_above_flags(target, &mut insts[..=place]);
                    self.choose_form(&mut insts[place], features, live);
                }
                let inst = &mut insts[place];
                live = liveness.before(inst, live);
                if let Some((Variation::Testing, base)) = target.info(inst.opcode).record.varies {
                    inst.opcode = base;
                }
                // On a condition, the short encodings are those of the forms that leave the flags alone.
                let sets = |form: &tdopt_asm::machine::FlagForm| form.setting.opcode == inst.opcode;
                if inst.guard.is_some() && target.isa.lowering.flag_forms.iter().any(sets) {
                    inst.flags.set(Flags::LONG, true);
                }
            }
        }
    }

    /// Copies the first input to the result beforehand, for an instruction that has no text unless they are one.
    fn tie_operands(&mut self, function: &mut Function, id: BlockId) {
        let (target, changes) = (self.target, self.changes);
        for place in (0..function[id].insts.len()).rev() {
            let inst = function[id].insts[place].clone();
            if !target.info(inst.opcode).record.is_virtual
                || inst.is_fixed()
                || self.choose_form(&mut inst.clone(), function.features, 0)
            {
                continue;
            }
            let (Some(to), Some(from)) = (inst.result(target), inst.uses(target).next()) else {
                continue;
            };
            let mut tied = inst.clone();
            tied.map_uses(target, |var| if var == from { to } else { var });
            if inst.uses(target).all(|var| var != to)
                && self.choose_form(&mut tied.clone(), function.features, 0)
                && let Some(copy) = idiom::copy(target, function, to, from)
            {
                function[id]
                    .insts
                    .splice(place..=place, [copy.at(inst.origin), tied]);
            }
        }
        self.changes = changes;
    }

    /// Gives an instruction its shortest form that spoils no `live` flag. Says whether it then has any text.
    fn choose_form(&mut self, inst: &mut Inst, features: Features, live: u8) -> bool {
        let (target, written) = (self.target, self.written(inst));
        let (info, is_free) = (
            target.info(inst.opcode),
            self.chosen.contains(Pass::Shorten),
        );
        if !info.is_pure || target.isa.lowering.literal(inst.opcode).is_some() {
            return true;
        }
        let size = |form: &Inst| match target.isa[form.opcode].is_virtual {
            true => u32::MAX,
            false => form.size(target, features),
        };
        let exchanged = info
            .record
            .commutes
            .filter(|_| is_free || info.record.is_virtual)
            .map(|(a, b)| {
                let mut other = inst.clone();
                other.operands.swap(a.into(), b.into());
                other
            });
        let mut best = inst.clone();
        for plain in [inst.clone()].into_iter().chain(exchanged) {
            let forms = target
                .isa
                .lowering
                .flag_forms
                .iter()
                .filter(|form| form.plain.opcode == plain.opcode && plain.guard.is_none());
            let settings = forms.filter_map(|form| {
                let (opcode, record) = (form.setting.opcode, &target.isa[form.setting.opcode]);
                let is_wanted = is_free || info.record.is_virtual || written == Some(opcode);
                (is_wanted
                    && (live & !record.kept_flags == 0 || record.implicit_defs.is_empty())
                    && features.includes(record.requires))
                .then_some(())?;
                let operands = template::convert(
                    target,
                    [&form.plain, &form.setting],
                    plain.opcode,
                    &plain.operands,
                )?;
                Some(Inst {
                    opcode,
                    operands,
                    ..plain.clone()
                })
            });
            for form in [plain.clone()].into_iter().chain(settings) {
                if size(&form) < size(&best)
                    && template::go_together(&target.isa[form.opcode], &form.operands)
                {
                    best = form;
                }
            }
        }
        if !best.is_same_as(inst) && written != Some(best.opcode) {
            self.count(Pass::Shorten);
        }
        *inst = best;
        size(inst) != u32::MAX
    }

    /// Makes a push of the return address, and its pop, also take and release the words below it.
    pub(super) fn pad_lists(&mut self, function: &mut Function) {
        let target = self.target;
        let is_wanted = self.is_for_size
            && self.chosen.contains(Pass::Shorten)
            && function.is_lifted
            && function.terms.author == Author::Compiler
            // A longer pop would load the canary.
            && !function.insts().any(|inst| inst.flags.has(Flags::CANARY));
        if !is_wanted || target.isa.convention.padding_of_lists.is_none() {
            return;
        }
        // Callers may count on any register that the function has not changed so far.
        let unchanged = target.variable_registers - super::overwritten(target, function);
        let (liveness, mut after) = (Liveness::new(target, function), Vec::new());
        for id in function.order.clone() {
            liveness.after_each(target, function, id, &mut after);
            let insts = &mut function[id].insts;
            for place in (0..insts.len()).rev() {
                let Some(steps) = insts
                    .get(place)
                    .and_then(|whole| lists::class(target, whole.opcode))
                    .map(|_| compound::implied(&insts[place..]))
                else {
                    continue;
                };
                let is_push = insts[place + 1].stack_change < 0;
                let beside = if is_push {
                    Some(place + steps + 1)
                } else {
                    place.checked_sub(1)
                };
                let busy = if is_push {
                    Default::default()
                } else {
                    after[place + steps] | insts[place + steps].reads(target) | unchanged
                };
                if let Some((beside, padded)) = beside.and_then(|at| {
                    Some((
                        at,
                        self.padded(&insts[place..=place + steps], insts.get(at)?, busy)?,
                    ))
                }) {
                    insts.splice(place.min(beside)..=(place + steps).max(beside), padded);
                    self.count(Pass::Shorten);
                }
            }
        }
    }

    /// A list that also does what `adjustment` does, with registers that are not `busy`.
    fn padded(
        &self,
        list: &[Inst],
        adjustment: &Inst,
        busy: tdopt_asm::machine::RegSet,
    ) -> Option<Vec<Inst>> {
        let (target, convention, whole) = (self.target, &self.target.isa.convention, &list[0]);
        let own: i32 = list.iter().map(|step| step.stack_change).sum();
        let holds_link = list.iter().any(|step| {
            step.flags.has(Flags::SAVE | Flags::RESTORE)
                && (step.own_reads(target) | step.own_writes(target))
                    .contains(convention.return_address)
        });
        let is_adjustment = adjustment.sum(target).is_some()
            && !adjustment.is_fixed()
            && adjustment.stack_change.signum() == own.signum();
        (holds_link
            && own != 0
            && is_adjustment
            && whole.guard.is_none()
            && whole.operands.len() == 1)
            .then_some(())?;
        let (class, old) = (
            lists::class(target, whole.opcode)?,
            whole.operands[0].imm()?,
        );
        // They must come before all the others, and so lie below them.
        let first = lists::members(target, class, old)
            .next()
            .map(|member| member.0);
        let below = lists::members(target, class, !0)
            .map(|member| member.0)
            .take_while(|&reg| !convention.preserved.contains(reg) && Some(reg) != first);
        let free = Vec::from_iter(below.filter(|&reg| !busy.contains(reg)));
        let extra = &free[free.len().checked_sub(
            (adjustment.stack_change / target.word_bytes()).unsigned_abs() as usize,
        )?..];
        let new = Operand::Imm(old | lists::of(target, class, extra.iter().copied().collect())?);
        let mut insts = list.to_vec();
        insts[0].operands[0] =
            template::fit(target, target.isa[whole.opcode].operands[0].kind, new)?;
        let step = Inst {
            flags: Flags::FROZEN | Flags::IMPLIED,
            ..adjustment.clone()
        };
        insts.insert(if own < 0 { insts.len() } else { 1 }, step);
        Some(insts)
    }

    /// Joins a test and its branch, where the result reaches. Code only shrinks by that, so all else still does.
    pub(super) fn fuse_branches(&mut self, function: &mut Function) {
        let target = self.target;
        if target.isa.lowering.fused_branches.is_empty() {
            return;
        }
        let (liveness, addresses) = (
            FlagLiveness::new(target, function),
            Addresses::new(target, self.source, function),
        );
        for id in function.order.clone() {
            let found = target
                .isa
                .lowering
                .fused_branches
                .iter()
                .find_map(|each| fused(target, each, function, id));
            let Some((test, whole)) = found.filter(|_| liveness.leaving(function, id) == 0) else {
                continue;
            };
            let was_so = self.written(&whole) == Some(whole.opcode);
            // The assembler has found the input's own to reach.
            let is_unchanged =
                was_so && self.chosen.is_empty() && !self.is_marked(&whole, Marks::IMPLIED);
            if is_unchanged
                || ((was_so || self.chosen.contains(Pass::Shorten))
                    && addresses.reaches(target, function, id, &whole))
            {
                let insts = &mut function[id].insts;
                insts.pop();
                insts.remove(test);
                insts.push(whole);
                if !was_so {
                    self.count(Pass::Shorten);
                }
            }
        }
    }
}

/// The place of the test of a block's branch, and the branch that does both.
fn fused(
    target: &Target,
    form: &FusedBranch,
    function: &Function,
    id: BlockId,
) -> Option<(usize, Inst)> {
    let (branch, body) = function[id].insts.split_last()?;
    let second = template::recognize(&form.branch, branch.opcode, &branch.operands)
        .filter(|_| branch.destination().is_some())?;
    let place = body
        .iter()
        .rposition(|inst| flags::are_written(target, inst))?;
    let (test, between) = (&body[place], &body[place + 1..]);
    let first = template::recognize(&form.test, test.opcode, &test.operands)?;
    let minds = |inst: &Inst| inst.guard.is_some() || !commute(target, test, inst);
    (test.guard.is_none() && !test.is_fixed() && !branch.is_fixed() && !between.iter().any(minds))
        .then_some(())?;
    let variables = Vec::from_iter(
        first
            .into_iter()
            .zip(second)
            .map(|(a, b)| a.or(b).unwrap_or(Operand::Imm(0))),
    );
    let whole = Inst::of(target, &form.whole, &variables)
        .filter(|whole| function.has(target, whole.opcode))?;
    Some((place, whole.at(branch.origin)))
}

/// Moves the last instruction up past the one that last set the flags, if nothing on the way minds.
fn move_above_flags(target: &Target, insts: &mut [Inst]) {
    let (last, earlier) = insts.split_last().expect("there is one");
    let passed = earlier
        .iter()
        .rev()
        .take(WINDOW)
        .take_while(|other| commute(target, other, last));
    if let Some(distance) = passed
        .into_iter()
        .position(|other| flags::are_written(target, other))
    {
        let start = earlier.len() - 1 - distance;
        insts[start..].rotate_right(1);
    }
}
