//! Puts labels as far from their instructions as the description allows, in each direction.

use super::Findings;
use crate::assembler::Assembler;
use crate::idioms;
use crate::spelling::print_with;
use tdopt_asm::machine::{Features, OperandKind, Target};
use tdopt_asm::{BlockId, Operand, Symbols};

/// A longer reach is tried at this distance.
const FURTHEST: u64 = 1 << 20;
/// Room for the instruction itself, for alignment, and for a program counter that is ahead of it.
const SLACK: u64 = 16;

impl Findings {
    pub fn check_reach(
        &mut self,
        target: &Target,
        features: Features,
        assembler: &Assembler,
    ) -> Result<(), String> {
        let (mut pieces, mut claims) = (Vec::new(), Vec::new());
        for opcode in idioms::plain_opcodes(target, features) {
            let record = &target.isa[opcode];
            let reach = record.operands.iter().find_map(|slot| match slot.kind {
                OperandKind::Address(id) => target.isa[id]
                    .reach
                    .zip(Some(target.isa[id].is_forward_only)),
                _ => None,
            });
            let any = |slot: usize| match record.operands[slot].kind {
                OperandKind::Register(class) => {
                    let members = target.isa[class].members.iter().skip(slot + 1).take(1);
                    members.map(|member| member.0.into()).collect()
                }
                OperandKind::Address(_) => vec![Operand::Block(BlockId(0))],
                kind => idioms::numbers(target.isa, kind, &[0]),
            };
            let Some(((reach, is_forward_only), operands)) =
                reach.zip(idioms::fillings(target, opcode, any).next())
            else {
                continue;
            };
            let gap = reach.min(FURTHEST).saturating_sub(SLACK) & !(SLACK - 1);
            for is_ahead in [true, false]
                .into_iter()
                .filter(|&is_ahead| is_ahead || !is_forward_only)
            {
                let label = |_| Vec::from(if is_ahead { "1f" } else { "1b" });
                let line = print_with(target, &Symbols::default(), opcode, &operands, &label);
                let [before, after] = match is_ahead {
                    true => [String::new(), format!(".balign 4\n.space {gap}\n1:")],
                    false => [format!(".balign 4\n1: .space {gap}"), String::new()],
                };
                pieces.extend([before, line.clone(), after].map(Some));
                claims.push((record, line, gap, is_ahead));
            }
        }
        let assembled = assembler.each(&pieces)?.into_iter().skip(1).step_by(3);
        for ((record, line, gap, is_ahead), assembled) in claims.into_iter().zip(assembled) {
            let outcome = match assembled {
                Ok(bytes) if bytes.len() <= record.size.into() => continue,
                Ok(_) => "is made longer".to_owned(),
                Err(reason) => format!("gives \"{reason}\""),
            };
            let (complaint, side) = match is_ahead {
                true => ("does not reach as far ahead as its `Address` says", "after"),
                false => ("does not reach as far back as its `Address` says", "before"),
            };
            self.fail(record.name, complaint, || {
                let line = line.replace('\t', " ");
                format!(
                    "`{line}` {outcome}, with its label {gap} bytes {side} it{}",
                    assembler.name
                )
            });
        }
        Ok(())
    }
}
