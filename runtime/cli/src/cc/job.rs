//! Turns what the compiler plans into a target and options for the optimizer.

use super::build::Build;
use super::compiler::{Compiler, Plan};
use super::line::{File, Language, Line};
use super::policy::{Limit, Policy};
use super::{CcArgs, choose};
use crate::Failure;
use tdopt_asm::machine::{Machine, Target};
use tdopt_asm::pattern::is_among;
use tdopt_opt::{Level, Pass};

pub(super) struct Job<'a> {
    /// What messages call the code.
    pub name: String,
    pub compiler: Compiler<'a>,
    pub line: Line,
    /// The options that name the core, where they are not those of `line`.
    pub tuning: Option<Line>,
    pub plan: Plan,
    /// At link time, the objects whose options hold too.
    pub objects: Vec<(String, Plan)>,
}

impl<'a> Job<'a> {
    /// `None` if the code is to stay as compiled.
    pub fn configure(
        self,
        args: &'a CcArgs,
        machines: &'a [&'static Machine],
    ) -> Result<Option<Build<'a>>, Failure> {
        let Job {
            name,
            compiler,
            line,
            tuning,
            plan,
            objects,
        } = self;
        let (named, mut options) = (args.named(machines)?, args.settings.options(machines)?);
        let decline = |reason: &str| args.decline(named, &name, reason).map(|()| None);
        let tuning = tuning.as_ref().unwrap_or(&line);
        let machine = match named.map_or_else(|| choose::core(machines, tuning, &plan), Ok) {
            Ok(machine) => machine,
            Err(reason) => return decline(&reason),
        };
        let Some(mut extensions) = choose::extensions(machine.isa, &plan) else {
            return Err(Failure::usage(format!(
                "{} runs {}, but {} compiles for {}",
                machine.name(),
                choose::describe_isa(machine.isa),
                compiler.name(),
                choose::describe(&plan)
            )));
        };
        let target = Target::new(machine);
        let mut policy = Policy::new(&target, &plan);
        for (object, plan) in &objects {
            let Some(own) = choose::extensions(machine.isa, plan) else {
                return decline(&format!("{object} is for {}", choose::describe(plan)));
            };
            extensions.0 &= own.0;
            policy = policy.meet(Policy::new(&target, plan), object);
        }
        let is_compiled =
            |file: &File| file.language() == Language::Compiled && line.is_source(file);
        if objects.is_empty() && !line.files().any(is_compiled) {
            (policy.limit, policy.debug_level) = (None, None);
        }
        if let Some((Limit::LeaveAlone, reason)) = &policy.limit {
            return decline(reason);
        }
        if let Some(level) = &policy.debug_level {
            let reason = format!("{level} asks for code that is easy to debug");
            if machine.core.has_interlocks {
                return decline(&reason);
            }
            (policy.limit, policy.facts) = (Some((Limit::KeepFrames, reason)), None);
        }
        let reserved = policy
            .reserved
            .iter()
            .map(|reg| target.register_name(reg).to_owned());
        options.reserved.extend(reserved);
        // The machine has just the extensions that new code may use.
        options.keeps_extensions = false;
        if policy.fixes_frames {
            options.most_frame_growth = Some(0);
        }
        options.forbids_relaxation = plan
            .words
            .iter()
            .any(|word| machine.isa.no_relaxation.contains(&word.as_str()));
        let mut words = objects
            .iter()
            .map(|each| &each.1)
            .chain([&plan])
            .flat_map(|plan| &plan.words);
        options.keeps_order = words.any(|word| {
            is_among(
                word,
                "-fno-toplevel-reorder -fno-unit-at-a-time -fno-reorder-functions",
            )
        });
        options.is_capped = policy.limit.is_some();
        if let Some((_, reason)) = policy
            .limit
            .filter(|_| options.level != Level::O1 || options.passes.is_some())
        {
            options.level = Level::O1;
            if let Some(names) = &mut options.passes {
                let is_higher = |name: &String| {
                    Pass::optional()
                        .any(|pass| pass.name() == name && !pass.row().levels.contains(&Level::O1))
                };
                names.retain(|name| !is_higher(name));
            }
            args.note(&format!("{name} gets no more than -O1: {reason}"));
        }
        Ok(Some(Build {
            args,
            machines,
            machine: choose::restricted(
                machine,
                extensions,
                args.settings.target.is_chosen(machines),
            ),
            facts: policy.facts,
            trusts_types: policy.trusts_types,
            options,
            compiler,
            is_clang: plan.is_clang,
            line,
        }))
    }
}
