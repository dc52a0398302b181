//! The names in a file, and what its directives say about them.

use super::Symbol;
use rustc_hash::FxHashMap;

#[derive(Clone, Debug, Default)]
pub struct SymbolInfo<'a> {
    pub name: &'a [u8],
    /// The statement that has it as a label.
    pub defined_at: Option<u32>,
    /// Its value at the line being read, if it was assigned a number.
    pub constant: Option<i64>,
    /// How often `.set` or `=` gave it a value; saturated where that is not known.
    pub assignments: u8,
    /// A directive that is not understood starts with it, and so may give it a value.
    pub is_doubtful: bool,
    pub is_global: bool,
    pub is_weak: bool,
    /// A directive says that it is local, though no label need define it.
    pub is_local: bool,
    /// It starts as the assembler's own labels do.
    has_local_prefix: bool,
    /// A directive says that it does not follow the calling convention.
    pub has_own_convention: bool,
    pub is_function: bool,
    /// It stands for a resolver's choice and not for its own code.
    pub is_indirect: bool,
    /// One definition of a label such as `1:`.
    pub is_numeric: bool,
    /// Not a name, but an expression that only the assembler can work out.
    pub is_expression: bool,
    /// The size of the data that it labels, if that lies among the code and goes wherever a pool does.
    pub island: Option<u32>,
}

impl SymbolInfo<'_> {
    /// Whether the linker may send a call of it elsewhere, as `--wrap` and `--defsym` do.
    pub fn is_replaceable(&self) -> bool {
        self.is_global || self.is_weak || self.is_indirect
    }

    /// Whether it may be another name for something in the file.
    pub fn may_be_alias(&self) -> bool {
        self.assignments > 0 || (self.is_doubtful && self.defined_at.is_none())
    }

    /// Whether only a stack protector names it. Like the next, this only ever makes tdopt do less.
    pub fn is_of_canary(&self) -> bool {
        self.name.starts_with(b"__stack_chk_")
    }

    /// Whether it names a routine that was cut out of other code, and so uses any of its registers.
    pub fn is_outlined(&self) -> bool {
        self.name.starts_with(b"OUTLINED_FUNCTION_") || self.name.starts_with(b"tdopt.outlined.")
    }

    /// Whether it is named as the routines are that wipe memory.
    pub fn may_wipe(&self) -> bool {
        let parts = [
            "explicit", "bzero", "memset_s", "zeroi", "memzero", "cleanse", "wipe",
        ];
        parts
            .iter()
            .any(|part| memchr::memmem::find(self.name, part.as_bytes()).is_some())
    }

    /// Whether it only shows where the ways among conditional instructions meet.
    pub fn is_implied(&self) -> bool {
        self.is_numeric && self.name == IMPLIED_LABEL
    }

    /// Whether the assembler keeps it out of the symbol table.
    pub fn is_temporary(&self) -> bool {
        self.is_numeric || self.has_local_prefix
    }
}

#[derive(Default)]
pub struct Symbols<'a> {
    infos: Vec<SymbolInfo<'a>>,
    by_name: FxHashMap<&'a [u8], Symbol>,
    /// For each numeric label, its last definition and its next.
    numeric: FxHashMap<&'a [u8], [Option<Symbol>; 2]>,
    local_prefixes: &'static [&'static str],
}

impl<'a> Symbols<'a> {
    pub(super) fn new(local_prefixes: &'static [&'static str]) -> Symbols<'a> {
        Symbols {
            local_prefixes,
            ..Symbols::default()
        }
    }

    /// The name of one of the assembler's own labels, without the prefix that makes it so.
    pub fn stem(&self, symbol: Symbol) -> Option<&'a [u8]> {
        let mut prefixes = self.local_prefixes.iter();
        prefixes.find_map(|prefix| self[symbol].name.strip_prefix(prefix.as_bytes()))
    }

    /// A label that no text names.
    pub(super) fn implied(&mut self, defined_at: u32) -> Symbol {
        let symbol = push(&mut self.infos, IMPLIED_LABEL, true);
        self[symbol].defined_at = Some(defined_at);
        symbol
    }

    pub fn count(&self) -> usize {
        self.infos.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = (Symbol, &SymbolInfo<'a>)> {
        (0..).map(Symbol).zip(&self.infos)
    }

    pub fn find(&self, name: &[u8]) -> Option<Symbol> {
        self.by_name.get(name).copied()
    }

    pub(super) fn intern(&mut self, name: &'a [u8]) -> Symbol {
        *self.by_name.entry(name).or_insert_with(|| {
            let symbol = push(&mut self.infos, name, false);
            let mut prefixes = self.local_prefixes.iter();
            self.infos[symbol.0 as usize].has_local_prefix =
                prefixes.any(|prefix| name.starts_with(prefix.as_bytes()));
            symbol
        })
    }

    /// What `1b` or `1f` means at this point.
    pub(super) fn numeric(&mut self, digits: &'a [u8], is_forward: bool) -> Symbol {
        let slot = &mut self.numeric.entry(digits).or_default()[usize::from(is_forward)];
        *slot.get_or_insert_with(|| push(&mut self.infos, digits, true))
    }

    pub(super) fn define_numeric(&mut self, digits: &'a [u8]) -> Symbol {
        let symbol = self.numeric(digits, true);
        self.numeric.insert(digits, [Some(symbol), None]);
        symbol
    }

    pub(super) fn forget_constants(&mut self) {
        for info in &mut self.infos {
            info.constant = None;
        }
    }

    pub fn display(&self, symbol: Symbol) -> String {
        String::from_utf8_lossy(self[symbol].name).into_owned()
    }
}

const IMPLIED_LABEL: &[u8] = b"?";

fn push<'a>(infos: &mut Vec<SymbolInfo<'a>>, name: &'a [u8], is_numeric: bool) -> Symbol {
    infos.push(SymbolInfo {
        name,
        is_numeric,
        ..SymbolInfo::default()
    });
    Symbol(infos.len() as u32 - 1)
}

impl<'a> std::ops::Index<Symbol> for Symbols<'a> {
    type Output = SymbolInfo<'a>;

    fn index(&self, symbol: Symbol) -> &SymbolInfo<'a> {
        &self.infos[symbol.0 as usize]
    }
}

impl std::ops::IndexMut<Symbol> for Symbols<'_> {
    fn index_mut(&mut self, symbol: Symbol) -> &mut Self::Output {
        &mut self.infos[symbol.0 as usize]
    }
}
