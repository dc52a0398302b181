//! The entries of one compilation unit, with their lists and references resolved.

use super::Expression;
use super::codes::{at, form, tag};
use super::stream::leb;
use std::sync::Arc;

/// A chain of references that is longer than this goes round in a circle.
const LONGEST_CHAIN: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct EntryId(pub u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub label: Arc<str>,
    pub addend: i64,
}

/// The code from one address up to another.
pub type Span = [Address; 2];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Datum {
    Byte(u8),
    /// A directive with a value that the assembler works out, and the size of that.
    Line(u8, Arc<str>),
}

#[derive(Clone, Debug)]
pub enum Value {
    /// Written back as it was read.
    Verbatim {
        form: u64,
        data: Vec<Datum>,
        /// Its value, if it is a plain number.
        number: Option<u64>,
        /// The address that it names, or up to which it measures.
        address: Option<Address>,
    },
    Implicit(i64),
    Reference(EntryId),
    Address(Address),
    Expression(Expression),
    Locations(Vec<(Span, Expression)>),
    Ranges(Vec<Span>),
}

impl Value {
    pub const FLAG: Value = Value::Verbatim {
        form: form::FLAG_PRESENT,
        data: Vec::new(),
        number: None,
        address: None,
    };

    pub fn unsigned(number: u64) -> Value {
        Value::Verbatim {
            form: form::UDATA,
            data: leb(number, false).map(Datum::Byte).collect(),
            number: Some(number),
            address: None,
        }
    }

    pub fn number(&self) -> Option<u64> {
        match *self {
            Value::Verbatim { number, .. } => number,
            Value::Implicit(number) => number.try_into().ok(),
            _ => None,
        }
    }

    pub fn address(&self) -> Option<&Address> {
        match self {
            Value::Verbatim { address, .. } => address.as_ref(),
            Value::Address(address) => Some(address),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub tag: u64,
    pub attributes: Vec<(u64, Value)>,
    pub children: Vec<EntryId>,
}

impl Entry {
    pub fn get(&self, name: u64) -> Option<&Value> {
        let found = self.attributes.iter().find(|each| each.0 == name);
        found.map(|each| &each.1)
    }

    pub fn set(&mut self, name: u64, value: Value) {
        self.remove(&[name]);
        self.attributes.push((name, value));
    }

    pub fn remove(&mut self, names: &[u64]) {
        self.attributes.retain(|each| !names.contains(&each.0));
    }

    pub fn reference(&self, name: u64) -> Option<EntryId> {
        match self.get(name)? {
            &Value::Reference(entry) => Some(entry),
            _ => None,
        }
    }

    /// The code that it covers, if it says.
    pub fn spans(&self) -> Option<Vec<Span>> {
        if let Some(Value::Ranges(spans)) = self.get(at::RANGES) {
            return Some(spans.clone());
        }
        let bound = |name| self.get(name)?.address().cloned();
        Some(vec![[bound(at::LOW_PC)?, bound(at::HIGH_PC)?]])
    }
}

pub struct Tree {
    /// 4 or 5.
    pub version: u64,
    pub address_size: u8,
    pub entries: Vec<Entry>,
}

impl Tree {
    pub const ROOT: EntryId = EntryId(0);

    pub fn add(&mut self, entry: Entry) -> EntryId {
        self.entries.push(entry);
        EntryId(self.entries.len() as u32 - 1)
    }

    /// An entry and those below it, each before its children.
    pub fn below(&self, top: EntryId) -> Vec<EntryId> {
        let (mut found, mut work) = (Vec::new(), vec![top]);
        while let Some(id) = work.pop() {
            found.push(id);
            work.extend(self[id].children.iter().rev());
        }
        found
    }

    /// The bytes that a variable takes, if that is a constant.
    pub fn size_of(&self, mut id: EntryId) -> Option<u64> {
        let mut count = 1u64;
        for _ in 0..LONGEST_CHAIN {
            let entry = &self[id];
            if let Some(size) = entry.get(at::BYTE_SIZE) {
                return count.checked_mul(size.number()?);
            }
            match entry.tag {
                tag::POINTER_TYPE | tag::REFERENCE_TYPE | tag::RVALUE_REFERENCE_TYPE => {
                    return count.checked_mul(self.address_size.into());
                }
                tag::POINTER_TO_MEMBER_TYPE => return None,
                tag::ARRAY_TYPE => {
                    for &bounds in &entry.children {
                        count = count.checked_mul(self[bounds].element_count()?)?;
                    }
                }
                _ => {}
            }
            let links = [at::TYPE, at::ABSTRACT_ORIGIN, at::SPECIFICATION];
            id = links.into_iter().find_map(|name| entry.reference(name))?;
        }
        None
    }
}

impl Entry {
    fn element_count(&self) -> Option<u64> {
        if let Some(count) = self.get(at::COUNT) {
            return count.number();
        }
        let first = self.get(at::LOWER_BOUND).map_or(Some(0), Value::number)?;
        let last = self.get(at::UPPER_BOUND)?.number()?;
        last.checked_sub(first)?.checked_add(1)
    }
}

impl std::ops::Index<EntryId> for Tree {
    type Output = Entry;

    fn index(&self, id: EntryId) -> &Entry {
        &self.entries[id.0 as usize]
    }
}

impl std::ops::IndexMut<EntryId> for Tree {
    fn index_mut(&mut self, id: EntryId) -> &mut Entry {
        &mut self.entries[id.0 as usize]
    }
}
