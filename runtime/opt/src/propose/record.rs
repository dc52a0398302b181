//! Writes a design as a record, with a name and an encoding that the description does not use.

use super::design::FIRST_IMMEDIATE;
use super::search::Pick;
use super::spelling::{Dag, Speller};
use tdopt_asm::machine::{Target, Vacancies};

const RESULTS: [&str; 2] = ["rd", "rd2"];
const IMMEDIATES: [&str; 2] = ["imm", "imm2"];
const SEMANTICS: &str = "  let Semantics = [";

pub struct Record {
    pub name: String,
    pub syntax: String,
    pub encoding: Option<String>,
    pub statements: Vec<Dag>,
    pub text: String,
}

pub struct Writer<'t> {
    target: &'t Target,
    vacancies: Vacancies<'static>,
    last_number: u32,
}

impl<'t> Writer<'t> {
    pub fn new(target: &'t Target) -> Writer<'t> {
        Writer {
            target,
            vacancies: Vacancies::new(target.isa),
            last_number: 0,
        }
    }

    /// The description may have earlier proposals in it.
    fn next_mnemonic(&mut self) -> String {
        loop {
            self.last_number += 1;
            let mnemonic = format!("proposed{}", self.last_number);
            let mut records = self.target.isa.instructions.iter();
            if self.target.forms(mnemonic.as_bytes()).is_empty()
                && !records.any(|record| record.name.eq_ignore_ascii_case(&mnemonic))
            {
                return mnemonic;
            }
        }
    }

    /// `None` if the free encodings have run out.
    pub fn record(&mut self, pick: &Pick) -> Option<Record> {
        let (isa, design) = (self.target.isa, &pick.design);
        let (results, mut numbers) = (&RESULTS[..design.results()], 1..);
        let source = |at| match pick.tied == Some(at) {
            true => RESULTS[0].to_owned(),
            false => format!("rs{}", numbers.next().unwrap_or_default()),
        };
        let sources = Vec::from_iter((0..design.registers).map(source));
        let untied = sources
            .iter()
            .map(String::as_str)
            .filter(|&name| name != RESULTS[0]);
        let fields = Vec::from_iter(results.iter().copied().chain(untied));
        let immediates = Vec::from_iter(
            IMMEDIATES
                .into_iter()
                .zip(design.immediates.iter().cloned()),
        );
        let encoding = match isa.formats.is_empty() {
            true => None,
            false => Some(self.vacancies.take(&fields, &immediates)?),
        };

        let register = |name: &str| Dag::Register(format!("${name}"));
        let mut inputs = Vec::from_iter(sources.iter().map(|name| register(name)));
        inputs.resize(FIRST_IMMEDIATE, Dag::Number(String::new()));
        inputs.extend(
            immediates
                .iter()
                .map(|each| Dag::Number(format!("${}", each.0))),
        );
        let statement = |(at, formula)| {
            let speller = Speller {
                formula,
                inputs: &inputs,
                whole: isa.address_width,
            };
            speller.statement(results.get(at).copied().map(register).as_ref())
        };
        let statements = Vec::from_iter(design.formulas.iter().enumerate().map(statement));

        let mnemonic = self.next_mnemonic();
        let operands = fields.iter().chain(immediates.iter().map(|each| &each.0));
        let syntax = format!(
            "{mnemonic} {}",
            listed(operands.map(|name| format!("${name}")))
        );
        let class = isa[super::room::class(self.target)].name;
        let outs = listed(results.iter().map(|name| format!("{class}:${name}")));
        let kinds = immediates
            .iter()
            .map(|(name, range)| format!("Immediate<{}, {}>:${name}", range.start(), range.end()));
        let ins = listed(
            sources
                .iter()
                .map(|name| format!("{class}:${name}"))
                .chain(kinds),
        );
        let semantics =
            Vec::from_iter(statements.iter().map(|each| each.laid_out(SEMANTICS.len())));
        let name = mnemonic.to_uppercase();
        let lines = [
            Some(format!("def {name} : Instruction {{")),
            Some(format!("  let Syntax = \"{syntax}\";")),
            encoding
                .as_ref()
                .map(|text| format!("  let Encoding = \"{text}\";")),
            (!results.is_empty()).then(|| format!("  let Outs = (outs {outs});")),
            Some(format!("  let Ins = (ins {ins});")),
            Some(format!(
                "{SEMANTICS}{}];",
                semantics.join(&format!(",\n{:1$}", "", SEMANTICS.len()))
            )),
            Some(format!("  let Sched = [{}];", isa[isa[pick.like].write])),
            Some("}".to_owned()),
        ];
        Some(Record {
            name,
            syntax,
            encoding,
            statements,
            text: lines
                .into_iter()
                .flatten()
                .map(|line| line + "\n")
                .collect(),
        })
    }
}

fn listed(items: impl Iterator<Item = String>) -> String {
    Vec::from_iter(items).join(", ")
}
