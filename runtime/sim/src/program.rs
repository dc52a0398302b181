//! A program as steps that are quick to run.

use crate::operations::{Instance, Operations, Transfer};
use rustc_hash::FxHashMap;
use std::ops::Range;
use tdopt_asm::machine::{BARRIER, ControlAccess, Expr, MAX_OPERANDS, Opcode, Target};
use tdopt_asm::{Operand, Operands};

pub(crate) struct Step {
    pub bytes: Range<u64>,
    pub opcode: Opcode,
    pub operands: Operands,
    pub operations: Range<u32>,
    /// The instructions that it stands for, as the pipeline model has them.
    pub count: u8,
    pub after: After,
}

#[derive(Clone)]
pub(crate) enum After {
    Next,
    Transfer(Transfer),
    Request(Request),
    /// It cannot be run. That is an error only if the program gets here.
    Fault(Box<str>),
    /// It stands for whatever is at its address, which is decoded when the program gets here.
    Unread,
}

/// An instruction that the host carries out.
#[derive(Clone, Copy)]
pub(crate) enum Request {
    SystemCall,
    Semihosting,
    Control(&'static ControlAccess),
}

impl Step {
    pub fn is_instruction(&self) -> bool {
        !matches!(self.after, After::Fault(_) | After::Unread)
    }
}

pub(crate) struct Program<'t> {
    pub target: &'t Target,
    /// Each falls through to the next. The last is not an instruction.
    pub steps: Vec<Step>,
    /// Where a jump may go.
    pub step_at: FxHashMap<u64, u32>,
    pub operations: Operations,
}

impl<'t> Program<'t> {
    pub fn new(target: &'t Target) -> Program<'t> {
        Program {
            target,
            steps: Vec::new(),
            step_at: FxHashMap::default(),
            operations: Operations::new(target.isa),
        }
    }

    /// Makes the next step the one that a jump to `address` reaches.
    pub fn start_at(&mut self, address: u64) {
        self.step_at.insert(address, self.steps.len() as u32);
    }

    /// Adds a step that is not an instruction.
    pub fn mark(&mut self, address: u64, after: After) {
        self.steps.push(Step {
            bytes: address..address,
            opcode: BARRIER,
            operands: Operands::new(),
            operations: 0..0,
            count: 0,
            after,
        });
    }

    /// Adds an instruction, or says why it cannot be run. `numbers` has the values of the operands that
    /// are not registers.
    pub fn push(
        &mut self,
        bytes: Range<u64>,
        opcode: Opcode,
        operands: &Operands,
        numbers: &[u64],
        actual_stall: Option<&Expr>,
    ) -> Result<(), &'static str> {
        let (isa, record) = (self.target.isa, self.target.info(opcode).record);
        let is_call = isa
            .system_call
            .as_ref()
            .is_some_and(|call| call.trap == opcode);
        if is_call {
            self.push_request(bytes, opcode, operands, Request::SystemCall);
            return Ok(());
        }
        let own = record.has_semantics.then_some(record.statements);
        let instance = Instance {
            record,
            statements: (own.or(record.simulated))
                .ok_or("the description gives it no semantics")?,
            operands,
            numbers,
            pc: bytes.start,
            next_pc: bytes.end,
        };
        let start = self.operations.list.len() as u32;
        if let Some(actual) = actual_stall {
            self.push_stall(&instance, actual);
        }
        let after = self
            .operations
            .append(&instance)
            .map_or(After::Next, After::Transfer);
        self.finish(bytes, opcode, operands, start, after);
        Ok(())
    }

    pub fn push_request(
        &mut self,
        bytes: Range<u64>,
        opcode: Opcode,
        operands: &Operands,
        request: Request,
    ) {
        let start = self.operations.list.len() as u32;
        self.finish(bytes, opcode, operands, start, After::Request(request));
    }

    /// The stall's variables are the instruction's first inputs, and 0 where it has none.
    fn push_stall(&mut self, instance: &Instance, actual: &Expr) {
        let (mut operands, mut numbers) = ([Operand::Imm(0); MAX_OPERANDS], [0; MAX_OPERANDS]);
        let slots = instance.record.operands.iter().enumerate();
        let inputs = slots.filter(|(_, slot)| slot.read.is_some() || slot.write.is_none());
        for (variable, (at, _)) in inputs.enumerate() {
            (operands[variable], numbers[variable]) = (instance.operands[at], instance.numbers[at]);
        }
        let variables = Instance {
            operands: &operands,
            numbers: &numbers,
            ..*instance
        };
        let stated = self.target.timing(instance.record.write).stall;
        self.operations.append_stall(&variables, actual, stated);
    }

    fn finish(
        &mut self,
        bytes: Range<u64>,
        opcode: Opcode,
        operands: &Operands,
        first_operation: u32,
        after: After,
    ) {
        let record = self.target.info(opcode).record;
        self.steps.push(Step {
            bytes,
            opcode,
            operands: operands.clone(),
            operations: first_operation..self.operations.list.len() as u32,
            count: record.count.min(1) + record.parts.len() as u8,
            after,
        });
    }
}
