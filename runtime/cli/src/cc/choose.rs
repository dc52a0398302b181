//! Finds the processor that a compiler's command is for, and the extensions that tdopt may use.

use super::compiler::Plan;
use super::line::Line;
use tdopt_asm::architecture;
use tdopt_asm::machine::{Core, Features, Isa, Machine};

/// Systems whose assembly and conventions are not those of ELF.
const OTHER_SYSTEMS: [&str; 6] = ["apple", "darwin", "windows", "mingw", "cygwin", "uefi"];

/// The extensions that the compiler may use, or `None` if it writes for another instruction set.
pub(super) fn extensions(isa: &Isa, plan: &Plan) -> Option<Features> {
    let order = is_big_endian(plan);
    let is_other_system = OTHER_SYSTEMS.iter().any(|name| plan.triple.contains(name));
    if is_other_system || order.is_some_and(|is_big| is_big != isa.is_big_endian) {
        return None;
    }
    let mut triples = isa.triples.iter();
    // gcc may also have an option that is just an architecture's name.
    let mut options = plan
        .words
        .iter()
        .rev()
        .filter_map(|word| word.strip_prefix('-'));
    let by_name = || options.find(|name| isa.syntax.architecture_prefixes.contains(name));
    if let Some(name) = plan
        .value("-march=")
        .or_else(by_name)
        .filter(|_| !plan.is_clang)
    {
        // One gcc serves all the widths of a family, and its triple names just one of them.
        triples.find(|triple| family(triple) == family(&plan.triple))?;
        return architecture::features(isa, name.as_bytes());
    }
    // clang's compiler proper has the triple that its options make of the driver's.
    let own = plan.after("-triple").last().unwrap_or(&plan.triple);
    triples.find(|triple| format!("{own}-").starts_with(*triple))?;
    if isa.syntax.cpu_is_architecture {
        architecture::features(isa, plan.after("-target-cpu").last()?.as_bytes())?;
    }
    let enabled = plan
        .after("-target-feature")
        .filter_map(|word| word.strip_prefix('+'));
    let known = enabled.filter_map(|name| isa.features.iter().find(|each| each.name == name));
    Some(Features(known.fold(0, |all, each| all | each.implies.0)))
}

/// The byte order that an option asks for.
fn is_big_endian(plan: &Plan) -> Option<bool> {
    let mut words = plan.words.iter().rev();
    words.find_map(|word| match word.as_str() {
        "-mbig-endian" | "-EB" | "-meb" => Some(true),
        "-mlittle-endian" | "-EL" | "-mel" => Some(false),
        _ => None,
    })
}

/// The first part of a triple, without the width at its end.
fn family(triple: &str) -> &str {
    let first = triple.split('-').next().unwrap_or(triple);
    first.trim_end_matches(|last: char| last.is_ascii_digit())
}

/// Its name, and the architectures that it covers if their names do not follow from that.
pub(super) fn describe_isa(isa: &Isa) -> String {
    match isa.syntax.cpu_is_architecture {
        true => format!(
            "{} only as {}",
            isa.name,
            isa.syntax.architecture_prefixes.join(", ")
        ),
        false => isa.name.to_owned(),
    }
}

/// The triple and the architecture, for a message.
pub(super) fn describe(plan: &Plan) -> String {
    let order = if is_big_endian(plan) == Some(true) {
        "big-endian "
    } else {
        ""
    };
    match (plan.value("-march="), plan.after("-target-cpu").last()) {
        (Some(name), _) => format!("{order}{} with -march={name}", plan.triple),
        (None, Some(cpu)) => format!("{order}{} (processor {cpu})", plan.triple),
        (None, None) => format!("{order}{}", plan.triple),
    }
}

/// The core that `-mtune` or `-mcpu` names, or else the one that is most like the architecture.
pub(super) fn core(
    machines: &[&'static Machine],
    line: &Line,
    plan: &Plan,
) -> Result<&'static Machine, String> {
    let fitting: Vec<(&'static Machine, Features)> = machines
        .iter()
        .filter_map(|&machine| Some((machine, extensions(machine.isa, plan)?)))
        .collect();
    let named = ["-mtune=", "-mcpu="].into_iter().find_map(|option| {
        let name = line.value(option)?.split('+').next()?;
        (!name.starts_with("generic") && name != "size").then_some((option, name))
    });
    let is_wanted = |core: &Core| match named {
        Some((_, name)) => core.name == name || core.compiler_names.contains(&name),
        None => core.has_interlocks,
    };
    let likeness = |&&(machine, features): &&(&Machine, Features)| {
        let shared = machine.core.features.0 & features.0;
        let extra = machine.core.features.0 & !features.0 & !only_encoded(machine.isa).0;
        // A core that has more than the compiler may use is hardly the one that the program is for.
        (
            features.0.count_ones(),
            if extra == 0 { shared.count_ones() } else { 0 },
            machine.core.is_default,
            extra.count_zeros(),
        )
    };
    let wanted = fitting.iter().rev().filter(|each| is_wanted(&each.0.core));
    match (wanted.max_by_key(likeness), named) {
        (Some(&(machine, _)), _) => Ok(machine),
        (None, Some((option, name))) if !fitting.is_empty() => {
            let names: Vec<&str> = fitting.iter().map(|each| each.0.name()).collect();
            Err(format!(
                "no target fits {option}{name}; choose one of {} with --target",
                names.join(", ")
            ))
        }
        (None, _) => Err(format!("no target fits {}", describe(plan))),
    }
}

/// The extensions whose instructions are all written as encodings, which any assembler takes.
fn only_encoded(isa: &Isa) -> Features {
    let (mut encoded, mut spelt) = (0, 0);
    for instruction in isa.instructions {
        match instruction.is_encoded() {
            true => encoded |= instruction.requires.0,
            false => spelt |= instruction.requires.0,
        }
    }
    Features(encoded & !spelt)
}

/// The same core with the compiler's extensions. One that the user named also keeps those of its own
/// that any assembler takes.
pub(super) fn restricted(
    machine: &'static Machine,
    allowed: Features,
    is_named: bool,
) -> &'static Machine {
    let own = if is_named { machine.core.features.0 } else { 0 };
    let features = Features(allowed.0 | (own & only_encoded(machine.isa).0));
    Box::leak(Box::new(Machine {
        isa: machine.isa,
        core: Core {
            features,
            ..machine.core
        },
    }))
}
