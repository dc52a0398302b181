//! Every instruction, alias and short form of a description, against real assemblers.
//!
//! Each form is written out with random operands.
//! - An assembler must accept all that tdopt may emit by itself.
//! - tdopt must read what it accepts, and what tdopt then prints must read the same, and assemble to the
//!   same bytes. Only where an assembler shortens one spelling and not the other may they differ.
//! - No assembler may make it larger than the description says.

pub mod instances;
mod prefixes;
mod reach;
pub mod words;

pub use prefixes::unstated_prefixes;

use crate::assembler::{Assembled, Assembler};
use crate::spelling::print;
use instances::Instance;
use std::collections::{BTreeMap, BTreeSet};
use tdopt_asm::machine::{Features, Form, Opcode, Target};
use tdopt_asm::{self as asm, BlockId, Operand, Source, encoding, template};

const OTHER_CODE: &str = "is printed as other code";

/// The outcome of the checks, over any number of assemblers.
#[derive(Default)]
pub struct Findings {
    /// The numbers of the instances that some assembler took.
    pub accepted: BTreeSet<usize>,
    /// For an instance and a size that was stated for it, whether an assembler gave it that size.
    pub sizes: BTreeMap<(usize, usize), bool>,
    /// The forms of which an instance was read as just what it stands for.
    pub reached: BTreeSet<String>,
    /// The encodings whose bits were compared.
    pub compared: BTreeSet<String>,
    /// One example for each form and complaint.
    pub failures: BTreeMap<(String, &'static str), String>,
}

/// What tdopt makes of the instance with this number.
fn reading<'s>(target: &Target, source: &'s Source, at: usize) -> Option<(Opcode, &'s [Operand])> {
    let label = source.symbols.find(format!("case_{at}").as_bytes())?;
    source.instruction(target, source.symbols[label].defined_at? + 1)
}

fn read<'t>(target: &Target, text: &'t str) -> Result<Source<'t>, String> {
    asm::read(target, text.as_bytes()).map_err(|message| {
        let line = text.lines().nth((message.line as usize).saturating_sub(1));
        format!(
            "tdopt cannot read `{}`: {}",
            line.unwrap_or_default(),
            message.text
        )
    })
}

fn shown(text: &str, assembled: &Assembled) -> String {
    let text = text.trim().replace('\t', " ");
    match assembled {
        Ok(bytes) => format!("`{text}` is {bytes:02x?}"),
        Err(reason) => format!("`{text}` gives \"{reason}\""),
    }
}

/// Whether two short forms are one instruction by the description's own decoder.
fn are_twins(target: &Target, features: Features, pair: [&[u8]; 2]) -> bool {
    let [first, second] = pair.map(|bytes| {
        let size = u8::try_from(bytes.len()).ok().filter(|&size| size <= 8)?;
        encoding::decode(target, features, target_word(target, bytes), size)
    });
    // The first may be a spelling that does nothing, and has no record of its own.
    second.is_some() && (first.is_none() || first == second)
}

fn target_word(target: &Target, bytes: &[u8]) -> u64 {
    crate::idioms::number_in(target.isa, bytes) as u64
}

impl Findings {
    fn fail(&mut self, name: &str, complaint: &'static str, example: impl FnOnce() -> String) {
        let entry = self.failures.entry((name.to_owned(), complaint));
        entry.or_insert_with(example);
    }

    pub fn check_instances(
        &mut self,
        target: &Target,
        instances: &[Instance],
        assembler: &Assembler,
    ) -> Result<(), String> {
        let written = Vec::from_iter(instances.iter().map(|instance| Some(instance.text.clone())));
        let text = assembler.frame.listing(&written);
        let source = read(target, &text)?;
        let features = source.features_at(source.statements.len() as u32);
        let print_all = |source: &Source| {
            Vec::from_iter((0..instances.len()).map(|at| {
                let (opcode, operands) = reading(target, source, at)?;
                Some(print(target, &source.symbols, opcode, operands))
            }))
        };
        let printed = print_all(&source);
        let reprinted = print_all(&read(target, &assembler.frame.listing(&printed))?);
        let (written_bytes, printed_bytes) = (assembler.each(&written)?, assembler.each(&printed)?);

        for (at, instance) in instances.iter().enumerate() {
            let mut complaints = Vec::new();
            let outcomes = (
                written_bytes[at].as_deref().ok(),
                printed_bytes[at].as_deref().ok(),
            );
            match reading(target, &source, at) {
                Some(read) => {
                    complaints = self.judge(target, features, (at, instance), read, outcomes)
                }
                None => complaints.push("is not read"),
            }
            if outcomes.0.is_some() && reprinted[at] != printed[at] {
                complaints.push("is printed in a way that reads differently");
            }
            // The same text may give other bits at another address.
            let words = |text: &str| String::from_iter(text.split_whitespace());
            let is_as_written = printed[at].as_deref().map(words) == Some(words(&instance.text));
            complaints.retain(|&complaint| !is_as_written || complaint != OTHER_CODE);
            for complaint in complaints {
                self.fail(&instance.name, complaint, || {
                    let mut example = shown(&instance.text, &written_bytes[at]);
                    if let Some(own) = printed[at].as_ref().filter(|_| outcomes.0 != outcomes.1) {
                        example += &format!(", and {}", shown(own, &printed_bytes[at]));
                    }
                    example + &assembler.name
                });
            }
        }
        Ok(())
    }

    /// The complaints about an instance, given the bytes of its text and of tdopt's spelling of it.
    fn judge(
        &mut self,
        target: &Target,
        features: Features,
        (at, instance): (usize, &Instance),
        (opcode, operands): (Opcode, &[Operand]),
        (bytes, emitted): (Option<&[u8]>, Option<&[u8]>),
    ) -> Vec<&'static str> {
        let (info, (meant, meant_operands)) = (target.info(opcode), &instance.meaning);
        let record = info.record;
        let may_be_emitted = instance.form == Form::Instruction(opcode)
            && features.includes(record.requires)
            && record.has_semantics
            && !record.is_frozen
            && !(operands.iter().filter_map(|operand| operand.reg())).any(|reg| {
                target.removed_by(features).contains(reg)
                    || target
                        .bank_of(reg)
                        .is_some_and(|bank| bank.unallocated.contains(reg))
            });
        if may_be_emitted && emitted.is_none() {
            return vec!["may be emitted, but is refused"];
        }
        let Some(bytes) = bytes else {
            return Vec::new();
        };
        if opcode == *meant
            && meant_operands
                .as_ref()
                .is_none_or(|meant| meant == operands)
        {
            self.reached.insert(instance.name.clone());
        }
        self.accepted.insert(at);
        let Some(emitted) = emitted else {
            return vec!["is printed in a way that is refused"];
        };
        let mut operands = operands.to_vec();
        if let Some(label) = info.destination_slot().map(|slot| &mut operands[slot])
            && label
                .symbol()
                .is_some_and(|symbol| symbol.relocation.is_none())
        {
            *label = Operand::Block(BlockId(0));
        }
        let size = template::size(target, features, opcode, &operands) as usize;
        *self.sizes.entry((at, size)).or_default() |=
            emitted.len() == size || !record.has_exact_size;
        let is_short = bytes.len().min(emitted.len()) < record.size.into();
        // Where an instruction has several encodings, only the emulator can say that an alias means the same.
        let has_choice = instance.form != Form::Instruction(opcode)
            && !target.isa.syntax.optional_suffixes.is_empty();
        let is_same = emitted == bytes
            || has_choice
            || is_short && record.count == 1 && bytes.len() != emitted.len()
            || is_short && are_twins(target, features, [bytes, emitted]);
        let complaints = [
            (
                emitted.len() > size && !crate::spelling::is_widened_call(target, opcode),
                "is larger than stated",
            ),
            (!is_same, OTHER_CODE),
        ];
        Vec::from_iter(complaints.iter().filter(|each| each.0).map(|each| each.1))
    }

    /// Compares the bits that the description gives with the assembler's.
    pub fn check_words(
        &mut self,
        target: &Target,
        words: &[words::Word],
        assembler: &Assembler,
    ) -> Result<(), String> {
        let lines = Vec::from_iter(words.iter().map(|word| Some(word.text.clone())));
        for (word, assembled) in words.iter().zip(assembler.each(&lines)?) {
            // An assembler may refuse it, or choose a form of another size.
            let Some(bytes) = assembled
                .as_ref()
                .ok()
                .filter(|bytes| bytes.len() == usize::from(word.size))
            else {
                continue;
            };
            let found = target_word(target, bytes);
            // It may also leave a label to the linker.
            if found != word.bits && found == word.bits & !word.label_mask {
                continue;
            }
            self.compared.insert(word.name.clone());
            if found != word.bits {
                self.fail(&word.name, "has other bits", || {
                    format!(
                        "{}, not {:#x}{}",
                        shown(&word.text, &assembled),
                        word.bits,
                        assembler.name
                    )
                });
            }
        }
        Ok(())
    }
}
