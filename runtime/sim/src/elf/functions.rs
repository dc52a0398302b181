//! Names the code of a linked program by its symbols.

use object::{Object, ObjectSection, ObjectSymbol, SectionKind, SymbolKind};
use std::cmp::Reverse;
use tdopt_asm::excerpt;

/// Where each function starts, in order. Outside functions, any label in code starts one.
pub(super) struct Functions(Vec<(u64, String)>);

impl Functions {
    pub fn of(file: &object::File) -> Functions {
        let named = file.symbols().filter_map(|symbol| {
            let section = file.section_by_index(symbol.section_index()?).ok()?;
            let name = symbol.name_bytes().ok()?;
            // Assemblers mark where code and data begin with names that start with a dollar.
            let is_function = matches!(
                symbol.kind(),
                SymbolKind::Text | SymbolKind::Label | SymbolKind::Unknown
            ) && section.kind() == SectionKind::Text
                && !(name.is_empty() || name.starts_with(b"$") || name.starts_with(b".L"));
            is_function.then(|| {
                (
                    symbol.address(),
                    Reverse(symbol.size()),
                    symbol.is_local(),
                    name,
                )
            })
        });
        let mut named = Vec::from_iter(named);
        named.sort_unstable();
        let (mut starts, mut covered) = (Vec::new(), 0);
        for (address, Reverse(size), _, name) in named {
            if address >= covered {
                starts.push((address, excerpt(name)));
                covered = address.saturating_add(size.max(1));
            }
        }
        Functions(starts)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn at(&self, address: u64) -> Option<(u64, &str)> {
        let (start, name) = self.0[..self.0.partition_point(|each| each.0 <= address)].last()?;
        Some((*start, name))
    }

    /// An address, for a message.
    pub fn place(&self, address: u64) -> String {
        match self.at(address) {
            Some((start, name)) => format!("{address:#x} ({name}+{:#x})", address - start),
            None => format!("{address:#x}"),
        }
    }
}
