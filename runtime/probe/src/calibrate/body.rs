//! Builds the body of a loop.

use super::kit::{Code, Item, Kit, Loop, SPACING, START, WINDOW_BYTES};
use super::timing::Knob;
use super::{ROUNDS, trace};
use crate::idioms;
use tdopt_asm::constant::Step;
use tdopt_asm::machine::{Flow, Reg};
use tdopt_asm::{BlockId, Operand};

/// A loop's body as it is built. Whatever cannot be written makes it `None` at the end.
pub(super) struct Body<'k> {
    pub kit: &'k Kit<'k>,
    items: Option<Vec<Item>>,
    labels: u32,
    fillers: usize,
}

impl Kit<'_> {
    pub fn body(&self) -> Body<'_> {
        Body {
            kit: self,
            items: Some(Vec::new()),
            labels: START.0,
            fillers: 0,
        }
    }
}

impl Body<'_> {
    pub fn push(&mut self, item: Option<Item>) {
        match (&mut self.items, item) {
            (Some(items), Some(item)) => items.push(item),
            _ => self.items = None,
        }
    }

    pub fn step(&mut self, step: Option<Step>) {
        self.push(step.map(Item::Step));
    }

    pub fn steps(&mut self, steps: Option<Vec<Step>>) {
        match steps {
            Some(steps) => steps.into_iter().for_each(|step| self.step(Some(step))),
            None => self.items = None,
        }
    }

    pub fn new_label(&mut self) -> BlockId {
        self.labels += 1;
        BlockId(self.labels)
    }

    pub fn place(&mut self, label: BlockId) {
        self.push(Some(Item::Label(label)));
    }

    /// An addition that reads `from`, and whose result nothing needs.
    pub fn consume(&mut self, from: Reg) {
        self.fillers += 1;
        let to = self.kit.spare[self.fillers % self.kit.spare.len()];
        self.step(idioms::sum(self.kit.target, to, from, 1));
    }

    pub fn fill(&mut self, count: usize) {
        (0..count).for_each(|_| self.consume(self.kit.second));
    }

    /// Runs an instruction right after `lead`, and goes on after it wherever it jumps. For one that jumps
    /// through a register, the kit's first input has the address.
    pub fn perform(&mut self, step: Option<Step>, lead: impl FnOnce(&mut Self)) {
        let (kit, after) = (self.kit, self.new_label());
        let Some((opcode, mut operands)) = step else {
            return self.step(None);
        };
        let flow = kit.target.info(opcode).flow;
        let label = operands
            .iter_mut()
            .find(|operand| matches!(operand, Operand::Block(_)));
        let is_indirect = flow != Flow::Next && label.is_none();
        label
            .into_iter()
            .for_each(|label| *label = Operand::Block(after));
        if is_indirect {
            let inner = self.new_label();
            self.step(kit.transfer(Flow::Call, inner));
            self.step(kit.transfer(Flow::Jump, after));
            self.place(inner);
            self.step(kit.copy(kit.first, kit.target.isa.convention.return_address));
            self.fill(SPACING);
        }
        lead(self);
        self.step(Some((opcode, operands)));
        self.fill(usize::from(flow != Flow::Next));
        self.place(after);
        if is_indirect {
            // An address is not the same in the model and on the core.
            self.step(kit.copy(kit.first, kit.second));
        }
    }

    /// The loop, with these values in the two inputs, if it is safe to run.
    pub fn finish(self, name: String, knobs: &[Knob], [first, second]: [u64; 2]) -> Option<Loop> {
        let kit = self.kit;
        let others = kit
            .results
            .iter()
            .chain(&kit.spare)
            .zip(5..)
            .map(|(&reg, value)| (reg, value));
        let values = Vec::from_iter(
            [(kit.first, first), (kit.second, second)]
                .into_iter()
                .chain(others),
        );
        self.finish_with(name, knobs, &values)
    }

    pub fn finish_with(self, name: String, knobs: &[Knob], values: &[(Reg, u64)]) -> Option<Loop> {
        let (kit, code) = (self.kit, self.into_code(values)?);
        // One round more, so that the last that counts ends as the others do.
        let trace = trace::run(
            kit.target,
            &kit.with_slots(kit.items(&code, ROUNDS[1] + 1)?),
            kit.counter,
        )?;
        Some(Loop {
            name,
            knobs: knobs.to_vec(),
            code,
            trace,
        })
    }

    pub fn into_code(mut self, values: &[(Reg, u64)]) -> Option<Code> {
        self.fill(SPACING);
        let (kit, body) = (self.kit, self.items?);
        let mut setup = kit.body();
        setup.step(kit.copy(kit.base, kit.target.stack_pointer()));
        for &(reg, value) in values {
            setup.steps(kit.constant(reg, value));
        }
        let offsets = (0..WINDOW_BYTES).step_by(kit.target.word_bytes() as usize);
        for (offset, &(reg, _)) in offsets.zip(values.iter().cycle()) {
            setup.step(idioms::access(kit.target, true, reg, kit.base, offset));
        }
        Some(Code {
            setup: setup.items?,
            body,
            far: Vec::new(),
        })
    }
}
