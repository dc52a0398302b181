//! Every instruction, alias and short form of every description, against the real assemblers.
//!
//! Beyond what `tdopt check --against` asks of one assembler, some assembler must accept each instance
//! in some mode, and the size that the description states must be the largest that any gives.

use crate::instances;
use std::collections::BTreeSet;
use std::process::Command;
use tdopt_asm::machine::{Core, Features, Isa, Machine, Target};
use tdopt_probe::assembler::{self, Frame};
use tdopt_probe::forms::Findings;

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
    let with_both = |gnu: &str, triple: &str, preamble: &str| {
        Vec::from(
            [
                gnu.to_owned(),
                format!("llvm-mc-22 -filetype=obj -triple={triple}"),
            ]
            .map(|command| new(&command, preamble.to_owned())),
        )
    };
    match isa.name {
        "thumb1" => {
            return with_both(
                "arm-none-eabi-as",
                "thumbv6m",
                ".arch armv6s-m\n.syntax unified\n.thumb\n",
            );
        }
        "thumb2" => {
            return with_both(
                "arm-none-eabi-as",
                "thumbv7em",
                ".arch armv7e-m\n.fpu fpv5-d16\n.syntax unified\n.thumb\n",
            );
        }
        "mips" => {
            return with_both(
                "mipsel-linux-gnu-as -mips32r2",
                "mipsel -mcpu=mips32r2",
                ".set noreorder\n.set noat\n",
            );
        }
        _ => {}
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

/// The line at which the assembler gets the macros, which tdopt must not see.
const MACROS: &str = ".ident \"macros\"";

/// No assembler has Hazard3's mnemonics. These put each field where the core's manual has it.
const HAZARD3_MACROS: &str = r"
.macro h3.bextm to, from, by, bits
.insn r 0x0b, 0, (\bits - 1) << (26 - 25), \to, \from, \by
.endm
.macro h3.bextmi to, from, by, bits
.insn i 0x0b, 4, \to, \from, ((\bits - 1) << (26 - 20)) | \by
.endm
";

impl Assembler {
    fn assemble(&self, text: &str) -> Result<Vec<u8>, String> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("in.s"), format!("{text}\n")).unwrap();
        std::fs::write(folder.path().join("macros.s"), HAZARD3_MACROS).unwrap();
        let mut words = self.command.split(' ');
        let mut command = Command::new(words.next().unwrap());
        command
            .args(words)
            .args(["in.s", "-o", "in.o"])
            .current_dir(&folder);
        let done = command.output().expect(&self.command);
        match done.status.success() {
            true => Ok(std::fs::read(folder.path().join("in.o")).unwrap()),
            false => Err(String::from_utf8_lossy(&done.stderr).into_owned()),
        }
    }

    fn check(&self, check: impl FnOnce(&assembler::Assembler) -> Result<(), String>) {
        let mode = self.preamble.lines().next().unwrap();
        let assembler = assembler::Assembler {
            name: format!(" to {} in {mode}", self.command),
            frame: Frame {
                before: format!("{}{MACROS}\n", self.preamble),
                ..Frame::default()
            },
            run: &|text| self.assemble(&text.replacen(MACROS, ".include \"macros.s\"", 1)),
        };
        check(&assembler).unwrap_or_else(|messages| panic!("{}: {messages}", self.command));
    }
}

fn complaints(machine: &Machine, findings: &Findings) -> Vec<String> {
    let each = findings.failures.iter();
    Vec::from_iter(each.map(|((form, complaint), example)| {
        format!("{}: {form} {complaint}: {example}", machine.name())
    }))
}

#[test]
#[ignore = "needs llvm-22, and binutils for each instruction set"]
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
            assembler.check(|each| findings.check_instances(target, &instances, each));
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
        failures.extend(complaints(machine, &findings));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
#[ignore = "needs llvm-22, and binutils for RISC-V"]
fn assemblers_give_the_described_bits() {
    let mut failures = Vec::new();
    let machines = instances::one_machine_of_each_isa().into_iter();
    for machine in machines.filter(|machine| !machine.isa.encodings.is_empty()) {
        let (target, mut findings) = (&Target::new(machine), Findings::default());
        let words = instances::words::all(target);
        for assembler in assemblers(machine.isa) {
            assembler.check(|each| findings.check_words(target, &words, each));
        }
        let names = BTreeSet::from_iter(words.iter().map(|word| word.name.clone()));
        let unseen = names.difference(&findings.compared);
        failures.extend(unseen.map(|name| format!("{name} was never assembled")));
        failures.extend(complaints(machine, &findings));
        println!(
            "{}: {} encodings",
            machine.name(),
            machine.isa.encodings.len()
        );
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
