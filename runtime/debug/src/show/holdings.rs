//! Finds symbolic values in the new code's registers and slots, or a way to compute them from those.

use super::meaning::{Content, OPERATORS, Piece, Token};
use crate::relate::{Bytes, Place, State, World};
use crate::values::{Node, Term, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use tdopt_asm::debug::codes::op;
use tdopt_asm::debug::{Address, Expression, Operation};
use tdopt_asm::machine::{Op, RegSet};

/// How deep and how long a computation may be.
const DEEPEST: u8 = 7;
const LONGEST: usize = 40;
/// How many terms one search may try, and how many parts a sum may have that is added up.
const MOST_TRIES: u32 = 64;
const MOST_PARTS: usize = 8;

/// What a debugger can use anywhere in a function.
pub struct Means<'a> {
    /// The frame's base is the stack pointer at entry.
    pub has_frame_base: bool,
    pub has_entry_values: bool,
    /// Those that the linker will keep, and give an address.
    pub symbols: FxHashSet<&'a [u8]>,
}

/// What it can use at one address.
pub struct Holdings<'h> {
    means: &'h Means<'h>,
    state: &'h State,
    /// In the order of their terms.
    held: Vec<(Place, Value)>,
    /// Those of them that are sums.
    sums: Vec<(Place, Value)>,
    equalities: &'h [(Term, Value)],
    /// The new memory is what the old would be, as far as their versions agree.
    may_read_memory: bool,
    /// In the frame of an inlined function, gdb takes entry values from the wrong caller.
    pub is_inlined: bool,
    /// A caller may not know what it passed, so these come last.
    uses_entry_values: bool,
    tries: u32,
    /// A way to compute each term, or the depth to which there is none.
    recipes: FxHashMap<(Term, bool), Result<Expression, u8>>,
}

fn add(expression: &mut Expression, amount: i64) {
    match (&mut expression[..], amount) {
        (_, 0) => {}
        ([Operation::Based(_, offset) | Operation::FrameBased(offset)], _) => {
            *offset = offset.wrapping_add(amount)
        }
        (_, 1..) => expression.push(Operation::AddNumber(amount as u64)),
        _ => expression.extend([Operation::Number(amount), Operation::Plain(op::PLUS)]),
    }
}

/// Adds a multiple of `other` to what `sum` computes.
fn accumulate(sum: &mut Expression, factor: i64, other: Expression) {
    let is_first = sum.is_empty();
    sum.extend(other);
    match (factor, is_first) {
        (-1, false) => return sum.push(Operation::Plain(op::MINUS)),
        (1, _) => {}
        _ => sum.extend([Operation::Number(factor), Operation::Plain(op::MUL)]),
    }
    sum.extend((!is_first).then_some(Operation::Plain(op::PLUS)));
}

pub fn uses_entry_value(expression: &[Operation]) -> bool {
    expression
        .iter()
        .any(|each| matches!(each, Operation::EntryValue(_)))
}

impl<'h> Holdings<'h> {
    /// The `unsteady` registers change while the instruction runs.
    pub fn new(
        world: &World,
        means: &'h Means<'h>,
        (state, equalities): (&'h State, &'h [(Term, Value)]),
        unsteady: RegSet,
    ) -> Holdings<'h> {
        let is_usable = |&(place, value): &(Place, Value)| match place {
            _ if value.term == Term::ZERO => false,
            Place::Register(reg) => {
                !unsteady.contains(reg) && world.target.isa[reg].dwarf_number.is_some()
            }
            _ => {
                !world.target.isa.is_big_endian
                    || matches!(place, Place::Slot(_, size) if size == world.values.width / 8)
            }
        };
        // Nothing below the stack pointer is safe from an interrupt.
        let floor = world.frame_offset(state.registers[world.target.stack_pointer().index()]);
        let is_safe = |each: &(Place, Value)| !matches!(each.0, Place::Slot(offset, _) if floor.is_some_and(|floor| offset < floor));
        let mut held = Vec::from_iter(state.places().filter(is_usable).filter(is_safe));
        // What lasts longer makes for shorter lists.
        let preserved = world.target.isa.convention.preserved;
        held.sort_by_key(|each| {
            (
                each.1.term,
                !matches!(each.0, Place::Register(reg) if preserved.contains(reg)),
            )
        });
        let is_sum = |each: &(Place, Value)| matches!(world.values.node(each.1.term), Node::Sum(_));
        Holdings {
            means,
            state,
            sums: held.iter().copied().filter(is_sum).collect(),
            held,
            equalities,
            may_read_memory: true,
            is_inlined: false,
            uses_entry_values: false,
            tries: 0,
            recipes: FxHashMap::default(),
        }
    }

    fn holders(&self, term: Term) -> impl Iterator<Item = (Place, Value)> {
        let rest = &self.held[self.held.partition_point(|each| each.1.term < term)..];
        rest.iter()
            .copied()
            .take_while(move |each| each.1.term == term)
    }

    /// How to read a place that holds an integer.
    fn read(&self, world: &World, place: Place) -> Option<Expression> {
        let target = world.target;
        match place {
            Place::Register(reg)
                if target.integers.contains(reg) || reg == target.stack_pointer() =>
            {
                Some(vec![Operation::Based(target.isa[reg].dwarf_number?, 0)])
            }
            Place::Slot(offset, size) if size <= world.values.width / 8 => {
                let mut address = self.slot(world, offset)?;
                address.push(Operation::Load(size));
                Some(address)
            }
            _ => None,
        }
    }

    fn slot(&self, world: &World, offset: i32) -> Option<Expression> {
        if self.means.has_frame_base {
            return Some(vec![Operation::FrameBased(offset.into())]);
        }
        let pointer = world.target.stack_pointer();
        let depth = world.frame_offset(self.state.registers[pointer.index()])?;
        Some(vec![Operation::Based(
            world.target.isa[pointer].dwarf_number?,
            (offset - depth).into(),
        )])
    }

    pub fn compute(&mut self, world: &mut World, value: Value) -> Option<Expression> {
        self.search(|this| this.value(world, value, DEEPEST))
    }

    fn search(
        &mut self,
        mut find: impl FnMut(&mut Self) -> Option<Expression>,
    ) -> Option<Expression> {
        let has_entry_values = self.means.has_entry_values && !self.is_inlined;
        (0..=u8::from(has_entry_values)).find_map(|round| {
            (self.uses_entry_values, self.tries) = (round == 1, 0);
            find(self)
        })
    }

    fn value(&mut self, world: &mut World, value: Value, depth: u8) -> Option<Expression> {
        if let Some(number) = value.number() {
            return Some(vec![Operation::Number(number)]);
        }
        let key = (value.term, self.uses_entry_values);
        let mut expression = match self.recipes.get(&key) {
            Some(Ok(known)) => known.clone(),
            Some(&Err(tried)) if tried >= depth => return None,
            _ => {
                // This also ends any search that comes back to the same term.
                self.recipes.insert(key, Err(depth));
                let found = self
                    .term(world, value.term, depth)
                    .filter(|each| each.len() <= LONGEST)?;
                self.recipes.insert(key, Ok(found.clone()));
                found
            }
        };
        add(&mut expression, value.offset);
        Some(expression)
    }

    fn term(&mut self, world: &mut World, term: Term, depth: u8) -> Option<Expression> {
        if term == world.frame {
            return self.slot(world, 0);
        }
        for (place, held) in self.holders(term) {
            if let Some(mut expression) = self.read(world, place) {
                add(&mut expression, held.offset.wrapping_neg());
                return Some(expression);
            }
        }
        self.tries += 1;
        let depth = depth.checked_sub(1).filter(|_| self.tries <= MOST_TRIES)?;
        let mut equals = self.equalities.iter().filter(|each| each.0 == term);
        if let Some(expression) = equals.find_map(|each| self.value(world, each.1, depth.min(2))) {
            return Some(expression);
        }
        if !matches!(world.values.node(term), Node::Sum(_)) {
            let solved =
                |this: &mut Self, world: &mut World| this.solve(world, term, (term, 1), depth);
            return self
                .redo(world, term, depth)
                .or_else(|| solved(self, world));
        }
        let (mut sum, parts) = (Vec::new(), world.values.parts(term));
        if parts.len() > MOST_PARTS {
            return self.solve(world, term, parts[0], depth);
        }
        for (part, factor) in parts {
            match self.value(world, part.into(), depth) {
                Some(expression) => accumulate(&mut sum, factor, expression),
                None => return self.solve(world, term, (part, factor), depth),
            }
        }
        Some(sum)
    }

    /// Computes a term from a place whose sum has the part that is missing.
    fn solve(
        &mut self,
        world: &mut World,
        term: Term,
        (missing, wanted): (Term, i64),
        depth: u8,
    ) -> Option<Expression> {
        let whole = world.values.parts(term);
        (0..self.sums.len()).find_map(|index| {
            let (place, held) = self.sums[index];
            let Node::Sum(parts) = world.values.node(held.term) else {
                return None;
            };
            let own = parts.iter().find(|part| part.0 == missing)?.1;
            let factor = (wanted.checked_rem(own)? == 0).then(|| wanted / own)?;
            let shared = parts
                .iter()
                .filter(|part| whole.contains(&(part.0, part.1.wrapping_mul(factor))))
                .count();
            // What is left must be shorter, or short.
            let left = whole.len() + parts.len() - 2 * shared;
            (left < whole.len().max(3) && self.tries <= MOST_TRIES).then_some(())?;
            let rest = world.values.plus(term.into(), factor.wrapping_neg(), held);
            let mut sum = self.value(world, rest, depth.saturating_sub(1))?;
            accumulate(&mut sum, factor, self.read(world, place)?);
            Some(sum)
        })
    }

    /// Computes a term as the code did.
    fn redo(&mut self, world: &mut World, term: Term, depth: u8) -> Option<Expression> {
        let width = world.values.width;
        match *world.values.node(term) {
            Node::Symbol(ref label) => self.means.symbols.contains(label.as_bytes()).then(|| {
                vec![Operation::Address(Address {
                    label: label.clone(),
                    addend: 0,
                })]
            }),
            Node::Entry(reg) => {
                let is_passed =
                    (world.target.isa.convention.arguments & world.target.integers).contains(reg);
                let number = world.target.isa[reg].dwarf_number?;
                (is_passed && self.uses_entry_values)
                    .then(|| vec![Operation::EntryValue(vec![Operation::Register(number)])])
            }
            Node::Whole(sum) => self.value(world, sum, depth),
            Node::Load { address, bytes, .. } if self.may_read_memory && bytes <= width / 8 => {
                let read = Bytes {
                    address,
                    count: bytes.into(),
                    class: Default::default(),
                };
                (*world.repeatable.get(&term)? == world.version(&self.state.memory, &read, false))
                    .then_some(())?;
                let mut expression = self.address(world, address, depth)?;
                expression.push(Operation::Load(bytes));
                Some(expression)
            }
            Node::Apply(Op::LessUnsigned, operands) => {
                let [a, b] =
                    operands.map(|each| world.values.offset(each, i64::MIN >> (64 - width)));
                self.binary(world, op::LT, [a, b], depth)
            }
            Node::Apply(op, [a, b]) => {
                let is_defined = match op {
                    Op::DivSigned | Op::RemUnsigned => {
                        b.number().is_some_and(|divisor| divisor > 0)
                    }
                    Op::ShiftLeft | Op::ShiftRight | Op::ShiftRightSigned => {
                        world.values.most(b) < width.into()
                    }
                    _ => true,
                };
                let code = OPERATORS.iter().find(|each| each.0 == op && is_defined)?.1;
                self.binary(world, code, [a, b], depth)
            }
            _ => None,
        }
    }

    fn binary(
        &mut self,
        world: &mut World,
        code: u8,
        [a, b]: [Value; 2],
        depth: u8,
    ) -> Option<Expression> {
        let mut expression = self.value(world, a, depth)?;
        expression.extend(self.value(world, b, depth)?);
        expression.push(Operation::Plain(code));
        Some(expression)
    }

    /// The address of some of the program's memory, unless the new frame no longer reaches there.
    fn address(&mut self, world: &mut World, address: Value, depth: u8) -> Option<Expression> {
        let floor = world.frame_offset(self.state.registers[world.target.stack_pointer().index()]);
        let is_released = world
            .frame_offset(address)
            .zip(floor)
            .is_some_and(|(offset, floor)| offset < floor);
        self.value(world, address, depth).filter(|_| !is_released)
    }

    /// A place that holds just this value, in at least so many bytes.
    fn place(
        &self,
        world: &World,
        value: Value,
        size: u64,
        is_integer: bool,
    ) -> Option<Expression> {
        let (target, mut holders) = (
            world.target,
            self.holders(value.term).filter(|each| each.1 == value),
        );
        holders.find_map(|each| match each.0 {
            Place::Register(reg) => {
                let fits = 8 * size <= target.isa[reg].width.into()
                    && target.integers.contains(reg) == is_integer;
                fits.then_some(vec![Operation::Register(target.isa[reg].dwarf_number?)])
            }
            Place::Slot(offset, own)
                if size == u64::from(own) || size < u64::from(own) && !target.isa.is_big_endian =>
            {
                self.slot(world, offset)
            }
            _ => None,
        })
    }

    fn integer(
        &mut self,
        world: &mut World,
        value: Value,
        size: Option<u64>,
    ) -> Option<Expression> {
        let word = u64::from(world.values.width / 8);
        let size = size.unwrap_or(word);
        if let Some(place) = self.place(world, value, size, true) {
            return Some(place);
        }
        (1..=word).contains(&size).then_some(())?;
        // The bits above a narrow variable's do not matter.
        let bits = 8 * size as u8;
        let mut forms = vec![
            value,
            world.values.signed(value, bits),
            world.values.low(value, bits),
        ];
        forms.dedup();
        let held = forms
            .iter()
            .find_map(|&form| self.place(world, form, size, true));
        held.or_else(|| {
            let mut expression = forms.iter().find_map(|&form| self.compute(world, form))?;
            expression.push(Operation::Plain(op::STACK_VALUE));
            Some(expression)
        })
    }

    fn piece(&mut self, world: &mut World, piece: &Piece) -> Option<Expression> {
        match piece.content {
            Content::Absent => None,
            Content::Value(value) => self.integer(world, value, piece.size),
            Content::Foreign(value) => self.place(world, value, piece.size?, false),
            Content::Object {
                ref bytes,
                version,
                loaded,
            } => {
                let is_same = version == Some(world.version(&self.state.memory, bytes, false));
                let in_memory = is_same
                    .then(|| self.search(|this| this.address(world, bytes.address, DEEPEST)))
                    .flatten();
                in_memory.or_else(|| self.integer(world, loaded?, piece.size))
            }
            Content::Program(ref tokens) => {
                let operation = |token: &Token| match *token {
                    Token::Operation(ref operation)
                        if self.is_inlined && operation.depends_on_code() =>
                    {
                        None
                    }
                    Token::Operation(ref operation) => Some(operation.clone()),
                    Token::Value(value) => self.compute(world, value).map(Operation::Group),
                    Token::Typed(value, of_type) => {
                        self.holders(value.term).find_map(|each| match each {
                            (Place::Register(reg), held) if held == value => {
                                Some(Operation::TypedRegister(
                                    world.target.isa[reg].dwarf_number?,
                                    of_type,
                                ))
                            }
                            _ => None,
                        })
                    }
                };
                tokens.iter().map(operation).collect()
            }
        }
    }

    /// The new location of a variable, and the share of its pieces that are found.
    pub fn location(&mut self, world: &mut World, pieces: &[Piece]) -> Option<(Expression, f32)> {
        let (mut expression, mut found) = (Vec::new(), 0);
        for piece in pieces {
            if let Some(part) = self.piece(world, piece) {
                expression.extend(part);
                found += 1;
            }
            expression.extend(piece.end.clone());
        }
        (found > 0).then(|| (expression, found as f32 / pieces.len() as f32))
    }

    /// Keeps only what can be known without the function's registers and frame.
    pub fn release(&mut self) {
        self.held.clear();
        self.sums.clear();
    }

    /// Forgets what was found while memory could be read, or could not.
    pub fn allow_memory(&mut self, may_read_memory: bool) {
        if std::mem::replace(&mut self.may_read_memory, may_read_memory) != may_read_memory {
            self.recipes.clear();
        }
    }
}
