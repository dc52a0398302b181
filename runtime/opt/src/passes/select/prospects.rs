//! Says of each instruction of a description whether selection can bring it in.

use super::behaviour::catalog::{Catalog, is_news};
use super::behaviour::state::Movers;
use super::behaviour::subject::{Subject, Word, obstacle};
use super::price::Prices;
use std::collections::BTreeMap;
use std::fmt;
use tdopt_asm::machine::{Features, Machine, Opcode, RegSet, Target};

/// Whether, and how, an instruction can be selected.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Prospect {
    /// Wherever code computes the same.
    ByBehaviour,
    /// Where code is spelt as its semantics are, with what rules out any other spelling.
    AsSpelt(Option<&'static str>),
    /// As a step of a pointer, or a pair of accesses.
    AsAccess,
    AsConstant,
    WithHiddenState,
    Never(String),
}

impl fmt::Display for Prospect {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Prospect::ByBehaviour => write!(out, "can be selected by its behaviour"),
            Prospect::AsSpelt(None) => write!(out, "can be selected as it is spelt"),
            Prospect::AsSpelt(Some(why)) => {
                write!(out, "can be selected only as it is spelt: {why}")
            }
            Prospect::AsAccess => write!(
                out,
                "can be selected for a pair of accesses, or one that steps"
            ),
            Prospect::AsConstant => write!(out, "can be selected to build a constant"),
            Prospect::WithHiddenState => write!(out, "can be selected with --hidden-state"),
            Prospect::Never(why) => write!(out, "cannot be selected: {why}"),
        }
    }
}

/// For each instruction, the name of its record and its prospect in code from a stock compiler.
pub fn prospects(machine: &'static Machine) -> Vec<(&'static str, Prospect)> {
    let target = Target::new(machine);
    let catalog = Catalog::new(
        Prices::for_aim(&target, false),
        target.core.features,
        Features(0),
    );
    let movers = Movers::new(&target, &catalog);
    let each = target.opcodes().map(|opcode| {
        let prospect = prospect(&target, &movers, opcode).unwrap_or_else(Prospect::Never);
        (target.isa[opcode].name, prospect)
    });
    each.collect()
}

fn prospect(target: &Target, movers: &Movers, opcode: Opcode) -> Result<Prospect, String> {
    let (isa, record, info) = (target.isa, &target.isa[opcode], target.info(opcode));
    let missing = record.requires.0 & !target.core.features.0;
    let features = isa.features.iter().enumerate();
    let mut lacking = features
        .filter(|(bit, _)| missing >> bit & 1 != 0)
        .map(|each| each.1);
    // The one that the record names implies the others.
    if let Some(feature) = lacking
        .by_ref()
        .max_by_key(|each| each.implies.0.count_ones())
    {
        return Err(format!("the core's `Features` lack `{}`", feature.name));
    }
    let is_stepper = target.steppers.iter().any(|each| each.opcode == opcode);
    if is_stepper || info.moves.len() == 2 {
        return Ok(Prospect::AsAccess);
    }
    let mut steps = isa.recipes.iter().flat_map(|recipe| recipe.steps);
    let has_tile = isa.tiles.iter().any(|tile| tile.opcode == opcode);
    if !has_tile && steps.any(|step| step.opcode == opcode) {
        return Ok(Prospect::AsConstant);
    }
    obstacle(target, opcode).map_or(Ok(()), Err)?;
    match Subject::of(target, opcode, 0.0) {
        Ok(_) if has_tile && !is_news(target, opcode, Features(0)) => Ok(Prospect::AsSpelt(None)),
        Ok(subject) if subject.has_state() => hidden(target, movers, opcode, &subject),
        Ok(subject) if subject.inputs() == 0 => {
            Err("it reads no register, and no `ConstantRecipe` has it".to_owned())
        }
        Ok(subject) if !subject.reads_all() => {
            Err("its `Semantics` leave an operand unread".to_owned())
        }
        Ok(_) => Ok(Prospect::ByBehaviour),
        Err(why) if has_tile => Ok(Prospect::AsSpelt(Some(why))),
        Err(why) => Err(why.to_owned()),
    }
}

/// An instruction with hidden state either moves it, or updates it and needs others that do.
fn hidden(
    target: &Target,
    movers: &Movers,
    opcode: Opcode,
    subject: &Subject,
) -> Result<Prospect, String> {
    let info = target.info(opcode);
    if movers.includes(opcode) {
        return Ok(Prospect::WithHiddenState);
    }
    let written = subject.outputs.iter().map(|each| subject.word(each.role?));
    let written: Option<Vec<Word>> = written.collect();
    let (Some([lowest, ..]), true) = (written.as_deref(), info.implicit_uses == info.implicit_defs)
    else {
        return Err("it uses a hidden register, and does other than update it in place".to_owned());
    };
    let name = |word: &Word| target.register_name(word.0);
    let saved: RegSet = info.implicit_defs & target.reserved;
    let saved = Vec::from_iter(saved.iter().flat_map(|reg| Word::all(target, reg)));
    let can_set = |words: &[Word], is_zero: bool| {
        let words = BTreeMap::from_iter(words.iter().map(|&word| (word, is_zero)));
        words.is_empty() || movers.setting(&words, info.implicit_defs).is_some()
    };
    match () {
        () if movers.getter(*lowest).is_none() => Err(format!(
            "no instruction copies `{}` to a register",
            name(lowest)
        )),
        () if !can_set(&[*lowest], true) => {
            Err(format!("no instruction sets or clears `{}`", name(lowest)))
        }
        () if !can_set(&saved, false)
            || saved.iter().any(|&word| movers.getter(word).is_none()) =>
        {
            Err(format!(
                "no instructions save and restore all of `{}`; set `IsTemporary` if it holds nothing across calls",
                name(&saved[0])
            ))
        }
        () => Ok(Prospect::WithHiddenState),
    }
}
