//! Gives an assembler many lines at once, and learns what it makes of each.

use crate::Toolchain;
use object::{Object, ObjectSection, ObjectSymbol};
use std::collections::BTreeMap;
use std::fmt::Write;
use tdopt_asm::machine::{Reg, Target};
use tdopt_asm::{self as asm, Kind};

/// The text around some code, which puts the assembler in the mode that the code is for.
#[derive(Clone, Default)]
pub struct Frame {
    pub before: String,
    pub after: String,
    /// The register of a function's first argument, if the compiler has shown it.
    pub first_argument: Option<Reg>,
}

impl Frame {
    /// What the compiler writes around the instructions of a small function. Code that stands
    /// there is assembled as tdopt's own output is.
    pub fn of_compiler(target: &Target, tools: &dyn Toolchain) -> Result<Frame, String> {
        let text = tools.compile(
            "int tdopt_host(int number) { return number + 1; }\n",
            &["-O2"],
        )?;
        let source = asm::read(target, text.as_bytes())
            .map_err(|message| format!("tdopt cannot read its assembly: {message}"))?;
        let is_code = |statement: &asm::Statement| {
            matches!(
                statement.kind,
                Kind::Instruction { .. } | Kind::UnknownInstruction
            )
        };
        let statements = &source.statements;
        let (first, last) = (statements.iter().position(is_code))
            .zip(statements.iter().rposition(is_code))
            .ok_or("its assembly has no instructions")?;
        let end = statements.get(last + 1);
        let known = (first..=last).filter_map(|at| source.instruction(target, at as u32));
        let read = known.flat_map(|(opcode, operands)| target.info(opcode).timed_reads(operands));
        let arguments = target.isa.convention.arguments & target.integers;
        Ok(Frame {
            first_argument: read
                .filter_map(|each| each.0.physical())
                .find(|&reg| arguments.contains(reg)),
            before: text[..statements[first].start as usize].to_owned() + "\n",
            after: text[end.map_or(text.len(), |next| next.start as usize)..].to_owned(),
        })
    }

    /// A file in which the label `case_N` stands before each piece of code, and one more after the last.
    pub fn listing(&self, pieces: &[Option<String>]) -> String {
        let mut text = self.before.clone();
        for (at, piece) in pieces.iter().chain([&None]).enumerate() {
            _ = writeln!(text, "case_{at}: {}", piece.as_deref().unwrap_or_default());
        }
        text + &self.after
    }
}

pub struct Assembler<'a> {
    /// For messages.
    pub name: String,
    pub frame: Frame,
    /// Gives an object file, or the assembler's messages.
    pub run: &'a dyn Fn(&str) -> Result<Vec<u8>, String>,
}

/// The bytes of a piece of code, or why the assembler refuses it.
pub type Assembled = Result<Vec<u8>, String>;

impl Assembler<'_> {
    /// Fails if the assembler objects to something else than the pieces.
    pub fn each(&self, pieces: &[Option<String>]) -> Result<Vec<Assembled>, String> {
        let (mut pieces, mut refusals) = (pieces.to_vec(), BTreeMap::new());
        // Each round but the last empties a piece.
        let object = loop {
            let messages = match (self.run)(&self.frame.listing(&pieces)) {
                Ok(object) => break object,
                Err(messages) => messages,
            };
            let mut line = self.frame.before.lines().count() + 1;
            let starts = Vec::from_iter(pieces.iter().map(|piece| {
                let start = line;
                line += piece.as_ref().map_or(1, |text| text.split('\n').count());
                start
            }));
            let before = refusals.len();
            for (place, reason) in messages
                .lines()
                .filter_map(error)
                .filter(|each| each.0 < line)
            {
                let at = starts
                    .partition_point(|&start| start <= place)
                    .checked_sub(1);
                if let Some(at) = at.filter(|&at| pieces[at].take().is_some()) {
                    refusals.insert(at, reason.to_owned());
                }
            }
            if refusals.len() == before {
                return Err(messages);
            }
        };
        let (code, starts) =
            cases(&object).ok_or("its object file is not ELF, or lacks the labels")?;
        let bytes = |at: usize| {
            Some(
                code.get(*starts.get(&at)?..*starts.get(&(at + 1))?)?
                    .to_vec(),
            )
        };
        let outcome = |(at, piece): (usize, &Option<String>)| {
            let found = piece.as_ref().and_then(|_| bytes(at));
            found.ok_or_else(|| refusals.remove(&at).unwrap_or_default())
        };
        Ok(pieces.iter().enumerate().map(outcome).collect())
    }
}

/// The line and the text of an error.
fn error(message: &str) -> Option<(usize, &str)> {
    let at = message.to_ascii_lowercase().find(" error: ")?;
    let (place, text) = (&message[..at], &message[at + " error: ".len()..]);
    // A column may follow the line.
    let numbers = place
        .rsplit(':')
        .skip(1)
        .map_while(|part| part.parse().ok());
    Some((numbers.last()?, text))
}

/// The section with the labels `case_N`, and where each lies in it.
fn cases(object: &[u8]) -> Option<(&[u8], BTreeMap<usize, usize>)> {
    let (file, mut section) = (object::File::parse(object).ok()?, None);
    let starts = BTreeMap::from_iter(file.symbols().filter_map(|symbol| {
        let number = symbol.name().ok()?.strip_prefix("case_")?.parse().ok()?;
        section = symbol.section_index();
        Some((number, symbol.address() as usize))
    }));
    Some((file.section_by_index(section?).ok()?.data().ok()?, starts))
}

/// The names of the symbols that an object file keeps.
pub fn symbols(object: &[u8]) -> Option<Vec<String>> {
    let file = object::File::parse(object).ok()?;
    let names = file.symbols().filter_map(|symbol| symbol.name().ok());
    Some(names.map(str::to_owned).collect())
}
