//! Invents inputs on demand, and works back from a wanted value to the inputs that give it.

use super::machine::{STACK, STACK_REACH};
use crate::files::{BEFORE, Files, Position};
use crate::{mix, number_from};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use tdopt_asm::machine::{Op, mask, sign_extend};

/// An input is named by where it is first needed, so that it keeps its value when others change:
/// the step, how many inputs that step has had, or else a register's cell.
pub type Key = (Position, u32);
pub const AT_ENTRY: Position = Position::MAX;

pub const HEAP: u64 = 0x3f00_6800_0000;

#[derive(Clone)]
pub struct Inputs {
    pub seed: u64,
    pub chosen: FxHashMap<Key, u64>,
    /// How often a loop went round in the long run that these come from, if they come from one.
    pub iterations: Option<u32>,
}

impl Inputs {
    pub fn value(&self, key: Key, width: u8) -> u64 {
        let invented = || self.invent(mix(key.0.into(), key.1.into()));
        self.chosen.get(&key).copied().unwrap_or_else(invented) & mask(width)
    }

    /// Each seed has its own mixture of small numbers, nearby pointers, extremes and noise.
    pub fn invent(&self, identity: u64) -> u64 {
        const SHARES: [[u64; 4]; 4] = [
            [3, 8, 10, 12],
            [0, 0, 0, 0],
            [2, 13, 14, 15],
            [1, 3, 13, 14],
        ];
        let [tiny, small, pointer, extreme] = SHARES[(self.seed % 4) as usize];
        let random = mix(self.seed, identity);
        let (share, rest) = (random % 16, mix(random, 1));
        match () {
            () if share < tiny => rest % 2,
            () if share < small => rest % 12,
            () if share < pointer => HEAP + rest % 6 * 4,
            () if share < extreme => (1u64 << [0, 0, 7, 8, 15, 31, 32, 63][(rest % 8) as usize])
                .wrapping_sub(rest >> 8 & 3),
            // With short addresses, a long run would soon meet one in its own frame, and be dropped.
            () if i64::from((STACK as u32).wrapping_sub(rest as u32)) <= STACK_REACH => !rest,
            () => rest,
        }
    }
}

/// A value's bits, and the entry of the tape that made it, or 0 if no input went into it.
#[derive(Clone, Copy, Default)]
pub struct Traced {
    pub bits: u64,
    pub node: u32,
}

#[derive(Clone, Copy)]
pub enum Node {
    Input(Key),
    Apply {
        op: Op,
        width: u8,
        first_width: u8,
        args: [Traced; 3],
    },
    /// A load from read-only data.
    Lookup {
        address: Traced,
        bytes: u8,
    },
}

/// How the values of one run came from its inputs.
#[derive(Default)]
pub struct Tape(Vec<Node>);

impl Tape {
    pub fn nodes(&self) -> usize {
        self.0.len()
    }

    pub fn push(&mut self, node: Node) -> u32 {
        self.0.push(node);
        self.0.len() as u32
    }

    /// The inputs that some values come from, each with its bits. `followed` says through how many of an
    /// operator's arguments to look.
    pub fn inputs(
        &self,
        values: impl IntoIterator<Item = Traced>,
        followed: impl Fn(Op) -> usize,
    ) -> Vec<(Key, u64)> {
        let (mut seen, mut found) = (FxHashSet::default(), Vec::new());
        let mut open = Vec::from_iter(values);
        open.reverse();
        while let Some(value) = open.pop() {
            match value
                .node
                .checked_sub(1)
                .filter(|&at| seen.insert(at))
                .map(|at| self.0[at as usize])
            {
                Some(Node::Input(key)) => found.push((key, value.bits)),
                Some(Node::Apply { op, args, .. }) => open.extend(&args[..followed(op)]),
                _ => {}
            }
        }
        found
    }

    /// Inputs that are likely to turn `value` into `wanted`. Each `variation` may give others.
    pub fn steer(
        &self,
        files: &Files,
        inputs: &Inputs,
        value: Traced,
        wanted: u64,
        variation: u64,
    ) -> Option<Inputs> {
        let mut inputs = inputs.clone();
        inputs
            .chosen
            .extend(self.changes(files, value, wanted, variation, &[])?);
        Some(inputs)
    }

    /// The same as changes, of which none is to a `fixed` input.
    pub fn changes(
        &self,
        files: &Files,
        value: Traced,
        wanted: u64,
        variation: u64,
        fixed: &[Key],
    ) -> Option<Vec<(Key, u64)>> {
        let mut search = Search {
            tape: self,
            files,
            random: variation,
            fuel: 300,
            fixed,
            changes: Vec::new(),
        };
        search.want(value, wanted).then_some(search.changes)
    }
}

struct Search<'s> {
    tape: &'s Tape,
    files: &'s Files<'s>,
    random: u64,
    /// Also bounds the depth.
    fuel: u32,
    fixed: &'s [Key],
    changes: Vec<(Key, u64)>,
}

impl Search<'_> {
    fn next(&mut self) -> u64 {
        self.random = mix(self.random, 1);
        self.random
    }

    fn want(&mut self, value: Traced, wanted: u64) -> bool {
        if value.bits == wanted || value.node == 0 || self.fuel == 0 {
            return value.bits == wanted;
        }
        self.fuel -= 1;
        let kept = self.changes.len();
        let is_found = match self.tape.0[value.node as usize - 1] {
            Node::Input(key) => {
                self.changes.push((key, wanted));
                !self.fixed.contains(&key)
            }
            Node::Lookup { address, bytes } => self.look_up(address, bytes, value.bits, wanted),
            Node::Apply {
                op,
                width,
                first_width,
                args,
            } => self.invert(op, [width, first_width], args, wanted),
        };
        if !is_found {
            self.changes.truncate(kept);
        }
        is_found
    }

    /// Finds an entry of the table that is the wanted one, or else has the wanted change of bits.
    fn look_up(&mut self, address: Traced, bytes: u8, found: u64, wanted: u64) -> bool {
        let (files, size) = (self.files, usize::from(bytes));
        let Some(constant) = files.data.constant_at(address.bits) else {
            return false;
        };
        let entries = files
            .data
            .bytes(&files.code[BEFORE], constant)
            .chunks_exact(size)
            .take(4096);
        let distance = |entry: &[u8]| {
            let wrong = number_from(files.target.isa, entry) ^ wanted;
            (wrong & (found ^ wanted) != 0, wrong != 0)
        };
        let variation = self.next();
        let best = (0u64..)
            .zip(entries)
            .min_by_key(|&(index, entry)| (distance(entry), mix(variation, index)));
        best.is_some_and(|(index, entry)| {
            !distance(entry).0 && self.want(address, constant.start + index * size as u64)
        })
    }

    fn invert(
        &mut self,
        op: Op,
        [width, first_width]: [u8; 2],
        args: [Traced; 3],
        wanted: u64,
    ) -> bool {
        let [a, b, c] = args;
        match op {
            Op::Select => {
                let (chosen, other) = if a.bits != 0 { (b, c) } else { (c, b) };
                let prefers_switch = other.bits == wanted;
                (prefers_switch && self.want(a, a.bits ^ 1))
                    || self.want(chosen, wanted)
                    || (self.want(other, wanted) && self.want(a, a.bits ^ 1))
            }
            // What is wrong in either argument must go from both; what is lacking, one can supply.
            Op::And | Op::Or => {
                let flip = if op == Op::And { mask(width) } else { 0 };
                let (wanted, parts) = (wanted ^ flip, [a.bits ^ flip, b.bits ^ flip]);
                let lacking = wanted & !(parts[0] | parts[1]);
                let first = (self.next() % 2) as usize;
                let kept = self.changes.len();
                [first, 1 - first].into_iter().any(|supplier| {
                    self.changes.truncate(kept);
                    (0..2).all(|at| {
                        self.want(
                            args[at],
                            (parts[at] & wanted | if at == supplier { lacking } else { 0 }) ^ flip,
                        )
                    })
                })
            }
            Op::Equal | Op::NotEqual if a.bits == b.bits && self.unmask(a) => true,
            _ => {
                let first = (self.next() % 2) as usize;
                [first, 1 - first]
                    .into_iter()
                    .filter(|&at| args[at].node != 0)
                    .any(|at| {
                        let mut guesses = self.guesses(op, [width, first_width], args, at, wanted);
                        guesses.retain(|guess| {
                            *guess &= mask(first_width);
                            let mut bits = args.map(|arg| arg.bits);
                            bits[at] = *guess;
                            op.eval(width, first_width, bits) == wanted
                        });
                        let start = if self.next().is_multiple_of(2) {
                            0
                        } else {
                            self.next() as usize
                        };
                        (0..guesses.len().min(4)).any(|iteration| {
                            self.want(
                                args[at],
                                guesses[start.wrapping_add(iteration) % guesses.len()],
                            )
                        })
                    })
            }
        }
    }

    /// Changes a masked value, in one of the bits that the mask lets through.
    fn unmask(&mut self, value: Traced) -> bool {
        match value.node.checked_sub(1).map(|at| self.tape.0[at as usize]) {
            Some(Node::Apply {
                op: Op::And, args, ..
            }) => args[..2].iter().any(|through| {
                let bits = through.bits.rotate_right((self.next() % 64) as u32);
                let iteration = (self.random % 64) as u32;
                through.bits != 0
                    && self.want(
                        value,
                        value.bits ^ (bits & bits.wrapping_neg()).rotate_left(iteration),
                    )
            }),
            Some(Node::Apply {
                op: Op::Truncate | Op::ZeroExtend | Op::SignExtend,
                args,
                ..
            }) if self.fuel > 0 => {
                self.fuel -= 1;
                self.unmask(args[0])
            }
            _ => false,
        }
    }

    /// Values of one argument that may give `wanted`, the likeliest first.
    fn guesses(
        &mut self,
        op: Op,
        [width, first_width]: [u8; 2],
        args: [Traced; 3],
        at: usize,
        wanted: u64,
    ) -> SmallVec<[u64; 8]> {
        let (own, other) = (args[at].bits, args[1 - at].bits);
        let (sign, shift) = (1 << (first_width - 1), (other % 64) as u32);
        let signed = |bits| sign_extend(bits, first_width);
        let low_bits = !(u64::MAX << shift);
        match (op, at) {
            (Op::Add, _) => [wanted.wrapping_sub(other)].into_iter().collect(),
            (Op::Sub, 0) => [wanted.wrapping_add(other)].into_iter().collect(),
            (Op::Sub, _) => [other.wrapping_sub(wanted)].into_iter().collect(),
            (Op::Xor, _) => [wanted ^ other].into_iter().collect(),
            (Op::Truncate, _) => SmallVec::from_slice(&[
                own & !mask(width) | wanted,
                wanted,
                sign_extend(wanted, width) as u64,
            ]),
            (Op::ShiftLeft, 0) => SmallVec::from_slice(&[
                own & !(mask(width) >> shift) | wanted >> shift,
                wanted >> shift,
            ]),
            (Op::ShiftRight | Op::ShiftRightSigned, 0) => {
                SmallVec::from_slice(&[wanted << shift | own & low_bits, wanted << shift])
            }
            (Op::ShiftLeft | Op::ShiftRight | Op::ShiftRightSigned | Op::RotateRight, 1) => {
                (0..width.into()).collect()
            }
            (Op::RotateRight, _) => [op.eval(
                width,
                width,
                [wanted, u64::from(width) - other % u64::from(width), 0],
            )]
            .into_iter()
            .collect(),
            (Op::SwapBytes | Op::ReverseBits, _) => [op.eval(width, width, [wanted, 0, 0])]
                .into_iter()
                .collect(),
            (Op::LeadingZeros | Op::TrailingZeros, _) => {
                (0..width).map(|bit| 1 << bit).chain([0]).collect()
            }
            (Op::Mul, _) => signed(wanted)
                .checked_div(signed(other))
                .map(|quotient| quotient as u64)
                .into_iter()
                .collect(),
            (Op::DivSigned | Op::DivUnsigned, 0) => {
                [wanted.wrapping_mul(other)].into_iter().collect()
            }
            _ if op.is_comparison() => {
                let mut guesses: SmallVec<_> = [0, 1, u64::MAX]
                    .iter()
                    .map(|step| other.wrapping_add(*step))
                    .collect();
                let (step, bit) = (self.next() % 24, self.next() % u64::from(first_width));
                guesses.extend([
                    other.wrapping_add(step),
                    other.wrapping_sub(step),
                    own ^ sign,
                    other ^ 1 << bit,
                ]);
                guesses
            }
            _ => SmallVec::from_slice(&[wanted, 0, 1, self.next()]),
        }
    }
}
