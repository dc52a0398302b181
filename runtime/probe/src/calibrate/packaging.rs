//! Makes a loop into a program: a whole ELF file, or a function for the user's compiler to link.

use super::kit::{Code, Item, Kit, WINDOW_BYTES};
use super::{elf, trace};
use crate::assembler::{Assembled, Assembler};
use crate::idioms::{self, put_number};
use crate::spelling::{print, print_with};
use tdopt_asm::constant::Step;
use tdopt_asm::machine::{Flow, Form, Opcode, OperandKind, Reg, Target};
use tdopt_asm::{BlockId, Operand, Symbols};

/// No line of a cache holds both code and data.
const MARGIN: u32 = 64;
/// From the window to a line of any cache that lies beyond the loops which look for caches.
pub(super) const FAR: u32 = 768 - MARGIN;
const BEGINNING: BlockId = BlockId(1 << 20);
const END: BlockId = BlockId(BEGINNING.0 + 1);

pub enum Packaging<'a> {
    /// It starts at `base`, and ends by storing a word of zero to `exit`. If the bytes of `memory` there
    /// are known, caches are looked for.
    Bare {
        base: u64,
        exit: u64,
        memory: Option<u64>,
    },
    /// It is the body of the compiler's function.
    Function(Assembler<'a>),
}

pub struct Program {
    pub listing: String,
    /// Without one, the listing is to be linked with [`Packaging::MAIN`].
    pub image: Option<Vec<u8>>,
}

impl Packaging<'_> {
    pub const MAIN: &'static str =
        "int tdopt_host(int);\nint main(void) { tdopt_host(0); return 0; }\n";

    pub(super) fn can_write(&self, target: &Target, opcode: Opcode) -> bool {
        // Nothing has switched the other units of a bare core on.
        let is_integer = |kind| match kind {
            OperandKind::Register(class) => target.isa[class].set.intersects(target.integers),
            _ => true,
        };
        matches!(self, Packaging::Function(_))
            || target.isa.layout_of(Form::Instruction(opcode)).is_some()
                && target.isa[opcode]
                    .operands
                    .iter()
                    .all(|slot| is_integer(slot.kind))
    }

    /// Whether the assembler, if there is one, takes each of these, and does not expand it to several.
    pub(super) fn takes(&self, target: &Target, steps: &[Step]) -> Result<Vec<bool>, String> {
        let Packaging::Function(assembler) = self else {
            return Ok(vec![true; steps.len()]);
        };
        let line = |(opcode, operands): &Step| {
            Some(print(target, &Symbols::default(), *opcode, operands) + "\n.space 8\n0:")
        };
        let assembled = assembler.each(&Vec::from_iter(steps.iter().map(line)))?;
        let is_single = |(step, bytes): (&Step, &Assembled)| {
            bytes
                .as_ref()
                .is_ok_and(|bytes| bytes.len() <= usize::from(target.isa[step.0].size) + 8)
        };
        Ok(steps.iter().zip(&assembled).map(is_single).collect())
    }

    /// Whether each instruction has its full size.
    pub(super) fn keeps_sizes(&self, target: &Target) -> bool {
        matches!(self, Packaging::Bare { .. }) || !target.isa.long_form.0.is_empty()
    }

    pub(super) fn lacks(&self, target: &Target, what: &str) -> String {
        match self {
            Packaging::Bare { .. } => format!(
                "the description of {} has no encodings for {what}; name a compiler with --cc",
                target.isa.name
            ),
            Packaging::Function(_) => format!(
                "the description of {} has no instructions for {what}",
                target.isa.name
            ),
        }
    }

    pub(super) fn program(
        &self,
        kit: &Kit,
        name: &str,
        each: &Code,
        rounds: u32,
    ) -> Result<Program, String> {
        let (target, code) = (kit.target, kit.items(each, rounds));
        let heading = format!(
            "{} {}, for {rounds} rounds\n",
            target.isa.syntax.comments[0], name
        );
        let program = code.and_then(|code| match self {
            Packaging::Bare { base, exit, .. } => {
                let mut items = kit.with_slots(bare(kit, code, *exit)?);
                for (distance, own) in &each.far {
                    let end = trace::offsets(target, &items)[items.len()] as u32;
                    items.push(Item::Gap((MARGIN + FAR + distance).checked_sub(end)?));
                    items.extend(kit.with_slots(own.clone()));
                }
                let image = elf::file(target.isa, *base, &encode(target, &items)?)?;
                Some(Program {
                    listing: heading + &listing(target, &items),
                    image: Some(image),
                })
            }
            Packaging::Function(Assembler { frame, .. }) => {
                let (before, after) = target.isa.long_form;
                let parts = [
                    frame.before.as_str(),
                    &heading,
                    target
                        .isa
                        .lowering
                        .delay_slots
                        .map_or("", |slots| slots.show),
                    "\n.balign 4\n",
                    &before.join("\n"),
                    "\n",
                    &listing(target, &kit.with_slots(function(kit, code)?)),
                    &after.join("\n"),
                    "\n",
                    &frame.after,
                ];
                Some(Program {
                    listing: parts.concat(),
                    image: None,
                })
            }
        });
        program.ok_or_else(|| self.lacks(target, "the start and the end of a program"))
    }
}

/// The window lies after a call, which gives its address wherever the program is.
fn bare(kit: &Kit, code: Vec<Item>, exit: u64) -> Option<Vec<Item>> {
    let target = kit.target;
    let call = kit.transfer(Flow::Call, BEGINNING)?;
    let (link, distance) = (
        target.isa.convention.return_address,
        MARGIN - u32::from(target.isa[call.0].size),
    );
    let mut items = vec![
        Item::Step(call),
        Item::Gap(distance),
        Item::Gap(WINDOW_BYTES as u32 + MARGIN),
        Item::Label(BEGINNING),
        Item::Step(idioms::sum(
            target,
            target.stack_pointer(),
            link,
            distance.into(),
        )?),
    ];
    items.extend(code);
    let bytes = target.word_bytes().min(4) as u16;
    let is_store = |opcode: &&Opcode| {
        let info = target.info(**opcode);
        info.stores
            && info.access_bytes == bytes
            && info.step.is_none()
            && info.addresses[0].is_some()
    };
    let store = kit
        .classes
        .iter()
        .flat_map(|class| &class.opcodes)
        .find(is_store)?;
    let ending = [
        kit.constant(kit.base, exit)?,
        kit.constant(kit.first, 0)?,
        vec![kit.usual(*store, kit.first)?],
    ];
    items.extend(ending.concat().into_iter().map(Item::Step));
    items.extend([Item::Label(END), Item::Step(kit.transfer(Flow::Jump, END)?)]);
    Some(items)
}

/// The window is the bottom of a frame, above which the registers are saved.
fn function(kit: &Kit, code: Vec<Item>) -> Option<Vec<Item>> {
    let target = kit.target;
    let (convention, stack, word) = (
        &target.isa.convention,
        target.stack_pointer(),
        target.word_bytes() as usize,
    );
    let kept = kit
        .registers()
        .filter(|&reg| convention.preserved.contains(reg));
    let saved = Vec::from_iter(kept.chain([convention.return_address]));
    let frame = (WINDOW_BYTES + word * saved.len())
        .next_multiple_of(convention.stack_alignment as usize) as i64;
    let moves = |is_store: bool| -> Option<Vec<Step>> {
        let each = saved.iter().enumerate().map(|(at, &reg): (usize, &Reg)| {
            let access =
                |reg| idioms::access(target, is_store, reg, stack, WINDOW_BYTES + word * at);
            access(reg)
                .map(|step| vec![step])
                .or_else(|| match is_store {
                    true => Some(vec![kit.copy(kit.base, reg)?, access(kit.base)?]),
                    false => Some(vec![access(kit.base)?, kit.copy(reg, kit.base)?]),
                })
        });
        Some(each.collect::<Option<Vec<_>>>()?.concat())
    };
    let back =
        idioms::transfer_through(target, kit.features, Flow::Jump, convention.return_address)?;
    let before = [
        vec![idioms::sum(target, stack, stack, -frame)?],
        moves(true)?,
    ]
    .concat();
    let after = [
        moves(false)?,
        vec![idioms::sum(target, stack, stack, frame)?, back],
    ]
    .concat();
    let [before, after] = [before, after].map(|steps| steps.into_iter().map(Item::Step));
    Some(before.chain(code).chain(after).collect())
}

fn listing(target: &Target, items: &[Item]) -> String {
    let label = |block: BlockId| format!("place_{}", block.0);
    let lines = items.iter().map(|item| match item {
        Item::Step((opcode, operands)) => {
            let label = |block| label(block).into_bytes();
            format!(
                "\t{}\n",
                print_with(target, &Symbols::default(), *opcode, operands, &label)
            )
        }
        Item::Label(block) => format!("{}:\n", label(*block)),
        Item::Gap(bytes) => format!("\t.space {bytes}\n"),
    });
    lines.collect()
}

fn encode(target: &Target, items: &[Item]) -> Option<Vec<u8>> {
    let (isa, offsets) = (target.isa, trace::offsets(target, items));
    let mut bytes = vec![0; offsets[items.len()] as usize];
    for (at, item) in items.iter().enumerate() {
        let Item::Step(step) = item else { continue };
        let values = step.1.iter().map(|operand| match *operand {
            Operand::Block(_) => {
                Some(offsets[trace::label_of(items, step)?] as i64 - offsets[at] as i64)
            }
            other => other.imm().or(other.reg().map(|reg| reg.0.into())),
        });
        let word = isa
            .layout_of(Form::Instruction(step.0))?
            .encode(isa, &values.collect::<Option<Vec<_>>>()?);
        put_number(
            isa,
            &mut bytes[offsets[at] as usize..offsets[at + 1] as usize],
            word.into(),
        );
    }
    Some(bytes)
}
