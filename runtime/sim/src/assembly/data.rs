//! Data directives: how much room each takes, and its bytes.

use super::layout::Layout;
use super::symbols::{Symbols, split};
use super::{Fault, IMAGE_START, Site};
use crate::memory::{Memory, STACK_BYTES, STACK_END, Span};
use tdopt_asm::data::{items, strings, value_size};
use tdopt_asm::machine::{DirectiveKind, Target, mask, sign_extend};
use tdopt_asm::{Cursor, excerpt};

pub(super) enum Datum<'a> {
    Bytes(Vec<u8>),
    /// Expressions, which may need addresses that are not known yet.
    Values {
        size: u8,
        texts: Vec<&'a [u8]>,
    },
    Fill {
        count: u64,
        size: u8,
        value: u64,
    },
}

impl Datum<'_> {
    pub fn size(&self) -> u64 {
        match self {
            Datum::Bytes(bytes) => bytes.len() as u64,
            Datum::Values { size, texts } => u64::from(*size) * texts.len() as u64,
            Datum::Fill { count, size, .. } => count.saturating_mul((*size).into()),
        }
    }
}

/// Whether a directive that the reader does not know would emit bytes.
pub(super) fn is_unsupported(name: &[u8]) -> bool {
    let prefixes = [
        ".dc", ".ds", ".string", ".balign", ".p2align", ".float", ".bfloat", ".nop", ".hword",
        ".word", ".base64",
    ];
    prefixes
        .iter()
        .any(|prefix| name.starts_with(prefix.as_bytes()))
}

/// Reads the directive at `site`. `None` if it emits an instruction.
pub(super) fn read<'a>(
    target: &Target,
    symbols: &Symbols<'a>,
    site: Site,
) -> Result<Option<Datum<'a>>, Fault> {
    let body = symbols.body(site);
    let (name, mut text) = split(body);
    let malformed = || site.fault(format!("cannot lay out `{}`", excerpt(body)));
    let values = |size, text| Datum::Values {
        size,
        texts: items(text),
    };
    Ok(Some(match &name[..] {
        b".ascii" => Datum::Bytes(strings(text, b"").ok_or_else(malformed)?),
        b".asciz" | b".string" => Datum::Bytes(strings(text, b"\0").ok_or_else(malformed)?),
        b".float" | b".single" | b".double" => {
            Datum::Bytes(floats(target, text, name == b".double").ok_or_else(malformed)?)
        }
        b".zero" | b".space" | b".skip" => {
            let [count, value] = numbers(symbols, site, &mut text)?;
            Datum::Fill {
                count: count.unwrap_or(0),
                size: 1,
                value: value.unwrap_or(0),
            }
        }
        b".fill" => {
            let [count, size, value] = numbers(symbols, site, &mut text)?;
            // The assembler takes only four bytes of the value.
            let value = value.unwrap_or(0) & mask(32);
            Datum::Fill {
                count: count.unwrap_or(0),
                size: size.unwrap_or(1).min(8) as u8,
                value,
            }
        }
        _ => {
            match value_size(target, &name) {
                Some(size) => values(size, text),
                None if target.isa.syntax.directives.iter().any(|each| {
                    each.0.as_bytes() == name && each.1 == DirectiveKind::Instruction
                }) =>
                {
                    return Ok(None);
                }
                None => return Err(malformed()),
            }
        }
    }))
}

/// Up to `N` arguments, any of which may be left out.
pub(super) fn numbers<const N: usize>(
    symbols: &Symbols,
    site: Site,
    text: &mut Cursor,
) -> Result<[Option<u64>; N], Fault> {
    let mut numbers = [None; N];
    for number in &mut numbers {
        if !matches!(text.peek(), None | Some(b',')) {
            *number = Some(symbols.read(site, text)?);
        }
        text.eat(b',');
    }
    Ok(numbers)
}

fn floats(target: &Target, text: Cursor, is_double: bool) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    for item in items(text) {
        let item = std::str::from_utf8(item).ok()?;
        let (bits, size) = if is_double {
            (item.parse::<f64>().ok()?.to_bits(), 8)
        } else {
            (item.parse::<f32>().ok()?.to_bits().into(), 4)
        };
        bytes.extend(encode(target, bits, size));
    }
    Some(bytes)
}

fn encode(target: &Target, value: u64, size: u8) -> impl Iterator<Item = u8> + Clone + use<> {
    let is_big_endian = target.isa.is_big_endian;
    (0..size).map(move |index| {
        (value
            >> (8 * if is_big_endian {
                size - 1 - index
            } else {
                index
            })) as u8
    })
}

/// The memory as the program finds it.
pub(super) fn fill(target: &Target, layout: &Layout) -> Result<Memory, Fault> {
    let code = layout
        .code
        .iter()
        .map(|placed| placed.address..placed.address + placed.size);
    let spans = vec![
        Span {
            is_writable: false,
            ..Span::data(IMAGE_START..layout.writable_start)
        },
        Span::data(layout.writable_start..layout.end),
        Span::data(STACK_END - STACK_BYTES..STACK_END),
    ];
    let mut memory = Memory::new(target.isa, spans).map_err(|why| Site::default().fault(why))?;
    memory.hide(code);
    for &(site, address, ref datum) in &layout.data {
        match *datum {
            Datum::Bytes(ref bytes) => memory.initialize(address, bytes.iter().copied()),
            Datum::Fill { value: 0, .. } => {}
            Datum::Fill { size, value, .. } => {
                memory.initialize(
                    address,
                    encode(target, value, size)
                        .cycle()
                        .take(datum.size() as usize),
                );
            }
            Datum::Values { size, ref texts } => {
                for (address, text) in (address..).step_by(size.into()).zip(texts) {
                    let value = layout.symbols.read_at(site, address, text)?;
                    if value & mask(8 * size) != value
                        && sign_extend(value, 8 * size) as u64 != value
                    {
                        let problem = format!(
                            "`{}` is {}, which does not fit in {} bits",
                            excerpt(text),
                            value as i64,
                            8 * size
                        );
                        return Err(site.fault(problem));
                    }
                    memory.initialize(address, encode(target, value, size));
                }
            }
        }
    }
    Ok(memory)
}
