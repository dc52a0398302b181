//! Reads the headers of a statically linked ELF file.

use super::functions::Functions;
use crate::memory::Span;
use object::read::elf::{ElfFile, FileHeader, ProgramHeader};
use object::{Endianness, Object, ObjectSymbol, elf};
use std::ops::Range;
use tdopt_asm::machine::{Isa, mask};

/// What linker scripts call the top of the stack. They seldom give the memory below it a segment.
const STACK_TOPS: [&str; 6] = [
    "__stack",
    "__stack_top",
    "_stack_top",
    "__StackTop",
    "_estack",
    "_sp",
];

/// A symbol that is farther from the data marks a memory of its own.
const LONGEST_GAP: u64 = 256 << 20;

pub(super) struct Segment<'a> {
    pub bytes: Range<u64>,
    /// Start-up code may copy `data` from here, as from flash.
    pub stored_at: u64,
    pub data: &'a [u8],
    flags: u32,
}

pub struct Executable<'a> {
    machine: u16,
    address_width: u8,
    is_big_endian: bool,
    stack_top: Option<u64>,
    pub(super) entry: u64,
    pub(super) segments: Vec<Segment<'a>>,
    /// The address, the size and the number of the program headers.
    pub(super) headers: [u64; 3],
    pub(super) has_executable_stack: bool,
    pub(super) functions: Functions,
}

impl<'a> Executable<'a> {
    /// Whether a file starts as an ELF file does.
    pub fn is_elf(bytes: &[u8]) -> bool {
        bytes.starts_with(&elf::ELFMAG)
    }

    pub fn read(bytes: &'a [u8]) -> Result<Executable<'a>, String> {
        let file = object::File::parse(bytes).map_err(damaged)?;
        match &file {
            object::File::Elf32(own) => Executable::of(&file, own),
            object::File::Elf64(own) => Executable::of(&file, own),
            _ => Err("it is not an ELF file".to_owned()),
        }
    }

    fn of<Header: FileHeader<Endian = Endianness>>(
        file: &object::File,
        own: &ElfFile<'a, Header>,
    ) -> Result<Executable<'a>, String> {
        let (order, header, all) = (own.endian(), own.elf_header(), own.elf_program_headers());
        let of_type = |kind| all.iter().filter(move |each| each.p_type(order) == kind);
        match header.e_type(order) {
            elf::ET_EXEC if of_type(elf::PT_INTERP).next().is_none() => {}
            elf::ET_EXEC | elf::ET_DYN => {
                return Err("it needs a dynamic linker; link it with -static -no-pie".to_owned());
            }
            _ => return Err("it is not linked; give the whole program".to_owned()),
        }
        let address_width = if file.is_64() { 64 } else { 32 };
        let (mut segments, mut headers_address) = (Vec::new(), 0);
        for each in of_type(elf::PT_LOAD).filter(|each| each.p_memsz(order).into() > 0) {
            let [start, stored_at, size] = [
                each.p_vaddr(order),
                each.p_paddr(order),
                each.p_memsz(order),
            ]
            .map(Into::<u64>::into);
            let fits = |start: u64, size: u64| {
                size.saturating_sub(1) <= mask(address_width) - start
                    && start.checked_add(size).is_some()
            };
            let data = each.data(order, own.data()).ok().filter(|data| {
                data.len() as u64 <= size && fits(start, size) && fits(stored_at, data.len() as u64)
            });
            let data =
                data.ok_or_else(|| damaged(format!("the segment at {start:#x} is out of bounds")))?;
            let offset = header
                .e_phoff(order)
                .into()
                .wrapping_sub(each.p_offset(order).into());
            if offset < data.len() as u64 {
                headers_address = start + offset;
            }
            segments.push(Segment {
                bytes: start..start + size,
                stored_at,
                data,
                flags: each.p_flags(order),
            });
        }
        let is_stack_top = |name| STACK_TOPS.contains(&name);
        let stack_top = file
            .symbols()
            .find(|symbol| symbol.name().is_ok_and(is_stack_top));
        Ok(Executable {
            machine: header.e_machine(order),
            address_width,
            is_big_endian: !file.is_little_endian(),
            stack_top: stack_top.map(|symbol| symbol.address()),
            entry: file.entry(),
            segments,
            headers: [
                headers_address,
                header.e_phentsize(order).into(),
                all.len() as u64,
            ],
            has_executable_stack: of_type(elf::PT_GNU_STACK)
                .any(|each| each.p_flags(order) & elf::PF_X != 0),
            functions: Functions::of(file),
        })
    }

    /// Fails if it is for another instruction set, or if this one cannot be decoded.
    pub fn check_fit(&self, isa: &Isa) -> Result<(), String> {
        let own = (Some(self.machine), self.address_width, self.is_big_endian);
        if own != (isa.elf_machine, isa.address_width, isa.is_big_endian) {
            let order = if self.is_big_endian { "big" } else { "little" };
            return Err(format!(
                "it is a {}-bit, {order}-endian program for ELF machine {}",
                self.address_width, self.machine
            ));
        }
        match isa.decoders {
            [] => Err(format!("the description of {} has no encodings", isa.name)),
            _ => Ok(()),
        }
    }

    /// Its segments, their stored copies, and the room between its data and the top of its own stack.
    pub(super) fn spans(&self) -> impl Iterator<Item = Span> {
        let own = self.segments.iter().map(|segment| Span {
            bytes: segment.bytes.clone(),
            is_writable: segment.flags & elf::PF_W != 0,
            is_executable: segment.flags & elf::PF_X != 0,
        });
        let stored = self.segments.iter().map(|segment| Span {
            is_writable: false,
            ..Span::data(segment.stored_at..segment.stored_at + segment.data.len() as u64)
        });
        let stack = self.stack_top.and_then(|top| {
            let below = self.segments.iter().filter(|each| each.bytes.start < top);
            let end = below.map(|each| each.bytes.end).max()?;
            (top.checked_sub(end)? <= LONGEST_GAP).then(|| Span::data(end..top))
        });
        own.chain(stored)
            .chain(stack)
            .filter(|span| !span.bytes.is_empty())
    }
}

fn damaged(why: impl std::fmt::Display) -> String {
    format!("it is damaged or cut short: {why}")
}
