//! The text that only a lowered function has: delay slots, hints, literals, tables and frame notes.

use super::Writer;
use crate::{BlockId, Extent, Inst, Operand, Operands, Trailer, frame_notes};
use tdopt_asm::machine::{BARRIER, Variation, mask};
use tdopt_asm::print::Printer;
use tdopt_asm::{Marks, Source};

/// Whether the assembler shows delay slots as it comes to a statement of the input, or to its end.
pub(super) fn shows_slots(source: &Source, index: u32) -> bool {
    let statement = source
        .statements
        .get(index as usize)
        .or(source.statements.last());
    statement.is_some_and(|each| each.marks.has(Marks::SHOWS_SLOTS))
}

impl Writer<'_> {
    fn show_slots(&mut self, shows: bool) {
        if let Some(slots) = self.target.isa.lowering.delay_slots
            && std::mem::replace(&mut self.shows_slots, shows) != shows
        {
            self.directives(&[if shows { slots.show } else { slots.hide }]);
        }
    }

    /// Writes a transfer and then its delay slot. Returns how many instructions that is.
    pub(super) fn with_slot(&mut self, transfer: &Inst, slot: &Inst) -> usize {
        self.show_slots(true);
        self.single(transfer);
        slot.origin
            .into_iter()
            .for_each(|origin| self.text.restate_line(origin));
        self.single(slot);
        2
    }

    /// Writes what must stand just before an instruction.
    pub(super) fn prepare(&mut self, inst: &Inst) {
        let record = self.target.info(inst.opcode).record;
        if let Some(origin) = inst
            .origin
            .filter(|_| inst.opcode == BARRIER || record.sets_up_global_pointer)
        {
            self.show_slots(shows_slots(self.source, origin));
            self.shows_slots = shows_slots(self.source, origin + 1);
        } else if let (Some((Variation::Hinted, _)), Some(hint), Some(callee)) = (
            record.varies,
            self.target.isa.lowering.call_hint,
            inst.symbols().last(),
        ) {
            let start = format!("\t{}\t., {}, ", hint.directive, hint.word);
            let name = self.source.symbols[callee.symbol].name;
            self.text
                .line(None, |out| out.extend([start.as_bytes(), name].concat()));
        }
    }

    fn literal_label(&self, pool: usize, place: usize) -> Vec<u8> {
        self.new_label(format_args!("pool{pool}_{place}"))
    }

    /// Prints an instruction as the load of a literal, if it stands for one.
    pub(super) fn literal_load(&self, line: &mut Vec<u8>, inst: &Inst) -> bool {
        let Some((literal, (&value, registers))) = self
            .target
            .isa
            .lowering
            .literal(inst.opcode)
            .zip(inst.operands.split_last())
        else {
            return false;
        };
        let mut ahead = self
            .function
            .trailers
            .iter()
            .enumerate()
            .skip(self.trailers_done);
        let label = ahead.find_map(|(number, (_, trailer))| match trailer {
            Trailer::Pool(literals) => Some(
                self.literal_label(
                    number,
                    literals
                        .iter()
                        .position(|each| *each == (literal.bytes, value))?,
                ),
            ),
            Trailer::Table { .. } => None,
        });
        let label = label.expect("each literal has been placed");
        let printer = Printer {
            target: self.target,
            symbols: &self.source.symbols,
            block_label: &|_| label.clone(),
            position: 0,
        };
        let operands = Operands::from_iter(
            registers
                .iter()
                .copied()
                .chain([Operand::Block(BlockId(0))]),
        );
        printer.instruction(line, literal.load, &operands);
        true
    }

    fn put(&mut self, parts: &[&[u8]]) {
        self.text.line(None, |out| out.extend(parts.concat()));
    }

    /// Writes the data that follows a block.
    pub(super) fn trailers(&mut self, id: BlockId) {
        let (function, symbols) = (self.function, &self.source.symbols);
        while let Some((_, trailer)) = function
            .trailers
            .get(self.trailers_done)
            .filter(|each| each.0 == id)
        {
            match trailer {
                Trailer::Pool(literals) => {
                    self.directives(&[&format!(".balign\t{}", self.target.word_bytes())]);
                    for (place, &(bytes, value)) in literals.iter().enumerate() {
                        self.put(&[&self.literal_label(self.trailers_done, place), b":"]);
                        let (name, number) = match value.symbol() {
                            Some(reference) if reference.addend == 0 => {
                                (symbols[reference.symbol].name, String::new())
                            }
                            Some(reference) => (
                                symbols[reference.symbol].name,
                                format!("{:+}", reference.addend),
                            ),
                            None => (
                                &b""[..],
                                format!("{:#x}", value.imm().unwrap_or(0) as u64 & mask(8 * bytes)),
                            ),
                        };
                        self.put(&[
                            format!("\t.{bytes}byte\t").as_bytes(),
                            name,
                            number.as_bytes(),
                        ]);
                    }
                }
                Trailer::Table {
                    label,
                    kind,
                    targets,
                } => {
                    let (start, scale) = (symbols[*label].name, format!(")/{}", kind.scale));
                    self.put(&[start, b":"]);
                    for &to in targets {
                        self.put(&[
                            b"\t",
                            kind.directive.as_bytes(),
                            b"\t(",
                            &self.label(to, None),
                            b"-",
                            start,
                            scale.as_bytes(),
                        ]);
                    }
                    self.directives(&[&format!(".balign\t{}", kind.scale)]);
                }
            }
            self.trailers_done += 1;
        }
    }

    /// Describes a new frame, and leaves the assembler in the mode that the text after the function expects.
    pub(super) fn finish_lowered(&mut self, extent: &Extent) {
        if self.function.is_lifted {
            for line in frame_notes::lines(self.target, self.source, extent, self.function) {
                self.directives(&[&line]);
            }
        }
        self.show_slots(shows_slots(self.source, extent.statements.end));
    }
}
