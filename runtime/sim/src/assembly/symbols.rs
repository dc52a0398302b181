//! What names stand for, within a file and across files.

use super::{Fault, Site};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::RefCell;
use tdopt_asm::expression::{self, Evaluated, Name};
use tdopt_asm::{Cursor, Kind, Source, SymbolRef, excerpt};

/// How many assignments may wait on one another.
const MAX_DEPTH: u32 = 32;

/// Of several global definitions, the highest counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    Weak,
    /// With its size.
    Common(u64),
    Strong,
}

/// Space that `.comm` or `.lcomm` reserves.
pub(super) struct Common {
    pub site: Site,
    pub size: u64,
    pub alignment: u64,
}

pub(super) struct Symbols<'a> {
    pub sources: &'a [Source<'a>],
    pub commons: Vec<Common>,
    /// The statements of a file that define a name or a numeric label, in order.
    definitions: FxHashMap<(u32, &'a [u8]), Vec<u32>>,
    assignments: FxHashMap<Site, &'a [u8]>,
    assigned: RefCell<FxHashMap<Site, u64>>,
    globals: FxHashMap<&'a [u8], (Strength, Site)>,
    /// The `.comm` statements that give way to a definition in another file.
    shared_commons: FxHashSet<Site>,
    provided: FxHashMap<&'a [u8], u64>,
    /// For each file and statement, once it is placed.
    addresses: Vec<Vec<Option<u64>>>,
}

/// A directive's name in lower case, and what follows it.
pub(super) fn split(body: &[u8]) -> (Vec<u8>, Cursor<'_>) {
    let mut text = Cursor::new(body);
    (text.name().to_ascii_lowercase(), text)
}

impl<'a> Symbols<'a> {
    pub fn new(sources: &'a [Source<'a>]) -> Result<Symbols<'a>, Fault> {
        let mut symbols = Symbols {
            sources,
            commons: Vec::new(),
            definitions: FxHashMap::default(),
            assignments: FxHashMap::default(),
            assigned: RefCell::default(),
            globals: FxHashMap::default(),
            shared_commons: FxHashSet::default(),
            provided: FxHashMap::default(),
            addresses: sources
                .iter()
                .map(|source| vec![None; source.statements.len()])
                .collect(),
        };
        for (file, source) in (0..).zip(sources) {
            let mut locals = FxHashSet::default();
            for (statement, each) in (0..).zip(&source.statements) {
                let site = Site { file, statement };
                match each.kind {
                    Kind::Label(_) => symbols.define(source.body(statement), site, None)?,
                    Kind::Directive | Kind::Harmless => symbols.directive(site, &mut locals)?,
                    _ => {}
                }
            }
        }
        Ok(symbols)
    }

    pub fn body(&self, site: Site) -> &'a [u8] {
        self.sources[site.file as usize].body(site.statement)
    }

    fn directive(&mut self, site: Site, locals: &mut FxHashSet<&'a [u8]>) -> Result<(), Fault> {
        let (directive, mut text) = split(self.body(site));
        let name = if text.peek() == Some(b'=') {
            text.take_while(|byte| byte == b'=');
            Cursor::new(self.body(site)).name()
        } else {
            let name = text.name();
            text.eat(b',');
            match &directive[..] {
                b".set" | b".equ" | b".equiv" | b".eqv" => name,
                b".local" => {
                    locals.insert(name);
                    locals.extend(
                        text.rest()
                            .split(|&byte| byte == b',')
                            .map(<[u8]>::trim_ascii),
                    );
                    return Ok(());
                }
                b".comm" | b".lcomm" => {
                    let size = self.read(site, &mut text)?;
                    let alignment = if text.eat(b',') {
                        self.read(site, &mut text)?
                    } else {
                        16
                    };
                    self.commons.push(Common {
                        site,
                        size,
                        alignment,
                    });
                    let is_shared = directive == b".comm" && !locals.contains(name);
                    self.shared_commons.extend(is_shared.then_some(site));
                    return self.define(name, site, is_shared.then_some(size));
                }
                _ => return Ok(()),
            }
        };
        if name == b"." {
            return Err(site.fault("cannot lay out an assignment to `.`"));
        }
        self.assignments.insert(site, text.rest());
        // Worked out in order, a long chain of assignments needs no deep recursion.
        drop(self.defined(site, 0));
        self.define(name, site, None)
    }

    fn define(
        &mut self,
        name: &'a [u8],
        site: Site,
        common_size: Option<u64>,
    ) -> Result<(), Fault> {
        self.definitions
            .entry((site.file, name))
            .or_default()
            .push(site.statement);
        let symbols = &self.sources[site.file as usize].symbols;
        let strength = match (
            common_size,
            symbols.find(name).map(|symbol| &symbols[symbol]),
        ) {
            (Some(size), _) => Strength::Common(size),
            (_, Some(info)) if info.is_weak => Strength::Weak,
            (_, Some(info)) if info.is_global => Strength::Strong,
            _ => return Ok(()),
        };
        let best = self.globals.entry(name).or_insert((strength, site));
        if strength > best.0 || best.1.file == site.file {
            *best = (strength, site);
        } else if strength == Strength::Strong {
            return Err(site.fault(format!(
                "`{}` is also defined in an earlier file",
                excerpt(name)
            )));
        }
        Ok(())
    }

    pub fn place(&mut self, site: Site, address: u64) {
        self.addresses[site.file as usize][site.statement as usize] = Some(address);
        if self.assignments.contains_key(&site) {
            drop(self.defined(site, 0));
        }
    }

    /// Gives a value to a name that no file defines.
    pub fn provide(&mut self, name: &'a str, value: u64) {
        self.provided.insert(name.as_bytes(), value);
    }

    /// The definition of a global name or, failing that, of a local one.
    pub fn entry(&self, name: &str) -> Option<Site> {
        let local = |file| {
            let statement = *self.definitions.get(&(file, name.as_bytes()))?.first()?;
            Some(Site { file, statement })
        };
        let global = self.globals.get(name.as_bytes()).map(|global| global.1);
        global.or_else(|| (0..self.sources.len() as u32).find_map(local))
    }

    /// The value that the statement at `site` gives its name.
    pub fn value(&self, site: Site) -> Result<u64, Fault> {
        self.defined(site, 0).map_err(|text| site.fault(text))
    }

    /// The value of an operand of the instruction at `site`, before any relocation.
    pub fn reference(&self, site: Site, reference: SymbolRef) -> Result<u64, Fault> {
        let info = &self.sources[site.file as usize].symbols[reference.symbol];
        let value = match info.defined_at {
            Some(statement) if info.is_numeric => self.defined(Site { statement, ..site }, 0),
            None if info.is_numeric => Err(undefined(info.name)),
            _ => self.evaluate(site, None, &mut Cursor::new(info.name), 0),
        };
        Ok(value
            .map_err(|text| site.fault(text))?
            .wrapping_add(reference.addend as u64))
    }

    /// Reads an expression in the statement at `site`.
    pub fn read(&self, site: Site, text: &mut Cursor) -> Result<u64, Fault> {
        self.evaluate(site, None, text, 0)
            .map_err(|text| site.fault(text))
    }

    /// The same for an item of a list, in which `.` is the item's own address.
    pub fn read_at(&self, site: Site, dot: u64, text: &[u8]) -> Result<u64, Fault> {
        self.evaluate(site, Some(dot), &mut Cursor::new(text), 0)
            .map_err(|text| site.fault(text))
    }

    fn evaluate(
        &self,
        site: Site,
        dot: Option<u64>,
        text: &mut Cursor,
        depth: u32,
    ) -> Result<u64, String> {
        let (written, mut problem) = (text.rest(), None);
        let value = expression::parse(text, &mut |name| {
            let value = match name {
                Name::Plain(b".") => dot.map_or_else(|| self.address(site), Ok),
                _ => self.name(site, name, depth),
            };
            Some(Evaluated::Number(
                value.map_err(|text| problem = Some(text)).ok()? as i64,
            ))
        });
        match value {
            Some(Evaluated::Number(value)) if matches!(text.peek(), None | Some(b',')) => {
                Ok(value as u64)
            }
            _ => Err(problem.unwrap_or_else(|| format!("cannot work out `{}`", excerpt(written)))),
        }
    }

    fn name(&self, site: Site, name: Name, depth: u32) -> Result<u64, String> {
        let (Name::Plain(text) | Name::Numeric(text, _)) = name;
        let own = self
            .definitions
            .get(&(site.file, text))
            .map_or(&[][..], Vec::as_slice);
        let (earlier, later) = own.split_at(own.partition_point(|&at| at < site.statement));
        let own = match name {
            Name::Numeric(_, true) => later.first(),
            Name::Numeric(_, false) => earlier.last(),
            Name::Plain(_) => earlier.last().or(later.first()),
        };
        let own = own.map(|&statement| Site { statement, ..site });
        let symbols = &self.sources[site.file as usize].symbols;
        let is_weak = symbols
            .find(text)
            .is_some_and(|symbol| symbols[symbol].is_weak);
        let is_shared = |own| self.shared_commons.contains(&own);
        let global = || self.globals.get(text).map(|global| global.1);
        match own
            .filter(|&own| !is_weak && !is_shared(own))
            .or_else(global)
            .or(own)
        {
            Some(definition) => self.defined(definition, depth),
            None => self
                .provided
                .get(text)
                .copied()
                .or(is_weak.then_some(0))
                .ok_or_else(|| undefined(text)),
        }
    }

    fn defined(&self, site: Site, depth: u32) -> Result<u64, String> {
        let Some(text) = self.assignments.get(&site) else {
            return self.address(site);
        };
        if let Some(&value) = self.assigned.borrow().get(&site) {
            return Ok(value);
        }
        if depth == MAX_DEPTH {
            return Err(format!(
                "`{}` depends on itself, or on more than {MAX_DEPTH} later assignments",
                excerpt(text)
            ));
        }
        let value = self.evaluate(site, None, &mut Cursor::new(text), depth + 1)?;
        self.assigned.borrow_mut().insert(site, value);
        Ok(value)
    }

    fn address(&self, site: Site) -> Result<u64, String> {
        self.addresses[site.file as usize][site.statement as usize].ok_or_else(|| {
            format!(
                "`{}` has no address yet, or is in a section that is not loaded",
                excerpt(self.body(site))
            )
        })
    }
}

fn undefined(name: &[u8]) -> String {
    format!("`{}` is not defined in any of the files", excerpt(name))
}
