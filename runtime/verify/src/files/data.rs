//! Compares what the files hold besides code, and gives every symbol an address.
//!
//! Both files run on the first one's addresses and data. Where a jump table of the second names
//! another label, the old label's address leads to the new label.

use super::code::{Code, Name, Position};
use crate::{Verdict, mix};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::sync::OnceLock;
use tdopt_asm::expression::{self, Evaluated, Name as Written};
use tdopt_asm::{Cursor, Kind, ReferenceKind, SectionRole, Source, Symbol};

pub const CODE_START: u64 = 0x0001_0000;
const DATA_START: u64 = 0x1000_0000;
const DATA_END: u64 = 0x6000_0000;
const PAGE: u64 = 4096;

/// A label, or the start of a section, and the data that follows it.
struct Object {
    section: u32,
    label: Option<Symbol>,
    alignment: u32,
    statements: Vec<u32>,
    /// The jump that it follows, if it is the table of one.
    table: Option<u32>,
}

/// Data that no program may change.
pub struct Constant {
    pub start: u64,
    /// The addresses that can only be meant for it.
    reach: std::ops::Range<u64>,
    statements: Vec<u32>,
    /// Whether it holds addresses.
    pub has_symbols: bool,
    /// The jump that it follows, if it is the table of one.
    table: Option<u32>,
    bytes: OnceLock<Vec<u8>>,
}

pub struct Data {
    addresses: Vec<u64>,
    /// The step by which each symbol may move from run to run; 0 if data or code fixes its address.
    steps: Vec<u64>,
    end: u64,
    /// Sorted.
    constants: Vec<Constant>,
    /// For each label of the first file whose address is taken, where it leads in the second.
    pub landings: FxHashMap<Position, SmallVec<[Position; 1]>>,
    pub problems: Vec<(String, Verdict)>,
}

impl Data {
    pub fn new([before, after]: &[Code; 2], symbols: &[Vec<Option<Symbol>>; 2]) -> Data {
        let objects = [before, after].map(|code| objects(code.source));
        let mut data = Data {
            addresses: vec![0; symbols[0].len()],
            steps: Vec::new(),
            end: DATA_START,
            constants: Vec::new(),
            landings: FxHashMap::default(),
            problems: Vec::new(),
        };
        data.place(before, &symbols[0], &objects[0]);
        data.compare_objects([before, after], &objects);
        data.compare_directives(before.source, after.source);
        let listed: FxHashSet<Symbol> = (before.source.references.iter())
            .filter(|each| {
                matches!(each.kind, ReferenceKind::Entry(_)) || before.source.is_only_base(each)
            })
            .map(|each| each.symbol)
            .collect();
        for step in &before.steps {
            let destination = before.target.info(step.opcode).destination_slot();
            let operands = step
                .operands
                .iter()
                .enumerate()
                .filter(|(slot, _)| destination != Some(*slot));
            for symbol in operands.filter_map(|(_, each)| Some(each.symbol()?.symbol)) {
                if !listed.contains(&symbol)
                    && let Some(same) = symbols[1][before.name(symbol).0 as usize]
                {
                    data.land(before.position(symbol), after.position(same));
                }
            }
        }
        data
    }

    pub fn address(&self, name: Name) -> u64 {
        self.addresses[name.0 as usize]
    }

    /// The address in one run, so that no test hangs on where two symbols happen to lie.
    pub fn varied_address(&self, name: Name, seed: u64) -> u64 {
        let step = self.steps[name.0 as usize];
        let places = (PAGE / 2)
            .checked_div(step)
            .filter(|_| !seed.is_multiple_of(3))
            .unwrap_or(0);
        self.address(name) - step * (mix(seed, name.0.into()) % (places + 1))
    }

    pub fn is_near_symbol(&self, address: u64) -> bool {
        (DATA_START..self.end).contains(&address)
    }

    pub fn constant_at(&self, address: u64) -> Option<&Constant> {
        let index = self
            .constants
            .partition_point(|each| each.reach.end <= address);
        self.constants
            .get(index)
            .filter(|each| each.reach.contains(&address))
    }

    /// As many of its first bytes as are written as numbers and addresses.
    pub fn bytes<'c>(&self, before: &Code, constant: &'c Constant) -> &'c [u8] {
        constant.bytes.get_or_init(|| {
            let address = |name: &[u8]| {
                let symbol = before.source.symbols.find(name)?;
                let info = &before.source.symbols[symbol];
                (!info.may_be_alias()).then(|| self.address(before.name(symbol)))
            };
            let Some(table) = constant.table else {
                return assemble(before, &constant.statements, &address).0;
            };
            let entry = |&label: &Symbol| {
                self.address(before.name(label))
                    .to_le_bytes()
                    .into_iter()
                    .take(before.target.word_bytes() as usize)
            };
            before.source.tables[&table]
                .targets
                .iter()
                .flat_map(entry)
                .collect()
        })
    }

    fn land(&mut self, from: Option<Position>, to: Option<Position>) {
        if let (Some(from), Some(to)) = (from, to) {
            let places = self.landings.entry(from).or_default();
            if !places.contains(&to) {
                places.push(to);
            }
        }
    }

    /// Each object starts just short of the middle of a page, where an address that is split in two
    /// is most likely to go wrong.
    fn place(&mut self, code: &Code, symbols: &[Option<Symbol>], objects: &[Object]) {
        let source = code.source;
        let anchored = anchored(source);
        let labelled: FxHashMap<Symbol, &Object> = objects
            .iter()
            .chain(&anchored)
            .filter_map(|each| Some((each.label?, each)))
            .collect();
        let referring: FxHashSet<u32> = source
            .references
            .iter()
            .map(|each| each.statement)
            .collect();
        let spacing =
            ((DATA_END - DATA_START) / 2 / (symbols.len() as u64 + 1) / PAGE).clamp(2, 64) * PAGE;
        let listed: FxHashSet<Symbol> = source.references.iter().map(|each| each.symbol).collect();
        let mut free = DATA_START;
        for (address, &symbol) in self.addresses.iter_mut().zip(symbols) {
            let object = symbol.and_then(|symbol| labelled.get(&symbol));
            let size_of = |&index: &u32| match source.statements[index as usize].kind {
                Kind::Data(size) => u64::from(size.unwrap_or(0)),
                _ => 0,
            };
            let size: u64 = object.map_or(0, |object| object.statements.iter().map(size_of).sum());
            let position = symbol.and_then(|symbol| code.position(symbol));
            let alignment = object.map_or(16, |object| u64::from(object.alignment).max(1));
            let is_fixed =
                position.is_some() || symbol.is_some_and(|symbol| listed.contains(&symbol));
            self.steps.push(if is_fixed { 0 } else { alignment });
            let reach = if let Some(position) = position {
                *address = CODE_START + u64::from(code.step(position).offset);
                *address..*address + size
            } else {
                let start = free;
                let distance = alignment * (1 + start / spacing % 13);
                *address = start + PAGE + (PAGE / 2).saturating_sub(distance);
                free += size.next_multiple_of(PAGE) + spacing;
                start..free
            };
            let Some(object) = object.filter(|object| !object.statements.is_empty()) else {
                continue;
            };
            let section = &source.sections[object.section as usize];
            let is_constant = section.role == SectionRole::ReadOnly
                || section.name.starts_with(b".data.rel.ro")
                || position.is_some()
                || symbol.is_some_and(|symbol| source.symbols[symbol].island.is_some())
                || object.table.is_some();
            if is_constant
                && !reach.is_empty()
                && symbol.is_some_and(|symbol| !source.symbols[symbol].is_weak)
            {
                *self.steps.last_mut().expect("just pushed") = 0;
                self.constants.push(Constant {
                    start: *address,
                    reach,
                    statements: object.statements.clone(),
                    has_symbols: object
                        .statements
                        .iter()
                        .any(|index| referring.contains(index)),
                    bytes: OnceLock::new(),
                    table: object.table,
                });
            }
        }
        self.end = free;
        self.constants.sort_by_key(|each| each.reach.start);
    }

    fn compare_objects(&mut self, codes: [&Code; 2], objects: &[Vec<Object>; 2]) {
        let [before, after] = codes;
        fn key<'a>(code: &Code<'a>, object: &Object) -> (&'a [u8], Option<Name>) {
            let section = code.source.sections[object.section as usize].name;
            (section, object.label.map(|label| code.name(label)))
        }
        let later: FxHashMap<_, _> = (0usize..)
            .zip(&objects[1])
            .map(|(rank, each)| (key(after, each), (rank, each)))
            .collect();
        let mentioned: FxHashSet<Name> = (after.source.references.iter().map(|each| each.symbol))
            .chain(
                after
                    .steps
                    .iter()
                    .flat_map(|step| step.operands)
                    .filter_map(|each| Some(each.symbol()?.symbol)),
            )
            .map(|symbol| after.name(symbol))
            .collect();
        let mut last_ranks = vec![0; before.source.sections.len()];
        for old in objects[0]
            .iter()
            .filter(|object| !object.statements.is_empty())
        {
            let (section, name) = key(before, old);
            let is_code = old.table.is_some()
                || old.label.is_some_and(|label| {
                    before.position(label).is_some()
                        || before.source.symbols[label].island.is_some()
                });
            let line = before.source.statements[old.statements[0] as usize].line;
            let verdict = match later.get(&(section, name)) {
                None => {
                    let is_visible = old.label.is_none_or(|label| {
                        let info = &before.source.symbols[label];
                        info.is_global || info.is_weak
                    });
                    (is_visible || name.is_some_and(|name| mentioned.contains(&name))).then(|| {
                        Verdict::missing(
                            line,
                            "the second file lacks this data, or has it in another section",
                        )
                    })
                }
                Some(&(rank, new)) => {
                    let last_rank = std::mem::replace(&mut last_ranks[old.section as usize], rank);
                    let [old_flags, new_flags] = [(before, old), (after, new)]
                        .map(|(code, object)| code.source.sections[object.section as usize].flags);
                    let has_other_flags = old_flags.iter().any(|flag| !new_flags.contains(flag))
                        && !new_flags.is_empty();
                    let is_misplaced =
                        !is_code && (new.alignment < old.alignment || has_other_flags);
                    let misplaced = is_misplaced.then(|| Verdict::missing(line, "the second file aligns this data less, or gives its section other flags"));
                    misplaced
                        .or_else(|| self.compare_object(codes, old, new))
                        .or_else(|| {
                            (rank < last_rank && !is_code).then(|| {
                                Verdict::Undecided("the data stands in another order".into())
                            })
                        })
                }
            };
            if let Some(verdict) = verdict {
                let name = old
                    .label
                    .map_or(section, |label| before.source.symbols[label].name);
                self.problems.push((tdopt_asm::excerpt(name), verdict));
            }
        }
    }

    fn compare_object(
        &mut self,
        [before, after]: [&Code; 2],
        old: &Object,
        new: &Object,
    ) -> Option<Verdict> {
        if let Some((from, to)) = old.table.zip(new.table) {
            let (from, to) = (
                &before.source.tables[&from].targets,
                &after.source.tables[&to].targets,
            );
            from.iter()
                .zip(to)
                .for_each(|(&from, &to)| self.land(before.position(from), after.position(to)));
            let line = before.source.statements[old.statements[0] as usize].line;
            return (from.len() != to.len())
                .then(|| Verdict::missing(line, "the second file has a table of another length"));
        }
        let mut pairs = old.statements.iter().zip(&new.statements);
        if old.statements.len() == new.statements.len()
            && pairs.all(|(&old, &new)| self.corresponds([before, after], old, new))
        {
            return None;
        }
        let [first, second] = [(before, old), (after, new)]
            .map(|(code, object)| assemble(code, &object.statements, &|_| None));
        let line = before.source.statements[old.statements[0] as usize].line;
        match (first.1 && second.1, first.0 == second.0) {
            (true, true) => None,
            (true, false) => Some(Verdict::missing(
                line,
                "the second file has other data here",
            )),
            (false, _) => Some(Verdict::Undecided(format!(
                "the data at line {line} is written differently"
            ))),
        }
    }

    /// Whether two statements of data are the same but for the labels of code that they list.
    fn corresponds(&mut self, [before, after]: [&Code; 2], old: u32, new: u32) -> bool {
        fn listed<'a>(code: &Code<'a>, statement: u32) -> impl Iterator<Item = Symbol> + Clone {
            let references = &code.source.references;
            let rest = &references[references.partition_point(|each| each.statement < statement)..];
            let own = rest
                .iter()
                .take_while(move |each| each.statement == statement);
            own.filter(|each| matches!(each.kind, ReferenceKind::Entry(_)))
                .map(|each| each.symbol)
        }
        let (mut old_text, mut new_text) = (before.source.body(old), after.source.body(new));
        let squeezed = |text: &[u8]| {
            text.iter()
                .copied()
                .filter(|byte| !byte.is_ascii_whitespace())
                .collect::<Vec<_>>()
        };
        let is_same = |old: &[u8], new: &[u8]| {
            old == new || (!old.contains(&b'"') && squeezed(old) == squeezed(new))
        };
        for (from, to) in listed(before, old).zip(listed(after, new)) {
            self.land(before.position(from), after.position(to));
            if before.name(from) == after.name(to) {
                continue;
            }
            let split = |text, name| {
                memchr::memmem::find(text, name).map(|at| (&text[..at], &text[at + name.len()..]))
            };
            let is_label = before.position(from).is_some()
                && !before.is_entry(from)
                && after.position(to).is_some();
            match (
                split(old_text, before.source.symbols[from].name),
                split(new_text, after.source.symbols[to].name),
            ) {
                (Some(old), Some(new)) if is_label && is_same(old.0, new.0) => {
                    (old_text, new_text) = (old.1, new.1)
                }
                _ => return false,
            }
        }
        is_same(old_text, new_text)
    }

    /// Text that only the assembler understands must be the same, with the same assignments around it.
    fn compare_directives(&mut self, before: &Source, after: &Source) {
        fn unread<'a>(source: &Source<'a>) -> impl Iterator<Item = (u32, &'a [u8])> {
            (0..)
                .zip(&source.statements)
                .filter_map(|(index, statement)| {
                    let body = source.body(index);
                    let is_assignment = statement.kind == Kind::Directive
                        && source.sections[statement.section as usize].role != SectionRole::Debug
                        && (body.contains(&b'=')
                            || body.starts_with(b".set")
                            || body.starts_with(b".eq"));
                    let is_common = body.starts_with(b".comm") || body.starts_with(b".lcomm");
                    (is_assignment || is_common || statement.kind == Kind::Unexpanded)
                        .then_some((statement.line, body))
                })
        }
        // A removed function leaves its view numbers defined, for the debug sections.
        let is_view_number = |&(_, body): &(u32, &[u8])| {
            let name = body
                .strip_prefix(b".set")
                .map(|rest| Cursor::new(rest).name());
            let symbol = name
                .and_then(|name| before.symbols.find(name))
                .map(|symbol| &before.symbols[symbol]);
            name.is_some_and(|name| {
                after
                    .symbols
                    .find(name)
                    .is_some_and(|each| after.symbols[each].is_temporary())
            }) && symbol.is_none_or(|info| info.assignments == 0 && info.defined_at.is_none())
        };
        let (mut old, mut new) = (
            unread(before),
            unread(after).filter(|each| !is_view_number(each)),
        );
        let line = loop {
            match (old.next(), new.next()) {
                (None, None) => return,
                (Some(old), Some(new)) if old.1 == new.1 => {}
                (old, new) => break old.or(new).map_or(0, |statement| statement.0),
            }
        };
        let reason = format!(
            "macros, repetitions, assignments or common symbols differ, from line {line} on"
        );
        self.problems
            .push(("(directives)".into(), Verdict::Undecided(reason)));
    }
}

/// In a section of code, only data right after a label counts; the rest is compared as barriers.
fn objects(source: &Source) -> Vec<Object> {
    let mut objects: Vec<Object> = Vec::new();
    let count = source.sections.len();
    let (mut current, mut alignments) = (vec![None; count], vec![1; count]);
    let mut is_in_code = vec![false; count];
    let tables: FxHashMap<Symbol, u32> = source
        .tables
        .iter()
        .map(|(&jump, table)| (table.label, jump))
        .collect();
    for (index, statement) in (0..).zip(&source.statements) {
        let section = statement.section as usize;
        if matches!(
            source.sections[section].role,
            SectionRole::Debug | SectionRole::ExceptionTable
        ) {
            continue;
        }
        let label = match statement.kind {
            // A literal is compared as a value, where it is loaded.
            Kind::Label(label)
                if statement.marks.has(tdopt_asm::Marks::ABSORBED)
                    && !tables.contains_key(&label)
                    && source.symbols[label].island.is_none() =>
            {
                (current[section], is_in_code[section]) = (None, true);
                continue;
            }
            Kind::Label(label) => Some(label),
            Kind::Data(_) if current[section].is_none() && !is_in_code[section] => None,
            Kind::Data(_) => {
                if let Some(object) = current[section].and_then(|at: usize| objects.get_mut(at)) {
                    object.statements.push(index);
                }
                continue;
            }
            Kind::Align(bytes) => {
                alignments[section] = bytes;
                continue;
            }
            Kind::Instruction { .. } | Kind::UnknownInstruction => {
                (current[section], is_in_code[section]) = (None, true);
                continue;
            }
            _ => continue,
        };
        current[section] = Some(objects.len());
        objects.push(Object {
            section: statement.section,
            label,
            alignment: alignments[section],
            statements: label.map_or_else(|| vec![index], |_| Vec::new()),
            table: label.and_then(|label| tables.get(&label).copied()),
        });
    }
    objects
}

/// The read-only data after each `.set NAME, . + 0`, which a compiler reaches through that one name.
fn anchored(source: &Source) -> Vec<Object> {
    let anchor = |(index, statement): (u32, &tdopt_asm::Statement)| {
        let role = source.sections[statement.section as usize].role;
        (statement.kind == Kind::Directive && role == SectionRole::ReadOnly).then_some(())?;
        let mut text = Cursor::new(source.body(index).strip_prefix(b".set")?);
        let label = source
            .symbols
            .find(text.name())
            .filter(|&each| source.symbols[each].assignments == 1)?;
        (text.eat_text(", . + 0") && text.is_at_end()).then_some(())?;
        let following = (index..).zip(&source.statements[index as usize..]).skip(1);
        let block = following.take_while(|(_, each)| {
            matches!(
                each.kind,
                Kind::Data(_) | Kind::Label(_) | Kind::Size(_) | Kind::Blank | Kind::Harmless
            )
        });
        Some(Object {
            section: statement.section,
            label: Some(label),
            alignment: 16,
            table: None,
            statements: block
                .filter(|each| each.1.kind.takes_room())
                .map(|each| each.0)
                .collect(),
        })
    };
    (0..).zip(&source.statements).filter_map(anchor).collect()
}

/// The bytes of the statements as far as they can be worked out, and whether that is all of them.
fn assemble(
    code: &Code,
    statements: &[u32],
    address: &dyn Fn(&[u8]) -> Option<u64>,
) -> (Vec<u8>, bool) {
    let mut bytes = Vec::new();
    for &index in statements {
        let mut text = Cursor::new(code.source.body(index));
        if let Some(own) = tdopt_asm::data::spelt_out(text.name(), text) {
            bytes.extend(own);
            continue;
        }
        let kind = tdopt_asm::directive_kind(code.target.isa, code.source.body(index));
        let origin = match kind {
            Some(tdopt_asm::machine::DirectiveKind::Offset { .. }) => {
                super::execute::GLOBAL_POINTER as i64
            }
            _ => 0,
        };
        let mut values = Vec::new();
        while !text.is_at_end() {
            let value = expression::parse(&mut text, &mut |name| match name {
                Written::Plain(name) => {
                    address(name).map(|address| Evaluated::Number(address as i64))
                }
                Written::Numeric(..) => None,
            });
            let Some(Evaluated::Number(value)) = value else {
                return (bytes, false);
            };
            values.push(value.wrapping_sub(origin));
            text.eat(b',');
        }
        let (Kind::Data(Some(size)), false) = (
            code.source.statements[index as usize].kind,
            values.is_empty(),
        ) else {
            return (bytes, false);
        };
        let size = (size as usize / values.len()).min(8);
        for value in values {
            let start = bytes.len();
            bytes.extend_from_slice(&value.to_le_bytes()[..size]);
            if code.target.isa.is_big_endian {
                bytes[start..].reverse();
            }
        }
    }
    (bytes, true)
}
