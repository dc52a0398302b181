//! Reads conditional instructions, and the prefixes that govern them.
//!
//! Where all of a prefix's instructions only compute, each becomes a form that takes the condition.
//! Otherwise some are control flow, and the reader adds branches round them, and labels, with no text.

use super::instruction::Parsed;
use super::reader::Reader;
use super::{Kind, Marks, Operand, Operands, Source, SymbolRef, template};
use crate::machine::{Flow, Opcode, Predication, RegSet, Target, Variation};

/// How far an instruction with the opposite condition is looked for, in statements.
const WINDOW: u32 = 48;

#[derive(Default)]
pub(super) struct Predicates {
    open: Option<Governed>,
    /// Loads of literals, each with the condition that it takes once its value is known.
    pub literals: Vec<(u32, u8)>,
}

/// The instructions of one prefix.
struct Governed {
    prefix: u32,
    conditions: Vec<u8>,
    /// Those that have been read. Two blank statements stand before each.
    members: Vec<u32>,
}

impl Governed {
    fn is_complete(&self) -> bool {
        self.members.len() == self.conditions.len()
    }
}

impl Reader<'_, '_> {
    pub fn expected_condition(&self, marks: Marks) -> Option<u8> {
        let open = self
            .predicates
            .open
            .as_ref()
            .filter(|_| !marks.has(Marks::INLINE_ASSEMBLY))?;
        open.conditions.get(open.members.len()).copied()
    }

    /// Takes note of an instruction that is about to be added. Gives its kind, if it is a prefix.
    pub fn predicate(&mut self, parsed: &Parsed, marks: &mut Marks) -> Option<Kind> {
        let predication = self.target.isa.lowering.predication?;
        let prefix = predication
            .prefixes
            .iter()
            .find(|each| each.0 == parsed.opcode);
        if marks.has(Marks::INLINE_ASSEMBLY) {
            return prefix.map(|_| Kind::UnknownInstruction);
        }
        if let Some(&(_, pattern)) = prefix {
            let own = parsed.operands[0].imm()? as u8;
            let conditions = pattern.iter().map(|&is_same| {
                if is_same {
                    own
                } else {
                    predication.opposite(own)
                }
            });
            self.finish_predicates();
            self.predicates.open = Some(Governed {
                prefix: self.index(),
                conditions: conditions.collect(),
                members: Vec::new(),
            });
            marks.set(Marks::ABSORBED, true);
            return Some(Kind::Harmless);
        }
        // A compiler's branch to a function is a tail call on a condition.
        let condition = predication
            .condition(parsed.opcode)
            .filter(|_| self.source.is_compiler_output);
        if let Some(condition) = condition
            .filter(|_| self.predicates.open.is_none() && !self.is_local(parsed.operands[0]))
        {
            self.predicates.open = Some(Governed {
                prefix: self.index(),
                conditions: vec![condition],
                members: Vec::new(),
            });
        }
        if self.predicates.open.is_some() {
            self.imply(self.start, Kind::Blank);
            self.imply(self.start, Kind::Blank);
            let index = self.index();
            self.predicates.open.as_mut()?.members.push(index);
            marks.set(Marks::BOUND.with(Marks::GOVERNED), true);
        }
        None
    }

    fn is_local(&self, destination: Operand) -> bool {
        destination
            .symbol()
            .is_some_and(|to| self.source.symbols[to.symbol].is_temporary())
    }

    /// To follow each statement.
    pub fn follow_predicates(&mut self) {
        let index = self.index() - 1;
        let Some(open) = self
            .predicates
            .open
            .as_ref()
            .filter(|open| open.prefix != index)
        else {
            return;
        };
        match self.source.statements[index as usize].kind {
            Kind::Label(_) => self.source.mark(index, Marks::BOUND),
            Kind::Blank | Kind::LineNumber | Kind::Unwind => {}
            Kind::Harmless
                if !self.source.statements[index as usize]
                    .marks
                    .has(Marks::ABSORBED) => {}
            Kind::Instruction { .. } if open.members.last() == Some(&index) => {}
            _ => {
                self.source.mark(index, Marks::UNCLEAR);
                self.finish_predicates();
            }
        }
    }

    /// Gives up on a prefix that lacks some of its instructions.
    pub fn finish_predicates(&mut self) {
        if let Some(open) = self.predicates.open.take() {
            for index in open.members.into_iter().chain([open.prefix]) {
                self.source.mark(index, Marks::UNCLEAR);
            }
        }
    }

    /// To come before each statement, which starts at `position`.
    pub fn close_predicates(&mut self, position: u32) {
        let (target, lowering) = (self.target, &self.target.isa.lowering);
        let Some((predication, open)) = lowering
            .predication
            .zip(self.predicates.open.take_if(|open| open.is_complete()))
        else {
            return;
        };
        let mut members = Vec::from_iter(open.members.iter().zip(&open.conditions).map(
            |(&index, &condition)| {
                let (opcode, operands) =
                    self.source.instruction(target, index).expect("it was read");
                Member {
                    index,
                    condition,
                    opcode,
                    operands: operands.into(),
                }
            },
        ));
        let last = members.last_mut().expect("a prefix governs something");
        if predication.condition(last.opcode) == Some(last.condition) {
            last.opcode = target.isa.jump.opcode;
            self.source
                .set_instruction(last.index, last.opcode, &last.operands);
        }
        let transfers = |member: &Member| target.final_flow(member.opcode) != Flow::Next;
        let is_odd = |member: &Member| {
            !target.isa[member.opcode].is_predicable
                || target.final_flow(member.opcode) == Flow::Branch
        };
        if members.iter().any(is_odd) || members.iter().rev().skip(1).any(transfers) {
            return self.source.mark(open.prefix, Marks::UNCLEAR);
        }
        let is_branch = |last: &mut Member| {
            last.opcode == target.isa.jump.opcode && self.is_local(last.operands[0])
        };
        let branch = members.pop_if(is_branch);
        if let Some(branch) = &branch {
            self.source.set_instruction(
                branch.index,
                predication.branch(branch.condition),
                &branch.operands,
            );
        }
        let is_literal = |member: &Member| {
            lowering.literals.iter().any(|each| {
                each.load == member.opcode && target.info(each.constant).conditional.is_some()
            })
        };
        if members
            .iter()
            .all(|member| is_literal(member) || target.info(member.opcode).conditional.is_some())
        {
            for mut member in members {
                let Some(conditional) = target.info(member.opcode).conditional else {
                    self.predicates
                        .literals
                        .push((member.index, member.condition));
                    continue;
                };
                member.operands.push(Operand::Imm(member.condition.into()));
                self.source
                    .set_instruction(member.index, conditional, &member.operands);
            }
            return;
        }
        let end = branch.map_or_else(
            || {
                self.imply(position, Kind::Blank);
                self.index() - 1
            },
            |branch| branch.index - 2,
        );
        add_branches(target, &mut self.source, &predication, &members, end);
    }

    /// Where a register is set on a condition and then on the opposite one, its old value is not needed.
    pub fn overwrite_outright(&mut self) {
        let target = self.target;
        let Some(predication) = target.isa.lowering.predication else {
            return;
        };
        for index in 0..self.index() {
            let Some((base, operands, condition)) = conditional(target, &self.source, index) else {
                continue;
            };
            let info = target.info(base);
            let Some(result) = info
                .result
                .filter(|_| !target.timing_of(base).depends_on_data)
                .map(|_| info.writes(operands))
            else {
                continue;
            };
            if is_overwritten(
                target,
                &self.source,
                index,
                result,
                condition,
                predication.opposite(condition),
            ) {
                let operands = Operands::from_slice(operands);
                self.source.set_instruction(index, base, &operands);
            }
        }
    }
}

struct Member {
    index: u32,
    condition: u8,
    opcode: Opcode,
    operands: Operands,
}

/// The plain form of a statement that takes a condition, with its operands and that condition.
fn conditional<'s>(
    target: &Target,
    source: &'s Source,
    index: u32,
) -> Option<(Opcode, &'s [Operand], u8)> {
    let (opcode, operands) = source.instruction(target, index)?;
    let (Variation::Conditional, base) = target.isa[opcode].varies? else {
        return None;
    };
    let (condition, others) = operands.split_last()?;
    Some((base, others, condition.imm()? as u8))
}

/// Whether an instruction after `first` sets `result` on the `opposite` condition, and none reads it
/// before that unless `condition` holds.
fn is_overwritten(
    target: &Target,
    source: &Source,
    first: u32,
    result: RegSet,
    condition: u8,
    opposite: u8,
) -> bool {
    let flags = RegSet::from_iter(target.isa.lowering.flags);
    for (index, statement) in (first..)
        .zip(&source.statements[first as usize..])
        .skip(1)
        .take(WINDOW as usize)
    {
        match statement.kind {
            Kind::Instruction { .. } if !statement.marks.has(Marks::INLINE_ASSEMBLY) => {}
            // A path that comes in at a label has not run the first, and so sees no change.
            Kind::Blank | Kind::LineNumber | Kind::Harmless | Kind::Label(_) => continue,
            _ => return false,
        }
        let plain = source
            .instruction(target, index)
            .expect("it is an instruction");
        let (opcode, operands, own) = conditional(target, source, index)
            .map_or((plain.0, plain.1, None), |each| {
                (each.0, each.1, Some(each.2))
            });
        let info = target.info(opcode);
        let is_plain = info.flow == Flow::Next && info.compound.is_none() && !info.record.is_opaque;
        if !is_plain || (own != Some(condition) && info.reads(operands).intersects(result)) {
            return false;
        } else if info.writes(operands).intersects(result) && own != Some(condition) {
            return own == Some(opposite);
        } else if info.implicit_defs.intersects(flags) {
            return false;
        }
    }
    false
}

/// Fills the blank statements before the members, and the one at `end`.
fn add_branches(
    target: &Target,
    source: &mut Source,
    predication: &Predication,
    members: &[Member],
    end: u32,
) {
    let flags = RegSet::from_iter(target.isa.lowering.flags);
    let sets_flags = |member: &Member| target.info(member.opcode).implicit_defs.intersects(flags);
    let arms =
        Vec::from_iter(members.chunk_by(|a, b| a.condition == b.condition && !sets_flags(a)));
    let room = |arm: usize| arms.get(arm).map_or(end, |arm| arm[0].index - 2);
    let mut go = |from: u32, opcode: Opcode, to: u32| {
        let symbol = source.symbols.implied(to);
        source.statements[to as usize].kind = Kind::Label(symbol);
        let label = Operand::Symbol(SymbolRef {
            symbol,
            addend: 0,
            relocation: None,
        });
        let operands = match opcode == target.isa.jump.opcode {
            true => template::instantiate(target, &target.isa.jump, &[label])
                .expect("a jump takes a label"),
            false => Operands::from_slice(&[label]),
        };
        source.set_instruction(from, opcode, &operands);
        for index in [from, to] {
            source.mark(index, Marks::IMPLIED.with(Marks::BOUND));
        }
    };
    let mut arm = 0;
    while let Some(own) = arms.get(arm) {
        let skip = predication.branch(predication.opposite(own[0].condition));
        let has_other = arm + 1 < arms.len() && !own.iter().any(sets_flags);
        go(room(arm) + 1, skip, room(arm + 1) + u32::from(has_other));
        if has_other {
            go(room(arm + 1), target.isa.jump.opcode, room(arm + 2));
        }
        arm += 1 + usize::from(has_other);
    }
}
