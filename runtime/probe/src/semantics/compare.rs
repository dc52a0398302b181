//! Holds what the description predicts against what the emulator left.

use super::Failure;
use super::evaluate::{Prediction, Subject};
use super::states::{Snapshot, Trail, WINDOW_BYTES};
use tdopt_asm::machine::Flow;

const DELAY_SLOT: &str = "the instruction after a taken jump runs too, so there are delay slots, \
    which the description does not state";
const PREFIX: &str = "the next instruction was skipped, so this is a prefix that makes it conditional, \
    which the description does not state";
const UNSTATED_JUMP: &str = "it jumps, as a write to the program counter does, \
    and its `Semantics` have no `jump`";
const UNSTATED_FLAGS: &str = "it sets flags that are not among its `Defs`";
const UNSTATED_RESULT: &str = "it changes a register that is not among its `Outs` or `Defs`; \
    it may overlap one that is";
const UNSTATED_INPUT: &str = "it reads more than its `Ins`, `Uses` and accesses say";

type Problem = (String, Option<&'static str>);

impl Subject<'_> {
    /// Checks both runs of a pair of states.
    pub fn compare(&self, before: &[Snapshot; 2], after: &[Snapshot]) -> Result<(), Failure> {
        for (run, twin) in [(0, 1), (1, 0)] {
            let Some(prediction) = self.predict(&before[run]) else {
                continue;
            };
            let outcome = (self.compare_flow(&prediction, after[run].trail))
                .and_then(|()| self.compare_state(&prediction, &after[run], &after[twin]));
            outcome.map_err(|(problem, cause)| {
                let mut inputs = Vec::from_iter(self.inputs().into_iter().map(|(reg, _)| {
                    format!(
                        ", {} = {:#x}",
                        self.target.register_name(reg),
                        before[run].get(reg)
                    )
                }));
                inputs.dedup();
                let example = format!("`{}`{}: {problem}", self.case.text.trim(), inputs.concat());
                Failure { example, cause }
            })?;
        }
        Ok(())
    }

    fn compare_flow(&self, prediction: &Prediction, found: Trail) -> Result<(), Problem> {
        let may_jump = self.target.final_flow(self.case.opcode) != Flow::Next;
        let (problem, cause) = match (found, prediction.jumps) {
            (Trail::Both, false) | (Trail::Neither, true) => return Ok(()),
            (Trail::OnlyFirst, true) if self.target.isa.lowering.delay_slots.is_some() => {
                return Ok(());
            }
            (Trail::OnlyFirst, _) => ("it jumped, but the next instruction ran", Some(DELAY_SLOT)),
            (Trail::OnlySecond, _) => ("the next instruction did not run", Some(PREFIX)),
            (Trail::Both, true) => ("it did not jump", None),
            (Trail::Neither, false) => ("it jumped", Some(UNSTATED_JUMP).filter(|_| !may_jump)),
        };
        Err((problem.to_owned(), cause))
    }

    fn compare_state(
        &self,
        prediction: &Prediction,
        after: &Snapshot,
        twin: &Snapshot,
    ) -> Result<(), Problem> {
        let differ =
            |place: &dyn Fn() -> String, is_unknown, found: u128, twin, expected, cause| {
                if is_unknown && found != twin {
                    Err((
                        format!("{} depends on an undeclared input", place()),
                        Some(UNSTATED_INPUT),
                    ))
                } else if !is_unknown && found != expected {
                    Err((
                        format!("{} is {found:#x}, not {expected:#x}", place()),
                        cause,
                    ))
                } else {
                    Ok(())
                }
            };
        let is_call = self.target.final_flow(self.case.opcode) == Flow::Call;
        for reg in (self.terms.observed - prediction.scratch).iter() {
            let is_output = prediction.outputs.contains(reg);
            let tag = if is_call && is_output {
                self.places.code_tag.into()
            } else {
                0
            };
            let cause = if self.target.isa[reg].width <= 8 {
                UNSTATED_FLAGS
            } else {
                UNSTATED_RESULT
            };
            differ(
                &|| self.target.register_name(reg).to_owned(),
                prediction.unknown_registers.contains(reg),
                after.get(reg) | tag,
                twin.get(reg) | tag,
                prediction.state.get(reg) | tag,
                Some(cause).filter(|_| !is_output),
            )?;
        }
        (0..WINDOW_BYTES).try_for_each(|at| {
            differ(
                &|| format!("the byte at {:#x}", self.places.window + at as u64),
                prediction.unknown_bytes[at],
                after.window[at].into(),
                twin.window[at].into(),
                prediction.state.window[at].into(),
                None,
            )
        })
    }
}
