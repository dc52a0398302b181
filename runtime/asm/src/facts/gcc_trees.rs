//! Reads gcc's dump of a function's source form, for its attributes and the types of its accesses.

use super::{after, lines, outermost, until};
use crate::pattern::is_among;
use rustc_hash::{FxHashMap, FxHashSet};

/// Attributes that promise nothing which the assembly and the other facts do not show.
const HARMLESS: &str = "abi_tag access alias aligned alloc_align alloc_size always_inline artificial \
    assume_aligned cold const constructor deprecated destructor error externally_visible flatten fn \
    format format_arg gnu_inline hot leaf malloc maybe_unused no_instrument_function \
    no_profile_instrument_function no_sanitize* no_split_stack no_stack_limit no_stack_protector \
    noclone nodiscard nonnull noplt noreturn nothrow pure returns_nonnull section sentinel \
    stack_protect unused visibility warn_unused_result warning weak";
const KEEP_OUT_OF_LINE: &str = "no_icf noinline noipa retain used";
const ARITHMETIC_WORDS: &str = "const signed unsigned short int long float double size_t \
    int16_t int32_t int64_t uint16_t uint32_t uint64_t";

pub(super) struct Tree<'d> {
    pub may_be_inlined: bool,
    pub must_stay: bool,
    pub is_placed: bool,
    /// The expressions that are loaded or stored as a whole number or pointer.
    scalars: FxHashMap<&'d [u8], Scalar>,
}

#[derive(Clone, Copy, PartialEq)]
enum Scalar {
    Arithmetic,
    Pointer,
}

/// A name of the program's own may stand for a structure.
fn scalar(spelling: &[u8]) -> Option<Scalar> {
    if spelling.ends_with(b"*") {
        return Some(Scalar::Pointer);
    }
    let mut words = str::from_utf8(spelling).ok()?.split(' ');
    let is_arithmetic = words.all(|word| is_among(word, ARITHMETIC_WORDS));
    is_arithmetic.then_some(Scalar::Arithmetic)
}

impl<'d> Tree<'d> {
    pub fn read(part: &'d [u8]) -> Tree<'d> {
        let mut tree = Tree {
            may_be_inlined: true,
            must_stay: false,
            is_placed: false,
            scalars: FxHashMap::default(),
        };
        let mut temporaries = FxHashMap::default();
        let assignment = memchr::memmem::Finder::new(" = ");
        for line in lines(part) {
            if let Some(list) = line.strip_prefix(b"__attribute__((") {
                tree.note_attributes(list.strip_suffix(b"))").unwrap_or(list));
            }
            let Some(statement) = line.trim_ascii_start().strip_suffix(b";") else {
                continue;
            };
            if let Some(at) = assignment.find(statement) {
                let (left, right) = (&statement[..at], &statement[at + 3..]);
                for (value, object) in [(left, right), (right, left)] {
                    let kind = temporaries.get(value).filter(|_| is_whole_object(object));
                    tree.scalars.extend(kind.map(|&kind| (object, kind)));
                }
            } else if let Some(at) = memchr::memmem::rfind(statement, b" _") {
                let kind = scalar(&statement[..at]);
                temporaries.extend(kind.map(|kind| (&statement[at + 1..], kind)));
            }
        }
        tree
    }

    fn note_attributes(&mut self, list: &[u8]) {
        for attribute in outermost(list, b',') {
            let name = String::from_utf8_lossy(until(attribute, b" ("));
            let is_out_of_line = is_among(&name, KEEP_OUT_OF_LINE);
            self.may_be_inlined &= !is_out_of_line;
            self.is_placed |= name == "section";
            self.must_stay |= !is_out_of_line && !is_among(&name, HARMLESS);
        }
    }

    fn kind_of(&self, object: &[u8]) -> Option<Scalar> {
        // In `MEM[(T *)p + 4B]`, the alias set is that of `T`, whatever the value's type.
        let Some(rest) = object.strip_prefix(b"MEM") else {
            return self.scalars.get(object).copied();
        };
        let cast = after(rest, "[(")?;
        (until(cast, b"[]").len() + 1 == cast.len()).then_some(())?;
        let spelling = until(cast, b"()");
        (cast.get(spelling.len()) == Some(&b')')).then_some(())?;
        scalar(spelling.strip_suffix(b" *")?)
    }
}

/// Whether it is `*p` or `array[i]`. A member may be of a union, and then has the union's alias set.
fn is_whole_object(expression: &[u8]) -> bool {
    let is_simple = |byte: &u8| byte.is_ascii_alphanumeric() || b"_*()[]".contains(byte);
    (expression.starts_with(b"*") || expression.ends_with(b"]")) && expression.iter().all(is_simple)
}

/// The dump does not say which alias sets contain others. So only those of scalars get a class,
/// and all pointers share one, since the set of `void *` contains the rest.
#[derive(Default)]
pub(super) struct Types {
    arithmetic: FxHashMap<u32, u8>,
    pointers: FxHashSet<u32>,
}

impl Types {
    pub fn learn(&mut self, tree: &Tree, alias_set: u32, object: &[u8]) {
        if alias_set == 0 || self.class(alias_set) != 0 {
            return;
        }
        match (
            tree.kind_of(object),
            u8::try_from(self.arithmetic.len() + 2),
        ) {
            (Some(Scalar::Pointer), _) => _ = self.pointers.insert(alias_set),
            (Some(Scalar::Arithmetic), Ok(class)) => _ = self.arithmetic.insert(alias_set, class),
            _ => {}
        }
    }

    pub fn class(&self, alias_set: u32) -> u8 {
        let pointer = || self.pointers.contains(&alias_set).into();
        self.arithmetic
            .get(&alias_set)
            .copied()
            .unwrap_or_else(pointer)
    }
}
