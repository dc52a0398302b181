//! Passes by their names, and sets of them.

use super::table::{Pass, Row, Stage, TABLE};
use crate::Error;
use crate::options::{Level, Options};

impl Pass {
    pub fn all() -> impl Iterator<Item = Pass> + Clone {
        TABLE.iter().map(|each| each.0)
    }

    /// Those that a level or the user chooses among.
    pub fn optional() -> impl Iterator<Item = Pass> + Clone {
        Pass::all().filter(|pass| !pass.is_required())
    }

    pub fn row(self) -> &'static Row {
        &TABLE[self as usize].1
    }

    pub fn name(self) -> &'static str {
        self.row().name
    }

    pub fn is_required(self) -> bool {
        self.row().levels.is_empty()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct PassSet(u128);

impl PassSet {
    pub fn of_level(level: Level) -> PassSet {
        Pass::all()
            .filter(|pass| pass.row().levels.contains(&level))
            .collect()
    }

    pub fn chosen_by(options: &Options) -> Result<PassSet, Error> {
        match &options.passes {
            Some(names) => PassSet::named(names, Pass::optional()),
            None => {
                let mut set = PassSet::of_level(options.level);
                if options.profile.is_some() && set.goes_deep() {
                    [Pass::MergeTails, Pass::ChainBranches, Pass::Outline]
                        .into_iter()
                        .for_each(|pass| set.insert(pass));
                }
                Ok(set)
            }
        }
    }

    pub fn named(
        names: &[String],
        among: impl Iterator<Item = Pass> + Clone,
    ) -> Result<PassSet, Error> {
        let find = |name: &String| {
            let found = among.clone().find(|pass| pass.name() == name);
            found.ok_or_else(|| Error::UnknownPass(name.clone()))
        };
        names.iter().map(find).collect()
    }

    pub fn contains(self, pass: Pass) -> bool {
        self.0 >> pass as u32 & 1 != 0
    }

    pub fn insert(&mut self, pass: Pass) {
        self.0 |= 1 << pass as u32;
    }

    pub fn iter(self) -> impl Iterator<Item = Pass> {
        Pass::all().filter(move |&pass| self.contains(pass))
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn has_stage(self, is_wanted: impl Fn(Stage) -> bool) -> bool {
        self.iter().any(|pass| is_wanted(pass.row().stage))
    }

    /// Whether any of them does more than work on the input's own blocks and registers.
    pub fn goes_deep(self) -> bool {
        self.has_stage(|stage| !matches!(stage, Stage::Blocks | Stage::Final | Stage::Lowering))
    }
}

impl FromIterator<Pass> for PassSet {
    fn from_iter<I: IntoIterator<Item = Pass>>(passes: I) -> PassSet {
        PassSet(
            passes
                .into_iter()
                .fold(0, |set, pass| set | 1 << pass as u32),
        )
    }
}
