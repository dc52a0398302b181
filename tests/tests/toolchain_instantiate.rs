//! Every instruction, alias and short form of every description, against the real assemblers.
//!
//! Each form is written out with random operands, and given to each assembler in each mode.
//! - Some assembler must accept each instance, and all must accept what tdopt may emit by itself.
//! - tdopt must read it, and what it then prints must read the same, and assemble to the same bytes.
//!   Only where an assembler shortens one spelling and not the other may they differ.
//! - The size that the description states must be the largest that any assembler gives to that.

use crate::instances;
use instances::Instance;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;
use tdopt_asm as asm;
use tdopt_asm::machine::{Core, Features, Form, Isa, Machine, Opcode, Target};
use tdopt_asm::{BlockId, Operand, Source, template};
use tdopt_tests::operands::print;

/// An assembler, and the directives that put it in a mode.
struct Assembler {
    command: String,
    preamble: String,
}

fn assemblers(isa: &Isa) -> Vec<Assembler> {
    let new = |command: &str, preamble: String| Assembler {
        command: command.to_owned(),
        preamble,
    };
    let llvm = |triple| format!("llvm-mc-22 -filetype=obj -triple={triple}");
    if isa.triples[0].starts_with("aarch64") {
        let preamble = ".arch armv8.5-a+crc+lse+rcpc+rdma+fp16+dotprod+crypto\n";
        let commands = ["aarch64-linux-gnu-as".to_owned(), llvm("aarch64")];
        return Vec::from(commands.map(|command| new(&command, preamble.to_owned())));
    }
    let width = isa.address_width;
    let gnu = format!("riscv64-linux-gnu-as -march=rv{width}i");
    let llvm = llvm(isa.triples[0]) + " -mattr=+experimental-zicfilp,+experimental-zicfiss";
    let ratified = "v_zicsr_zifencei_zihintpause_zfh_zba_zbb_zbc_zbs_zkn_zks";
    let newer = format!(
        "{ratified}_zicond_zicfilp1p0_zicfiss1p0_xcvalu_xcvbi_xcvbitmanip_xcvmac_xcvmem_xcvsimd"
    );
    let shortest = newer.replacen("_x", "_zcb_zcmop_x", 1);
    let pushing = newer.replacen("_x", "_zca_zcmp_x", 1);
    let mut found = Vec::new();
    for (command, extensions) in [(&gnu, ratified), (&llvm, newer.as_str())] {
        let modes = [
            ("", "norvc", "_zicsr_zifencei"),
            ("", "norvc", extensions),
            ("c", "rvc", extensions),
        ];
        let newest = [&shortest, &pushing].map(|more| ("c", "rvc", more.as_str()));
        let newest = newest.into_iter().filter(|_| *command == llvm);
        for (letter, option, more) in modes.into_iter().chain(newest) {
            // Zcmp has the encodings of the short forms for doubles.
            let (letter, option) = if more == pushing {
                ("", String::new())
            } else {
                (letter, format!(".option {option}"))
            };
            let preamble = format!(
                ".attribute arch, \"rv{width}imafd{letter}{more}\"\n\
                 .attribute stack_align, 16\n{option}\n.option norelax\npartner: auipc a0, %pcrel_hi(elsewhere)\n"
            );
            found.push(new(command, preamble));
        }
    }
    found
}

/// No assembler has Hazard3's mnemonics. These put each field where the core's manual has it.
const HAZARD3_MACROS: &str = r"
.macro h3.bextm to, from, by, bits
.insn r 0x0b, 0, (\bits - 1) << (26 - 25), \to, \from, \by
.endm
.macro h3.bextmi to, from, by, bits
.insn i 0x0b, 4, \to, \from, ((\bits - 1) << (26 - 20)) | \by
.endm
";

fn output(command: &mut Command) -> std::process::Output {
    command
        .output()
        .unwrap_or_else(|error| panic!("{command:?}: {error}"))
}

/// A file with a labelled line for each instance. One that is `None` is left empty.
fn listing(preamble: &str, lines: &[Option<String>]) -> String {
    let each = lines.iter().chain([&None]).enumerate();
    each.fold(preamble.to_owned(), |text, (at, line)| {
        text + &format!("case_{at}: {}\n", line.as_deref().unwrap_or_default())
    })
}

/// The bytes of each line that the assembler accepts.
fn assemble(
    assembler: &Assembler,
    lines: &[Option<String>],
    folder: &Path,
) -> Vec<Option<Vec<u8>>> {
    let run = |command: &str| {
        let mut words = command.split(' ');
        output(
            Command::new(words.next().unwrap())
                .args(words)
                .current_dir(folder),
        )
    };
    let (mut lines, preamble) = (lines.to_vec(), assembler.preamble.clone() + HAZARD3_MACROS);
    // Each round but the last empties a line.
    loop {
        std::fs::write(folder.join("in.s"), listing(&preamble, &lines)).unwrap();
        let done = run(&format!("{} in.s -o in.o", assembler.command));
        if done.status.success() {
            break;
        }
        let messages = String::from_utf8_lossy(&done.stderr);
        let errors = messages
            .lines()
            .filter(|line| line.to_lowercase().contains(" error: "));
        let places = errors.filter_map(|line| line.split(':').nth(1)?.parse::<usize>().ok());
        let first = preamble.lines().count() + 1;
        let emptied = places.filter_map(|line| lines.get_mut(line.checked_sub(first)?)?.take());
        assert!(emptied.count() > 0, "{}: {messages}", assembler.command);
    }
    assert!(
        run("llvm-objcopy-22 -O binary -j .text in.o in.bin")
            .status
            .success()
    );
    let code = std::fs::read(folder.join("in.bin")).unwrap();
    let symbols = String::from_utf8(run("llvm-nm-22 in.o").stdout).unwrap();
    let starts: BTreeMap<usize, usize> = (symbols.lines())
        .filter_map(|line| line.split_once(" t case_"))
        .map(|(address, at)| {
            (
                at.parse().unwrap(),
                usize::from_str_radix(address, 16).unwrap(),
            )
        })
        .collect();
    let bytes = |at: usize| code[starts[&at]..starts[&(at + 1)]].to_vec();
    lines
        .iter()
        .enumerate()
        .map(|(at, line)| line.as_ref().map(|_| bytes(at)))
        .collect()
}

/// What tdopt makes of the instance with this number.
fn reading<'s>(target: &Target, source: &'s Source, at: usize) -> Option<(Opcode, &'s [Operand])> {
    let label = source.symbols.find(format!("case_{at}").as_bytes())?;
    source.instruction(target, source.symbols[label].defined_at? + 1)
}

/// The outcome of the checks, over all assemblers.
#[derive(Default)]
struct Findings {
    accepted: BTreeSet<usize>,
    /// For an instance and a size that was stated for it, whether an assembler gave it that size.
    sizes: BTreeMap<(usize, usize), bool>,
    /// The forms of which an instance was read as just what it stands for.
    reached: BTreeSet<String>,
    /// One example for each form and complaint.
    failures: BTreeMap<(String, &'static str), String>,
}

fn check(target: &Target, instances: &[Instance], assembler: &Assembler, findings: &mut Findings) {
    let folder = tempfile::tempdir().unwrap();
    let written = Vec::from_iter(instances.iter().map(|instance| Some(instance.text.clone())));
    let text = listing(&assembler.preamble, &written);
    let source = asm::read(target, text.as_bytes()).unwrap();
    let features = source.features_at(u32::MAX);
    let print_all = |source: &Source| {
        let each = (0..instances.len()).map(|at| reading(target, source, at));
        Vec::from_iter(
            each.map(|read| read.map(|(opcode, operands)| print(target, source, opcode, operands))),
        )
    };
    let printed = print_all(&source);
    let printed_text = listing(&assembler.preamble, &printed);
    let reprinted = print_all(&asm::read(target, printed_text.as_bytes()).unwrap());
    let written_bytes = assemble(assembler, &written, folder.path());
    let printed_bytes = assemble(assembler, &printed, folder.path());

    for (at, instance) in instances.iter().enumerate() {
        let mut fail = |complaint| {
            let example = format!(
                "`{}` is {:02x?} and `{}` is {:02x?} to {} in {}",
                instance.text,
                written_bytes[at],
                printed[at].as_deref().unwrap_or_default(),
                printed_bytes[at],
                assembler.command,
                assembler.preamble.lines().next().unwrap()
            );
            findings
                .failures
                .entry((instance.name.clone(), complaint))
                .or_insert(example);
        };
        let Some((opcode, operands)) = reading(target, &source, at) else {
            fail("is not read");
            continue;
        };
        let (info, (meant, meant_operands)) = (target.info(opcode), &instance.meaning);
        let record = info.record;
        let may_be_emitted = instance.form == Form::Instruction(opcode)
            && features.includes(record.requires)
            && record.has_semantics
            && !record.is_frozen;
        if may_be_emitted && printed_bytes[at].is_none() {
            fail("may be emitted, but is refused");
        }
        let Some(bytes) = &written_bytes[at] else {
            continue;
        };
        let mut operands = operands.to_vec();
        if opcode == *meant
            && meant_operands
                .as_ref()
                .is_none_or(|meant| *meant == operands)
        {
            findings.reached.insert(instance.name.clone());
        }
        findings.accepted.insert(at);
        if let Some(target) = info.destination_slot().map(|slot| &mut operands[slot])
            && target
                .symbol()
                .is_some_and(|symbol| symbol.relocation.is_none())
        {
            *target = Operand::Block(BlockId(0));
        }
        let size = template::size(target, features, opcode, &operands) as usize;
        let Some(emitted) = &printed_bytes[at] else {
            fail("is printed in a way that is refused");
            continue;
        };
        if emitted.len() > size {
            fail("is larger than stated");
        }
        let is_shortened =
            bytes.len() != emitted.len() && bytes.len().min(emitted.len()) < record.size.into();
        // For the amounts that `c.addi` takes too, assemblers choose that.
        let has_twin = instance.text.starts_with("c.addi16sp") && emitted.len() == bytes.len();
        if emitted != bytes && !(is_shortened && record.count == 1 || has_twin) {
            fail("is printed as other code");
        }
        *findings.sizes.entry((at, size)).or_default() |=
            emitted.len() == size || !record.has_exact_size;
        if reprinted[at] != printed[at] {
            fail("is printed in a way that reads differently");
        }
    }
}

#[test]
#[ignore = "needs llvm-22, and binutils for RISC-V and AArch64"]
fn assemblers_agree_with_every_description() {
    let mut failures = Vec::new();
    for machine in instances::one_machine_of_each_isa() {
        // Only the preamble says which extensions there are.
        let core = Core {
            features: Features::default(),
            ..machine.core
        };
        let target = &Target::new(Box::leak(Box::new(Machine { core, ..*machine })));
        let (instances, mut findings) = (instances::all(target), Findings::default());
        for assembler in assemblers(machine.isa) {
            check(target, &instances, &assembler, &mut findings);
        }
        for (at, instance) in instances.iter().enumerate() {
            let complaint = if !findings.accepted.contains(&at) {
                "is refused by every assembler"
            } else if findings
                .sizes
                .range((at, 0)..(at + 1, 0))
                .any(|(_, is_met)| !is_met)
            {
                "is smaller than stated"
            } else if !findings.reached.contains(&instance.name) {
                "is always read as something else"
            } else {
                continue;
            };
            findings
                .failures
                .insert((instance.name.clone(), complaint), instance.text.clone());
        }
        println!("{}: {} instances", machine.name(), instances.len());
        failures.extend(
            findings
                .failures
                .iter()
                .map(|((form, complaint), example)| {
                    format!("{}: {form} {complaint}: {example}", machine.name())
                }),
        );
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
#[ignore = "needs llvm-22, and binutils for RISC-V"]
fn assemblers_give_the_described_bits() {
    let (folder, mut failures) = (tempfile::tempdir().unwrap(), BTreeMap::new());
    let machines = instances::one_machine_of_each_isa().into_iter();
    for machine in machines.filter(|machine| !machine.isa.encodings.is_empty()) {
        let words = instances::words::all(&Target::new(machine));
        let lines = Vec::from_iter(words.iter().map(|word| Some(word.text.clone())));
        let mut unseen = BTreeSet::from_iter(words.iter().map(|word| &word.name));
        for assembler in assemblers(machine.isa) {
            for (word, bytes) in words
                .iter()
                .zip(assemble(&assembler, &lines, folder.path()))
            {
                // An assembler may refuse it, or choose a form of another size.
                let Some(bytes) = bytes.filter(|bytes| bytes.len() == usize::from(word.size))
                else {
                    continue;
                };
                unseen.remove(&word.name);
                if bytes != word.bits.to_le_bytes()[..bytes.len()] {
                    let (text, tool) = (&word.text, &assembler.command);
                    let problem =
                        format!("`{text}` is {bytes:02x?} to {tool}, not {:#x}", word.bits);
                    failures.insert(word.name.clone(), problem);
                }
            }
        }
        failures.extend(
            unseen
                .into_iter()
                .map(|name| (name.clone(), "was never assembled".into())),
        );
        println!(
            "{}: {} encodings",
            machine.name(),
            machine.isa.encodings.len()
        );
    }
    assert!(failures.is_empty(), "{failures:#?}");
}
