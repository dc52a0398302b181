//! An executable with one segment, which is also a section, so that tools can convert it.

use crate::idioms::put_number;
use object::elf;
use tdopt_asm::machine::Isa;

const NAMES: &[u8] = b"\0.text\0.shstrtab\0";
/// Where the code lies in the file, and what its address is a multiple of.
const CODE_AT: usize = 256;
const ALIGNMENT: u64 = 16;

/// `None` if the instruction set has no number for ELF.
pub(super) fn file(isa: &Isa, base: u64, code: &[u8]) -> Option<Vec<u8>> {
    let is_wide = isa.address_width > 32;
    let (word, [header, segment, section]) = if is_wide {
        (8, [64, 56, 64])
    } else {
        (4, [52, 32, 40])
    };
    let fields = |fields: &[(usize, u64)]| {
        Vec::from_iter(fields.iter().flat_map(|&(size, value)| {
            let mut bytes = vec![0; size];
            put_number(isa, &mut bytes, value.into());
            bytes
        }))
    };
    let (start, length) = (CODE_AT as u64, code.len() as u64);
    let sections_at = (CODE_AT + code.len() + NAMES.len()).next_multiple_of(8);

    let mut file = elf::ELFMAG.to_vec();
    file.extend([
        1 + u8::from(is_wide),
        1 + u8::from(isa.is_big_endian),
        elf::EV_CURRENT,
    ]);
    file.resize(16, 0);
    file.extend(fields(&[
        (2, elf::ET_EXEC.into()),
        (2, isa.elf_machine?.into()),
        (4, elf::EV_CURRENT.into()),
    ]));
    file.extend(fields(&[
        (word, base),
        (word, header),
        (word, sections_at as u64),
        (4, 0),
    ]));
    file.extend(fields(
        &[header, segment, 1, section, 3, 2].map(|value| (2, value)),
    ));

    let access = [(4, (elf::PF_R | elf::PF_W | elf::PF_X).into())];
    let (early, late) = if is_wide {
        (&access[..], &[][..])
    } else {
        (&[][..], &access[..])
    };
    let extent = [start, base, base, length, length].map(|value| (word, value));
    file.extend(fields(
        &[
            &[(4, elf::PT_LOAD.into())],
            early,
            &extent,
            late,
            &[(word, ALIGNMENT)],
        ]
        .concat(),
    ));
    file.resize(CODE_AT, 0);
    file.extend([code, NAMES].concat());

    file.resize(sections_at + section as usize, 0);
    let flags = elf::SHF_ALLOC | elf::SHF_WRITE | elf::SHF_EXECINSTR;
    for (name, kind, extent) in [
        (1, elf::SHT_PROGBITS, [flags.into(), base, start, length]),
        (
            7,
            elf::SHT_STRTAB,
            [0, 0, start + length, NAMES.len() as u64],
        ),
    ] {
        let extent = extent.map(|value| (word, value));
        file.extend(fields(
            &[
                &[(4, name), (4, kind.into())],
                &extent[..],
                &[(8, 0), (word, 1), (word, 0)],
            ]
            .concat(),
        ));
    }
    Some(file)
}
