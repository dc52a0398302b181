//! Works out what an old location gives at some moment, as symbolic values.

use crate::relate::{Bytes, Moment, Original, Place, StepId, World};
use crate::values::{Node, Value};
use std::ops::Range;
use tdopt_asm::debug::codes::op;
use tdopt_asm::debug::{EntryId, Expression, Operation};
use tdopt_asm::machine::{Op, Target};
use tdopt_ir::Memory;
use tdopt_ir::analysis::privacy::frame_bytes;

/// What is taken for the size of an object that has none.
const UNBOUNDED: u64 = 1 << 24;

pub enum Token {
    Operation(Operation),
    Value(Value),
    /// A register that is read as some type.
    Typed(Value, EntryId),
}

pub enum Content {
    Absent,
    Value(Value),
    /// One from a register that takes no part in arithmetic.
    Foreign(Value),
    Object {
        bytes: Bytes,
        /// `None` if the new memory may differ whatever its version.
        version: Option<u64>,
        /// The same as a value, if it is small.
        loaded: Option<Value>,
    },
    /// An expression that is kept, but for the registers that it reads.
    Program(Vec<Token>),
}

pub struct Piece {
    pub content: Content,
    pub size: Option<u64>,
    /// The operation that ends it, unless it is the whole.
    pub end: Option<Operation>,
}

/// What does not change from one moment to the next.
pub struct Frames {
    /// For each context, the bytes that only its own instructions access.
    private: Vec<Vec<Range<i32>>>,
    /// The bytes that the new code may leave unwritten.
    unwritten: Vec<Range<i32>>,
    /// The function's entry is that of its subprogram.
    pub is_whole: bool,
}

impl Frames {
    pub fn new(
        target: &Target,
        old: &Original,
        is_whole: bool,
        may_lack_arguments: bool,
    ) -> Frames {
        let mut frames = Frames {
            private: vec![Vec::new(); old.contexts.len()],
            unwritten: Vec::from_iter(may_lack_arguments.then_some(0..i32::MAX)),
            is_whole,
        };
        for step in &old.steps {
            let Some((inst, bytes)) = step
                .inst
                .and_then(|inst| Some((inst, frame_bytes(target, inst)?)))
            else {
                continue;
            };
            let depth = old.contexts[step.context as usize].depth;
            let list = match inst.memory {
                _ if step.access.is_private => &mut frames.private[step.context as usize],
                Memory::Frame(_) if target.info(inst.opcode).stores && !step.is_kept => {
                    &mut frames.unwritten
                }
                _ => continue,
            };
            let bytes = bytes.start + depth..bytes.end + depth;
            if !list.contains(&bytes) {
                list.push(bytes);
            }
        }
        frames
    }
}

/// One frame of the old code, as a debugger would see it.
pub struct Reading<'r, 'a> {
    pub world: &'r mut World<'a>,
    pub old: &'r Original<'a>,
    pub frames: &'r Frames,
    pub moment: &'r Moment,
    /// Where the frame's own function is.
    pub step: StepId,
    /// The context that it has called, unless it is the innermost.
    pub callee: Option<u32>,
    pub frame_base: Option<&'r Expression>,
}

impl Reading<'_, '_> {
    fn context(&self) -> u32 {
        self.old.steps[self.step].context
    }

    fn register(&self, number: u16) -> Option<Value> {
        let (target, state) = (self.world.target, &self.moment.state);
        let reg = crate::register(target, number)?;
        let Some(callee) = self.callee else {
            return state.get(Place::Register(reg));
        };
        if reg == target.stack_pointer() {
            return Some(
                self.world
                    .in_frame(self.old.contexts[callee as usize].depth),
            );
        }
        state
            .get(Place::Argument(callee, reg))
            .filter(|_| target.isa.convention.preserved.contains(reg))
    }

    fn is_integer(&self, number: u16) -> bool {
        let target = self.world.target;
        crate::register(target, number).is_some_and(|reg| {
            target.integers.contains(reg)
                || reg == target.stack_pointer()
                || target.isa[reg].constant.is_some()
        })
    }

    fn frame_address(&self) -> Option<Value> {
        let depth = self.old.contexts[self.context() as usize].depth;
        self.frames.is_whole.then(|| self.world.in_frame(depth))
    }

    fn frame_base(&mut self) -> Option<Value> {
        let (number, offset) = match self.frame_base?[..] {
            [Operation::Plain(op::CALL_FRAME_CFA)] => return self.frame_address(),
            [Operation::Register(number)] => (number, 0),
            [Operation::Based(number, offset)] => (number, offset),
            _ => return None,
        };
        let base = self.register(number)?;
        self.is_set_up(number)
            .then(|| self.world.values.offset(base, offset))
    }

    /// Whether a register points into the frame, and is past the prologue and before the epilogue.
    fn is_set_up(&self, number: u16) -> bool {
        let context = &self.old.contexts[self.context() as usize];
        let depth = self
            .register(number)
            .and_then(|base| self.world.frame_offset(base));
        depth.is_some_and(|depth| match context.bottom {
            _ if !self.is_stack_pointer(number) => true,
            Some(bottom) => depth == bottom,
            None => depth < context.depth,
        })
    }

    fn is_stack_pointer(&self, number: u16) -> bool {
        crate::register(self.world.target, number) == Some(self.world.target.stack_pointer())
    }

    /// Whether a location that is given for a whole scope holds here. One that counts from the stack
    /// pointer does not while the frame is being made.
    pub fn holds_here(&self, expression: &[Operation]) -> bool {
        expression.iter().all(|operation| match *operation {
            Operation::Based(number, _) if self.is_stack_pointer(number) => self.is_set_up(number),
            _ => true,
        })
    }

    /// What an operation that only pushes gives.
    fn pushed(&mut self, operation: &Operation) -> Option<Value> {
        match *operation {
            Operation::Number(number) => Some(self.world.values.number(number)),
            Operation::Address(ref address) => {
                let symbol = self.world.values.of(Node::Symbol(address.label.clone()));
                Some(self.world.values.offset(symbol, address.addend))
            }
            Operation::Based(number, offset) if self.is_integer(number) => {
                Some(self.world.values.offset(self.register(number)?, offset))
            }
            Operation::FrameBased(offset) => self
                .frame_base()
                .map(|base| self.world.values.offset(base, offset)),
            Operation::Plain(op::CALL_FRAME_CFA) => self.frame_address(),
            Operation::EntryValue(ref inner) => match inner[..] {
                [Operation::Register(number)] if self.is_integer(number) => self.argument(number),
                _ => None,
            },
            _ => None,
        }
    }

    fn argument(&self, number: u16) -> Option<Value> {
        let place = Place::Argument(self.context(), crate::register(self.world.target, number)?);
        self.moment
            .state
            .get(place)
            .filter(|_| self.frames.is_whole)
    }

    fn overlaps(&self, ranges: &[Range<i32>], bytes: &Bytes) -> bool {
        let start = self.world.frame_offset(bytes.address);
        start.is_some_and(|start| {
            ranges
                .iter()
                .any(|range| range.start < start + bytes.count as i32 && start < range.end)
        })
    }

    fn is_private(&self, bytes: &Bytes) -> bool {
        self.overlaps(&self.frames.private[self.context() as usize], bytes)
    }

    fn load(&mut self, address: Value, count: u8) -> Option<Value> {
        let bytes = Bytes {
            address,
            count: count.into(),
            class: Default::default(),
        };
        let start = self.world.frame_offset(address);
        if self.overlaps(&self.frames.unwritten, &bytes) {
            None
        } else if let Some(start) = start.filter(|_| self.is_private(&bytes)) {
            let sizes = count..=self.world.values.width / 8;
            let mut sizes =
                sizes.filter(|&size| size == count || !self.world.target.isa.is_big_endian);
            let held = sizes.find_map(|size| self.moment.state.get(Place::Slot(start, size)))?;
            Some(self.world.values.low(held, 8 * count))
        } else {
            Some(self.world.load(&self.moment.state.memory, bytes, false))
        }
    }

    /// The value of an expression that only does arithmetic on integers.
    fn evaluate(&mut self, operations: &[Operation]) -> Option<Value> {
        let mut stack: Vec<Value> = Vec::new();
        for operation in operations {
            let result = match *operation {
                Operation::AddNumber(number) => {
                    self.world.values.offset(stack.pop()?, number as i64)
                }
                Operation::Load(size @ 1..=8) => self.load(stack.pop()?, size)?,
                Operation::Plain(op::DUPLICATE) => *stack.last()?,
                Operation::Plain(op::OVER) => *stack.iter().nth_back(1)?,
                Operation::Plain(op::SWAP) => stack.remove(stack.len().checked_sub(2)?),
                Operation::Plain(op::NEG) => self.world.values.times(stack.pop()?, -1),
                Operation::Plain(op::NOT) => {
                    self.world
                        .values
                        .plus(self.world.values.number(-1), -1, stack.pop()?)
                }
                Operation::Plain(code) if code != op::CALL_FRAME_CFA => {
                    let op = OPERATORS.iter().find(|each| each.1 == code)?.0;
                    let (b, a) = (stack.pop()?, stack.pop()?);
                    self.world.values.apply(op, a, b)
                }
                _ => self.pushed(operation)?,
            };
            stack.push(result);
        }
        stack.pop()
    }

    fn program(&mut self, operations: &[Operation]) -> Option<Vec<Token>> {
        let is_outermost = self.context() == 0 && self.frames.is_whole;
        let token = |operation: &Operation| match *operation {
            Operation::TypedRegister(number, of_type) => {
                Some(Token::Typed(self.register(number)?, of_type))
            }
            Operation::Load(_)
            | Operation::Naming {
                code: op::DEREF_TYPE,
                ..
            } => None,
            Operation::Naming {
                code: op::GNU_PARAMETER_REF,
                ..
            } => is_outermost.then(|| Token::Operation(operation.clone())),
            Operation::EntryValue(ref inner)
                if matches!(inner[..], [Operation::TypedRegister(..)]) =>
            {
                let Operation::TypedRegister(number, _) = inner[0] else {
                    return None;
                };
                let is_passed = matches!(
                    self.world.values.node(self.argument(number)?.term),
                    Node::Entry(_)
                );
                (is_outermost && is_passed).then(|| Token::Operation(operation.clone()))
            }
            _ if operation.depends_on_code() => self.pushed(operation).map(Token::Value),
            _ => Some(Token::Operation(operation.clone())),
        };
        operations.iter().map(token).collect()
    }

    /// An expression that computes a number, and names no place.
    pub fn value(&mut self, operations: &[Operation]) -> Option<Value> {
        match *operations {
            [Operation::Register(number)] => self.register(number),
            _ => self.evaluate(operations),
        }
    }

    fn object(
        &mut self,
        address: Value,
        size: Option<u64>,
        end: Option<Operation>,
        pieces: &mut Vec<Piece>,
    ) {
        let count = size.unwrap_or(UNBOUNDED).min(UNBOUNDED) as u32;
        let (bytes, word) = (
            Bytes {
                address,
                count,
                class: Default::default(),
            },
            self.world.values.width / 8,
        );
        let loaded = (1..=word.into())
            .contains(&count)
            .then(|| self.load(address, count as u8))
            .flatten();
        let is_unwritten = self.overlaps(&self.frames.unwritten, &bytes);
        let Some(start) = self
            .world
            .frame_offset(address)
            .filter(|_| self.is_private(&bytes))
        else {
            let is_comparable = !self.moment.is_stale && !is_unwritten;
            let version =
                is_comparable.then(|| self.world.version(&self.moment.state.memory, &bytes, false));
            let content = Content::Object {
                bytes,
                version,
                loaded,
            };
            return pieces.push(Piece { content, size, end });
        };
        if loaded.is_some()
            || is_unwritten
            || size.is_none()
            || !matches!(end, None | Some(Operation::Piece(_)))
        {
            let content = loaded.map_or(Content::Absent, Content::Value);
            return pieces.push(Piece { content, size, end });
        }
        // Its slots have become values of their own.
        let mut add = |content, size: i32| {
            let size = size as u64;
            pieces.extend((size > 0).then_some(Piece {
                content,
                size: Some(size),
                end: Some(Operation::Piece(size)),
            }));
        };
        let (mut done, limit) = (start, start + count as i32);
        for &(place, value) in &self.moment.state.cells {
            if let Place::Slot(offset, size) = place
                && done <= offset
                && offset + i32::from(size) <= limit
            {
                add(Content::Absent, offset - done);
                add(Content::Value(value), size.into());
                done = offset + i32::from(size);
            }
        }
        add(Content::Absent, limit - done);
    }

    /// The pieces of a variable of so many bytes.
    pub fn location(&mut self, expression: &[Operation], whole: Option<u64>) -> Vec<Piece> {
        let is_end = |each: &Operation| {
            matches!(
                each,
                Operation::Piece(_) | Operation::Verbatim(op::BIT_PIECE, _)
            )
        };
        let mut pieces = Vec::new();
        if expression.iter().any(is_end)
            && expression
                .iter()
                .any(|each| matches!(each, Operation::Jump(..)))
        {
            return pieces;
        }
        for part in expression.split_inclusive(is_end) {
            let end = part.last().filter(|last| is_end(last)).cloned();
            let body = &part[..part.len() - usize::from(end.is_some())];
            let size = match end {
                Some(Operation::Piece(size)) => Some(size),
                _ => whole,
            };
            let is_fixed = !body
                .iter()
                .any(|each| each.depends_on_code() || matches!(each, Operation::Load(_)));
            let content = match *body {
                [] => None,
                _ if is_fixed => self.program(body).map(Content::Program),
                [Operation::Register(number)] if self.is_integer(number) => {
                    self.register(number).map(Content::Value)
                }
                [Operation::Register(number)] => self.register(number).map(Content::Foreign),
                [ref sum @ .., Operation::Plain(op::STACK_VALUE)] => {
                    let value = self.evaluate(sum).map(Content::Value);
                    value.or_else(|| self.program(body).map(Content::Program))
                }
                _ => match self.evaluate(body) {
                    Some(address) => {
                        self.object(address, size, end, &mut pieces);
                        continue;
                    }
                    None => None,
                },
            };
            pieces.push(Piece {
                content: content.unwrap_or(Content::Absent),
                size,
                end,
            });
        }
        pieces
    }
}

/// The operators that DWARF has too.
pub const OPERATORS: [(Op, u8); 15] = [
    (Op::Add, op::PLUS),
    (Op::Sub, op::MINUS),
    (Op::Mul, op::MUL),
    (Op::DivSigned, op::DIV),
    (Op::RemUnsigned, op::MOD),
    (Op::And, op::AND),
    (Op::Or, op::OR),
    (Op::Xor, op::XOR),
    (Op::ShiftLeft, op::SHL),
    (Op::ShiftRight, op::SHR),
    (Op::ShiftRightSigned, op::SHRA),
    (Op::Equal, op::EQ),
    (Op::NotEqual, op::NE),
    (Op::LessSigned, op::LT),
    (Op::LessOrEqualSigned, op::LE),
];
