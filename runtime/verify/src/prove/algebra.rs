//! Terms for the prover: bit vectors, with unknown functions, garbage and the origins of addresses.

use super::memory::Stores;
use crate::files::Name;
use crate::files::execute::is_relocation;
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;
use tdopt_asm::machine::{Op, mask};
pub use tdopt_machine_desc::bitvec::Term;
use tdopt_machine_desc::bitvec::{Kind, Terms};

/// The object that an address is taken to point into.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Root {
    #[default]
    Unknown,
    Symbol(Name),
    Frame,
    /// Something that the linker makes, such as an entry of its table of addresses.
    Linker,
    /// A register's value from the entry, plus a number. It cannot point into the frame.
    Argument,
}

#[derive(Clone, Copy, Default)]
pub struct Origin {
    pub root: Root,
    /// Its value under the checker's addresses, if it is made of symbols and numbers alone.
    pub linked: Option<u64>,
    is_garbage: bool,
}

#[derive(Default)]
pub struct Algebra {
    pub terms: Terms,
    variables: FxHashMap<(u64, u64, u8), Term>,
    origins: Vec<Option<Origin>>,
    /// Pointers of which no two lead to the same bytes.
    pub distinct: Vec<Term>,
    /// Stores of this segment, each with the address and size of a load whose type cannot read it.
    pub unrelated: FxHashSet<(Term, Term, u8)>,
    /// For each memory that stores have made: the one before them, and those stores.
    pub history: FxHashMap<Term, (Term, Rc<Stores>)>,
}

/// The first half of a variable's identity. Lower numbers are the keys of unknown functions.
#[derive(Clone, Copy)]
#[repr(u64)]
pub enum Tag {
    Garbage = 1 << 32,
    Symbol,
    Entry,
    ReturnAddress,
    /// These are added to the number of a node.
    Merged = 2 << 32,
    Made = 3 << 32,
}

impl Algebra {
    pub fn constant(&mut self, width: u8, bits: u64) -> Term {
        self.terms.constant(width, bits)
    }

    /// The same variable for the same arguments.
    pub fn variable(&mut self, width: u8, tag: u64, index: u64) -> Term {
        *self
            .variables
            .entry((tag, index, width))
            .or_insert_with(|| self.terms.variable(width))
    }

    pub fn rooted(
        &mut self,
        width: u8,
        tag: Tag,
        index: u64,
        root: Root,
        linked: Option<u64>,
    ) -> Term {
        let term = self.variable(width, tag as u64, index);
        self.remember(
            term,
            Origin {
                root,
                linked,
                is_garbage: false,
            },
        );
        term
    }

    /// In the first file, a value on which nothing may rely; in the second, one that is not known.
    pub fn garbage(&mut self, width: u8) -> Term {
        let term = self.variable(width, Tag::Garbage as u64, 0);
        self.remember(
            term,
            Origin {
                is_garbage: true,
                ..Origin::default()
            },
        );
        term
    }

    pub fn is_garbage(&self, term: Term) -> bool {
        matches!(self.origins.get(term.index()), Some(Some(origin)) if origin.is_garbage)
    }

    pub fn unknown(&mut self, width: u8, key: u64, inputs: &[Term]) -> Term {
        let mut result = self.variable(width, key, u64::MAX);
        for input in inputs {
            result = self.variable(
                width,
                key,
                (result.index() as u64) << 32 | input.index() as u64,
            );
        }
        if is_relocation(key) {
            self.remember(
                result,
                Origin {
                    root: Root::Linker,
                    ..Origin::default()
                },
            );
        }
        result
    }

    pub fn resize(&mut self, term: Term, width: u8) -> Term {
        match width.cmp(&self.terms.width(term)) {
            std::cmp::Ordering::Equal => term,
            std::cmp::Ordering::Less => self.apply(Op::Truncate, width, &[term]),
            std::cmp::Ordering::Greater => self.apply(Op::ZeroExtend, width, &[term]),
        }
    }

    pub fn apply(&mut self, op: Op, width: u8, args: &[Term]) -> Term {
        let simpler = match (op, args) {
            (Op::Truncate | Op::ZeroExtend | Op::SignExtend, &[arg]) if self.is_garbage(arg) => {
                Some(self.garbage(width))
            }
            (Op::Truncate, &[arg]) => self.truncated(arg, width),
            (Op::Equal, &[a, b]) => self
                .flags_compared(a, b)
                .or_else(|| self.flags_compared(b, a)),
            _ => None,
        };
        let term = simpler.unwrap_or_else(|| self.terms.apply(op, width, args));
        // Taken now, so that `origin` never recurses far.
        self.origin(term);
        term
    }

    fn truncated(&mut self, term: Term, width: u8) -> Option<Term> {
        if width == 1 && self.terms.width(term) <= 8 {
            return self.bit(term, 0, 24);
        }
        let (Some(base), offset @ 1..) = self.terms.split_offset(term) else {
            return None;
        };
        let base = self.terms.resize(base, width);
        Some(self.terms.binary_with(Op::Add, base, offset))
    }

    /// One bit of a few flags that were packed together.
    fn bit(&mut self, term: Term, index: u64, depth: u8) -> Option<Term> {
        let width = u64::from(self.terms.width(term));
        if index >= width {
            return Some(self.terms.bit(false));
        } else if width == 1 {
            return Some(term);
        }
        let depth = depth.checked_sub(1)?;
        match self.terms.kind(term) {
            Kind::Constant(bits) => Some(self.terms.bit(bits >> index & 1 != 0)),
            Kind::Apply(Op::ZeroExtend, [inner, ..]) => self.bit(inner, index, depth),
            Kind::Apply(Op::Or, [a, b, _]) if width <= 8 => {
                let [a, b] = [self.bit(a, index, depth)?, self.bit(b, index, depth)?];
                Some(self.terms.binary(Op::Or, a, b))
            }
            Kind::Apply(op @ (Op::ShiftLeft | Op::ShiftRight), [inner, amount, _]) => {
                match (op, self.terms.as_constant(amount)?) {
                    (Op::ShiftLeft, amount) if amount > index => Some(self.terms.bit(false)),
                    (Op::ShiftLeft, amount) => self.bit(inner, index - amount, depth),
                    (_, amount) => self.bit(inner, index + amount, depth),
                }
            }
            _ => None,
        }
    }

    /// `a == a ^ c` is `!c`, which is how flags spell a signed comparison.
    fn flags_compared(&mut self, a: Term, b: Term) -> Option<Term> {
        let other = match self.terms.kind(b) {
            Kind::Apply(Op::Xor, [x, y, _]) if x == a => y,
            Kind::Apply(Op::Xor, [x, y, _]) if y == a => x,
            _ => return None,
        };
        Some(self.terms.binary_with(Op::Equal, other, 0))
    }

    pub fn origin(&mut self, term: Term) -> Origin {
        if let Some(Some(origin)) = self.origins.get(term.index()) {
            return *origin;
        }
        let mut origin = Origin::default();
        match self.terms.kind(term) {
            Kind::Constant(bits) => origin.linked = Some(bits),
            Kind::Variable => {}
            Kind::Apply(op, args) => {
                let parts = args.map(|arg| self.origin(arg));
                if let [Some(a), Some(b), Some(c)] = parts.map(|part| part.linked) {
                    origin.linked =
                        Some(op.eval(self.terms.width(term), self.terms.width(args[0]), [a, b, c]));
                }
                let is_offset = self.terms.as_constant(args[1]).is_some();
                origin.root = match (parts[0].root, parts[1].root) {
                    (Root::Argument, _) if op == Op::Add && is_offset => Root::Argument,
                    (Root::Linker, _) if is_offset || args[0] == args[1] => Root::Linker,
                    _ if origin.linked.is_none() && op != Op::Add => Root::Unknown,
                    (Root::Unknown | Root::Argument, Root::Unknown | Root::Argument) => {
                        Root::Unknown
                    }
                    (root, Root::Unknown | Root::Argument)
                    | (Root::Unknown | Root::Argument, root) => root,
                    (first, second) if first == second => first,
                    _ => Root::Unknown,
                };
            }
        }
        self.remember(term, origin);
        origin
    }

    fn remember(&mut self, term: Term, origin: Origin) {
        if self.origins.len() <= term.index() {
            self.origins.resize(term.index() + 256, None);
        }
        self.origins[term.index()] = Some(origin);
    }

    /// Whether two ranges of addresses are known to share no byte.
    pub fn are_apart(
        &mut self,
        (a, a_bytes): (Term, u8),
        (b, b_bytes): (Term, u8),
        is_object: impl Fn(Name) -> bool,
    ) -> bool {
        let modulus = mask(self.terms.width(a));
        let apart = |x: u64, y: u64| {
            y.wrapping_sub(x) & modulus >= a_bytes.into()
                && x.wrapping_sub(y) & modulus >= b_bytes.into()
        };
        let (first, second) = (self.terms.split_offset(a), self.terms.split_offset(b));
        if first.0 == second.0 {
            return apart(first.1, second.1);
        }
        if [first.0, second.0]
            .iter()
            .all(|base| base.is_some_and(|base| self.distinct.contains(&base)))
        {
            return true;
        }
        let (first, second) = (self.origin(a), self.origin(b));
        match (first.root, second.root) {
            (Root::Symbol(x), Root::Symbol(y)) if x != y => is_object(x) && is_object(y),
            (Root::Symbol(_), Root::Symbol(_)) => first
                .linked
                .zip(second.linked)
                .is_some_and(|(x, y)| apart(x, y)),
            (Root::Frame, other) | (other, Root::Frame) => {
                !matches!(other, Root::Frame | Root::Unknown)
            }
            _ => false,
        }
    }
}
