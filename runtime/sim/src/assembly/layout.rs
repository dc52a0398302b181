//! Gives every statement its address: first code and constants, then what may be written.
//!
//! Nothing is relaxed, and a branch has its longest form, so one pass is enough.

use super::data::{self, Datum};
use super::symbols::{Symbols, split};
use super::{Fault, IMAGE_START, MAX_IMAGE_BYTES, Site};
use tdopt_asm::machine::{Opcode, Target};
use tdopt_asm::{Kind, Operands, Section, SectionRole, Source, constant, excerpt, template};

/// Longer padding in code is left as data.
const MAX_PADDING_TO_RUN: u64 = 4096;

/// Directives that move later bytes in ways that the layout does not follow.
const UNSUPPORTED: [&[u8]; 4] = [b".org", b".offset", b".struct", b".reloc"];

/// An instruction in its place. One statement may give several.
pub(super) struct Placed {
    pub site: Site,
    pub address: u64,
    pub size: u64,
    /// `None` if it is not understood.
    pub instruction: Option<(Opcode, Operands)>,
}

pub(super) struct Layout<'a> {
    pub symbols: Symbols<'a>,
    /// Both by address.
    pub code: Vec<Placed>,
    pub data: Vec<(Site, u64, Datum<'a>)>,
    pub writable_start: u64,
    pub end: u64,
}

fn is_writable(section: &Section) -> bool {
    section.role != SectionRole::ReadOnly && !section.name.starts_with(b".text")
}

pub(super) fn lay_out<'a>(target: &Target, sources: &'a [Source<'a>]) -> Result<Layout<'a>, Fault> {
    let mut layout = Layout {
        symbols: Symbols::new(sources)?,
        code: Vec::new(),
        data: Vec::new(),
        writable_start: 0,
        end: IMAGE_START,
    };
    for writable in [false, true] {
        layout.end = layout.end.next_multiple_of(16);
        layout.writable_start = layout.end;
        for (file, source) in (0..).zip(sources) {
            for statements in sections(source, writable) {
                layout.section(target, file, &statements)?;
            }
        }
    }
    for common in std::mem::take(&mut layout.symbols.commons) {
        layout.advance(common.site, layout.padding(common.alignment))?;
        layout.symbols.place(common.site, layout.end);
        layout.advance(common.site, common.size)?;
    }
    for name in target.isa.syntax.linker_symbols {
        layout.symbols.provide(name, layout.writable_start);
    }
    Ok(layout)
}

/// The statements of each section that is loaded, with its subsections in order.
fn sections(source: &Source, writable: bool) -> Vec<Vec<u32>> {
    let mut first_with_name = rustc_hash::FxHashMap::default();
    let firsts: Vec<usize> = (0..)
        .zip(&source.sections)
        .map(|(id, section)| *first_with_name.entry(section.name).or_insert(id))
        .collect();
    let section_of = |statement: u32| source.statements[statement as usize].section as usize;
    let mut groups = vec![Vec::new(); source.sections.len()];
    for statement in 0..source.statements.len() as u32 {
        let section = &source.sections[section_of(statement)];
        let is_loaded = !matches!(
            section.role,
            SectionRole::Debug | SectionRole::ExceptionTable
        );
        if is_loaded && is_writable(section) == writable {
            groups[firsts[section_of(statement)]].push(statement);
        }
    }
    for group in &mut groups {
        group.sort_by_key(|&statement| source.sections[section_of(statement)].subsection);
    }
    groups.retain(|group| !group.is_empty());
    groups
}

impl Layout<'_> {
    fn section(&mut self, target: &Target, file: u32, statements: &[u32]) -> Result<(), Fault> {
        let source = &self.symbols.sources[file as usize];
        let kind = |statement: u32| source.statements[statement as usize].kind;
        let has_code = statements
            .iter()
            .any(|&each| matches!(kind(each), Kind::Instruction { .. }));
        let alignment = statements.iter().map(|&each| match kind(each) {
            Kind::Align(bytes) => bytes,
            _ => target.isa.instruction_size.into(),
        });
        let first = Site {
            file,
            statement: statements[0],
        };
        self.advance(first, self.padding(alignment.max().unwrap_or(1).into()))?;
        for &statement in statements {
            let site = Site { file, statement };
            let (name, _) = split(source.body(statement));
            if !matches!(&name[..], b".comm" | b".lcomm") {
                self.symbols.place(site, self.end);
            }
            match kind(statement) {
                Kind::Instruction { .. } => self.instruction(target, site)?,
                Kind::UnknownInstruction => {
                    self.push(site, target.isa.instruction_size.into(), None)?
                }
                Kind::Align(bytes) => self.align(target, site, bytes.into(), has_code)?,
                Kind::Data(_) => self.datum(target, site)?,
                Kind::Directive
                    if UNSUPPORTED.contains(&&name[..]) || data::is_unsupported(&name) =>
                {
                    return Err(site.fault(format!("cannot lay out `{}`", excerpt(&name))));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn instruction(&mut self, target: &Target, site: Site) -> Result<(), Fault> {
        let source = &self.symbols.sources[site.file as usize];
        let Some((opcode, operands)) = source.instruction(target, site.statement) else {
            return Ok(());
        };
        for (opcode, operands) in constant::assembled(target, opcode, operands) {
            let size = template::size(
                target,
                source.features_at(site.statement),
                opcode,
                &operands,
            );
            let mut steps = template::steps(target, opcode, &operands).unwrap_or_default();
            let last = steps.pop().unwrap_or((opcode, operands));
            steps
                .into_iter()
                .try_for_each(|step| self.push(site, 0, Some(step)))?;
            self.push(site, size.into(), Some(last))?;
        }
        Ok(())
    }

    fn datum(&mut self, target: &Target, site: Site) -> Result<(), Fault> {
        let Some(datum) = data::read(target, &self.symbols, site)? else {
            return self.push(site, target.isa.instruction_size.into(), None);
        };
        let size = datum.size();
        self.data.push((site, self.end, datum));
        self.advance(site, size)
    }

    fn align(
        &mut self,
        target: &Target,
        site: Site,
        bytes: u64,
        has_code: bool,
    ) -> Result<(), Fault> {
        let (_, mut text) = split(self.symbols.body(site));
        let [_, fill, most] = data::numbers(&self.symbols, site, &mut text)?;
        let mut padding = self.padding(bytes);
        if most.is_some_and(|most| most > 0 && padding > most) {
            return Ok(());
        }
        let nop = &target.isa.nop;
        let operands = template::instantiate(target, nop, &[]);
        let Some(operands) =
            operands.filter(|_| has_code && fill.is_none() && padding <= MAX_PADDING_TO_RUN)
        else {
            self.data.push((
                site,
                self.end,
                Datum::Fill {
                    count: padding,
                    size: 1,
                    value: fill.unwrap_or(0),
                },
            ));
            return self.advance(site, padding);
        };
        while padding > 0 {
            let size = padding.min(target.isa.instruction_size.into());
            self.push(site, size, Some((nop.opcode, operands.clone())))?;
            padding -= size;
        }
        Ok(())
    }

    fn push(
        &mut self,
        site: Site,
        size: u64,
        instruction: Option<(Opcode, Operands)>,
    ) -> Result<(), Fault> {
        self.code.push(Placed {
            site,
            address: self.end,
            size,
            instruction,
        });
        self.advance(site, size)
    }

    fn padding(&self, alignment: u64) -> u64 {
        let alignment = alignment.max(1);
        (alignment - self.end % alignment) % alignment
    }

    fn advance(&mut self, site: Site, bytes: u64) -> Result<(), Fault> {
        self.end = self.end.saturating_add(bytes);
        if self.end - IMAGE_START > MAX_IMAGE_BYTES {
            return Err(site.fault(format!(
                "the program is larger than the limit of {} MiB",
                MAX_IMAGE_BYTES >> 20
            )));
        }
        Ok(())
    }
}
