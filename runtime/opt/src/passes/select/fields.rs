//! The identities of operators that only move and clear bits.
//!
//! Any chain of shifts, masks and extensions of one value is that value rotated and masked. From
//! this one description come all the usual ways to write it.

use super::graph::{Form, Forms, Graph, Term};
use tdopt_asm::machine::{Op, mask};

/// The widths that extensions are usually from.
const NARROW_WIDTHS: [u8; 3] = [8, 16, 32];
/// The most parts that a swap of bytes is looked for in.
const MOST_PARTS: usize = 8;

/// Says that a term's `valid` bits are `source`, rotated right and masked.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    source: Term,
    rotation: u8,
    kept: u64,
    valid: u64,
}

fn rotate(width: u8, bits: u64, by: u8) -> u64 {
    Op::RotateRight.eval(width, width, [bits, by.into(), 0])
}

/// So many of the lowest bits, perhaps none.
fn ones(count: u8) -> u64 {
    if count == 0 { 0 } else { mask(count.min(64)) }
}

fn length(bits: u64) -> u8 {
    64 - bits.leading_zeros() as u8
}

impl Field {
    fn whole(source: Term, width: u8) -> Field {
        Field {
            source,
            rotation: 0,
            kept: mask(width),
            valid: mask(width),
        }
    }

    fn rotated(self, width: u8, by: u8) -> Field {
        Field {
            source: self.source,
            rotation: (self.rotation + by) % width,
            kept: rotate(width, self.kept, by),
            valid: rotate(width, self.valid, by),
        }
    }

    fn masked(self, width: u8, kept: u64) -> Field {
        Field {
            kept: self.kept & kept,
            valid: (self.valid | !kept) & mask(width),
            ..self
        }
    }

    /// After an operator whose second argument is `number`.
    fn after(self, op: Op, width: u8, number: u64) -> Option<Field> {
        let all = mask(width);
        let by = (number < width.into()).then_some(number as u8);
        Some(match op {
            Op::And => self.masked(width, number),
            Op::RotateRight => self.rotated(width, by?),
            Op::ShiftLeft => self.rotated(width, width - by?).masked(width, all << by?),
            Op::ShiftRight => self.rotated(width, by?).masked(width, all >> by?),
            Op::ShiftRightSigned => self.rotated(width, by?).within(all >> by?),
            _ => return None,
        })
    }

    fn within(self, valid: u64) -> Field {
        Field {
            kept: self.kept & valid,
            valid: self.valid & valid,
            ..self
        }
    }

    /// How far its source is rotated to the left.
    fn rise(self, width: u8) -> u8 {
        (width - self.rotation) % width
    }
}

impl Graph<'_> {
    fn field(&self, term: Term) -> Field {
        let own = self[term].field.filter(|_| self.is_visible(term));
        own.unwrap_or(Field::whole(term, self[term].width))
    }

    /// A description of all of a term's bits.
    fn exact_field(&self, term: Term) -> Field {
        let width = self[term].width;
        let own = Some(self.field(term)).filter(|field| field.valid == mask(width));
        own.unwrap_or(Field::whole(term, width))
    }

    /// Whether the field is the same with this mask in place of its own.
    fn has_mask(&self, field: Field, kept: u64) -> bool {
        let source = &self[field.source];
        let clear = rotate(source.width, source.known.zeros, field.rotation);
        (field.kept ^ kept) & !clear & mask(source.width) == 0
    }

    /// The bits that may be set.
    fn live_bits(&self, term: Term) -> u64 {
        !self[term].known.zeros & mask(self[term].width)
    }

    /// Another term with the same low bits.
    pub(super) fn low_source(&self, term: Term, width: u8) -> Option<Term> {
        let field = self.field(term);
        let is_same = field.rotation == 0 && field.kept & mask(width) == mask(width);
        (is_same && field.source != term).then_some(field.source)
    }

    /// Returns the application's field, if it has one.
    pub(super) fn add_field_forms(
        &mut self,
        op: Op,
        width: u8,
        [left, right, _]: [Term; 3],
        forms: &mut Forms,
    ) -> Option<Field> {
        let all = mask(width);
        let field = match (op, self[right].constant) {
            (Op::ZeroExtend | Op::SignExtend, _) => {
                let [wide, ..] = self.find(left, Op::Truncate)?;
                let (field, low) = (self.field(wide), mask(self[left].width));
                (self[wide].width == width).then_some(())?;
                if op == Op::SignExtend {
                    return Some(field.within(low));
                }
                field.masked(width, low)
            }
            (Op::Or | Op::Xor | Op::Add, None) => self.join(width, left, right, forms)?,
            (Op::ShiftRightSigned, Some(by)) => {
                let field = self.field(left).after(op, width, by)?;
                self.add_signed_forms(left, by as u8, forms);
                return Some(field);
            }
            (_, Some(number)) => {
                let deep = self.field(left).after(op, width, number)?;
                let shallow = Field::whole(left, width).after(op, width, number)?;
                if deep.valid == all { deep } else { shallow }
            }
            _ => return None,
        };
        if field.valid == all && (field.source != left || op == Op::And) {
            self.spell(field, width, field.source != left, forms);
        }
        Some(field)
    }

    /// Adds the ways to write a field. Unless `is_new`, its mask alone is among the forms.
    fn spell(&mut self, field: Field, width: u8, is_new: bool, forms: &mut Forms) {
        let (source, fall, rise) = (field.source, field.rotation, field.rise(width));
        let all = mask(width);
        if self.has_mask(field, all) {
            forms.push(match fall {
                0 => Form::Same(source),
                _ => self.form_with_number(Op::RotateRight, source, fall.into()),
            });
        }
        if fall == 0 {
            let mut widths = NARROW_WIDTHS.into_iter();
            if let Some(low) = widths.find(|&low| low < width && self.has_mask(field, mask(low))) {
                forms.push(Form::of(Op::ZeroExtend, &[self.low(source, low)]));
            }
            if is_new {
                forms.push(self.form_with_number(Op::And, source, field.kept));
            }
            return;
        }
        for (op, by, reach) in [
            (Op::ShiftRight, fall, all >> fall),
            (Op::ShiftLeft, rise, all << rise & all),
        ] {
            let kept = field.kept & reach;
            if self.has_mask(field, reach) {
                forms.push(self.form_with_number(op, source, by.into()));
            } else if self.has_mask(field, kept) {
                let shifted = self.with_number(op, source, by.into());
                forms.push(self.form_with_number(Op::And, shifted, kept));
                if op == Op::ShiftLeft {
                    let masked = self.with_number(Op::And, source, kept >> by);
                    forms.push(self.form_with_number(op, masked, by.into()));
                }
            }
        }
    }

    /// Adds the ways to write a signed shift of `shifted`, which takes a field out with its sign.
    fn add_signed_forms(&mut self, shifted: Term, by: u8, forms: &mut Forms) {
        let (width, field) = (self[shifted].width, self.field(shifted));
        if let Some((inner, first)) = self.find_with_number(shifted, Op::ShiftRightSigned) {
            let total = first.saturating_add(by.into()).min(u64::from(width) - 1);
            forms.push(self.form_with_number(Op::ShiftRightSigned, inner, total));
        }
        let (source, rise, read) = (field.source, field.rise(width), mask(width) & !ones(by));
        if source == shifted || field.kept & read != read || rise > by {
            return;
        }
        if rise == by && self[source].known.sign_bits() > by.into() {
            forms.push(Form::Same(source));
        } else if rise == by && NARROW_WIDTHS.contains(&(width - by)) {
            forms.push(Form::of(Op::SignExtend, &[self.low(source, width - by)]));
        }
        if self.find_with_number(shifted, Op::ShiftLeft) != Some((source, rise.into())) {
            let raised = self.with_number(Op::ShiftLeft, source, rise.into());
            forms.push(self.form_with_number(Op::ShiftRightSigned, raised, by.into()));
        }
    }

    /// Adds the forms of a sum of two terms that share no bit.
    fn join(&mut self, width: u8, left: Term, right: Term, forms: &mut Forms) -> Option<Field> {
        (self.live_bits(left) & self.live_bits(right) == 0).then_some(())?;
        self.add_insertions(left, right, forms);
        self.add_insertions(right, left, forms);
        let swapped = self.swapped_source(left, right);
        forms.extend(swapped.map(|source| Form::of(Op::SwapBytes, &[source])));
        let (a, b) = (self.exact_field(left), self.exact_field(right));
        let is_one = (a.source, a.rotation) == (b.source, b.rotation) && a.valid == mask(width);
        is_one.then_some(Field {
            kept: a.kept | b.kept,
            ..a
        })
    }

    /// Adds the forms that put a run of bits, which `part` holds, into a gap in `rest`.
    fn add_insertions(&mut self, rest: Term, part: Term, forms: &mut Forms) {
        let (width, end) = (self[part].width, length(self.live_bits(part)));
        let deep = self.exact_field(part);
        let shallow = (self.find_with_number(part, Op::ShiftLeft))
            .filter(|&(source, _)| source != deep.source)
            .and_then(|(source, by)| Field::whole(source, width).after(Op::ShiftLeft, width, by));
        let around = self.exact_field(rest);
        for field in std::iter::once(deep).chain(shallow) {
            let is_lowered = field.rotation != 0 && field.rotation + end <= width;
            let start = if is_lowered { 0 } else { field.rise(width) };
            let gap = ones(end) & !ones(start);
            if gap == 0 || self.live_bits(rest) & gap != 0 || !self.has_mask(field, gap) {
                continue;
            }
            // A mask that only opens the gap is not needed.
            let is_opened = around.rotation == 0 && self.has_mask(around, !gap);
            let outer = if is_opened { around.source } else { rest };
            let opened = self.with_number(Op::And, outer, !gap);
            let run = if is_lowered {
                let lowered = self.with_number(Op::ShiftRight, field.source, field.rotation.into());
                self.with_number(Op::And, lowered, gap)
            } else {
                let raised = self.with_number(Op::ShiftLeft, field.source, start.into());
                let cut = self.with_number(Op::And, field.source, gap >> start);
                let mut both = Forms::from_slice(&[self.form_with_number(Op::And, raised, gap)]);
                if start != 0 {
                    both.push(self.form_with_number(Op::ShiftLeft, cut, start.into()));
                }
                self.term(width, both)
            };
            forms.push(Form::of(Op::Or, &[opened, run]));
        }
    }

    /// The term whose bytes the parts of a disjoint sum hold, all of them and in reverse order.
    fn swapped_source(&self, left: Term, right: Term) -> Option<Term> {
        let width = self[left].width;
        if width < 32 || self.live_bits(left) | self.live_bits(right) != mask(width) {
            return None;
        }
        let (mut parts, mut source, mut filled) = (vec![left, right], None, 0);
        for _ in 0..2 * MOST_PARTS {
            let Some(part) = parts.pop() else {
                return source.filter(|_| filled == mask(width));
            };
            let field = self.exact_field(part);
            if let Some([a, b, _]) = self.find(part, Op::Or).filter(|_| field.source == part) {
                parts.extend([a, b]);
                continue;
            }
            let is_mirrored = |low: u8| (low + field.rotation) % width == width - 8 - low;
            let lows = (0..width / 8).map(|byte| byte * 8);
            let mirrored = lows.filter(|&low| is_mirrored(low));
            let allowed = mirrored.fold(0, |bits, low| bits | 0xff << low);
            if field.kept & !allowed != 0 || *source.get_or_insert(field.source) != field.source {
                return None;
            }
            filled |= field.kept;
        }
        None
    }
}
