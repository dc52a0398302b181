//! The text that only a lowered function has: delay slots, hints, literals, tables and frame notes.

use super::Writer;
use crate::{BlockId, Extent, Inst, Operand, Operands, Pooled, Trailer, frame_notes};
use tdopt_asm::machine::{BARRIER, Variation, mask};
use tdopt_asm::print::Printer;
use tdopt_asm::{Marks, Source, Symbol};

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
        } else if let Some((_, earlier)) = self.lines_of_jump(inst).split_last() {
            earlier.iter().for_each(|line| self.directives(&[line]));
        }
    }

    /// The text of a jump by a table, if its kind spells that out.
    pub(super) fn lines_of_jump(&self, inst: &Inst) -> Vec<String> {
        let kind = self.target.isa.lowering.inline_table(inst.opcode);
        let index = kind.and_then(|kind| Some((kind, inst.operands[0].reg()?)));
        index.map_or(Vec::new(), |(kind, index)| {
            kind.text(self.target.register_name(index)).collect()
        })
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
        let found = ahead.find_map(|(number, (_, trailer))| {
            let Trailer::Pool(pooled) = trailer else {
                return None;
            };
            if pooled.iter().any(|each| each.lies_at(value)) {
                return Some((
                    literal.take_address?,
                    self.source.symbols[value.symbol()?.symbol].name.to_vec(),
                ));
            }
            let place = pooled
                .iter()
                .position(|each| *each == Pooled::Literal(literal.bytes, value))?;
            Some((literal.load, self.literal_label(number, place)))
        });
        let (opcode, label) = found.expect("each literal has been placed");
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
        printer.instruction(line, opcode, &operands);
        true
    }

    fn put(&mut self, parts: &[&[u8]]) {
        self.text.line(None, |out| out.extend(parts.concat()));
    }

    fn align_to_word(&mut self) {
        self.directives(&[&format!(".balign\t{}", self.target.word_bytes())]);
    }

    fn literal(&mut self, place: usize, bytes: u8, value: Operand) {
        self.put(&[&self.literal_label(self.trailers_done, place), b":"]);
        let text = match value.symbol() {
            Some(reference) => {
                let relocation = reference.relocation.map(|id| &self.target.isa[id]);
                let (prefix, suffix) =
                    relocation.map_or(("", ""), |each| (each.prefix, each.suffix));
                let addend = match reference.addend {
                    0 => String::new(),
                    addend => format!("{addend:+}"),
                };
                let name = self.source.symbols[reference.symbol].name;
                [
                    prefix.as_bytes(),
                    name,
                    suffix.as_bytes(),
                    addend.as_bytes(),
                ]
                .concat()
            }
            None => {
                format!("{:#x}", value.imm().unwrap_or(0) as u64 & mask(8 * bytes)).into_bytes()
            }
        };
        // GNU as takes a relocation's suffix only after the directives that are older than the sized ones.
        let directive = if bytes == 4 {
            "\t.long\t"
        } else {
            "\t.8byte\t"
        };
        self.put(&[directive.as_bytes(), &text]);
    }

    fn island(&mut self, label: Symbol) {
        let source = self.source;
        self.put(&[source.symbols[label].name, b":"]);
        for index in source.data_after(label) {
            self.put(&[b"\t", source.body(index)]);
        }
        self.align_to_word();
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
                Trailer::Pool(pooled) => {
                    self.align_to_word();
                    for (place, &each) in pooled.iter().enumerate() {
                        match each {
                            Pooled::Literal(bytes, value) => self.literal(place, bytes, value),
                            Pooled::Island(_, label) => self.island(label),
                        }
                    }
                }
                Trailer::Table {
                    label,
                    kind,
                    targets,
                } => {
                    let start = symbols[*label].name;
                    let scale = match kind.origin {
                        0 => format!(")/{}", kind.scale),
                        origin => format!("-{origin})/{}", kind.scale),
                    };
                    if kind.entry_bytes > 2 {
                        self.directives(&[&format!(".balign\t{}", kind.entry_bytes)]);
                    }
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
