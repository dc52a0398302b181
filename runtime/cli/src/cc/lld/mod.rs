//! Stands for lld in a link by clang, and optimizes the code that link-time compilation makes.
//!
//! lld runs twice on the user's own inputs: [`compile`] has it write each module as assembly, and
//! [`relink`] has it take the new code for its own. Whatever goes wrong, the plain link still runs.

mod compile;
mod options;
mod plan;
mod relink;

use super::build::{Assembly, remove};
use super::compiler::{Compiler, Plan};
use super::hook::Hook;
use super::line::{File, Line};
use super::{CcArgs, choose, expand, parse};
use crate::{Failure, output};
use std::ffi::OsString;
use std::process::Output;
use tdopt_asm::facts::clang::Dump;
use tdopt_asm::machine::{Isa, Machine, Target};

/// A link as clang gave it to lld.
struct Link<'a> {
    hook: &'a Hook,
    lld: Compiler<'a>,
    clang: Compiler<'a>,
    words: Vec<String>,
}

/// Why the link with new code is not made.
enum Stop {
    /// There is no new code.
    Needless,
    /// The plain link is to run, for this reason.
    Declined(String),
    Failed(Failure),
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Stop {
        Stop::Failed(failure)
    }
}

impl From<String> for Stop {
    fn from(reason: String) -> Stop {
        Stop::Declined(reason)
    }
}

impl From<std::io::Error> for Stop {
    fn from(error: std::io::Error) -> Stop {
        Stop::Declined(format!("cannot use a temporary file: {error}"))
    }
}

fn fitting(machines: &[&'static Machine], plan: &Plan) -> Option<&'static Isa> {
    let mut each = machines.iter().map(|machine| machine.isa);
    each.find(|isa| choose::extensions(isa, plan).is_some())
}

/// The lld that clang would run. If the link is not one for tdopt, this says why.
pub(super) fn find(
    args: &CcArgs,
    machines: &[&'static Machine],
    clang: &Compiler,
    line: &Line,
) -> Result<Option<String>, Failure> {
    let Some((linker, plan)) = clang.linker(line)?.zip(clang.plan(line)?) else {
        return Ok(None);
    };
    let reason = if fitting(machines, &plan).is_none() {
        format!("no target fits {}", choose::describe(&plan))
    } else if !Compiler::of(&[linker.clone().into()]).0.is_named("ld.lld") {
        format!("{linker} cannot show the code of -flto; link with -fuse-ld=lld")
    } else {
        return Ok(Some(linker));
    };
    args.decline(args.named(machines)?, "this link", &reason)
        .map(|()| None)
}

pub(super) fn run(
    hook: &Hook,
    linker: OsString,
    args: &CcArgs,
    machines: &[&'static Machine],
) -> Result<(), Failure> {
    let (program, arguments) = ([linker], Vec::from_iter(std::env::args_os().skip(1)));
    let lld = || Compiler::of(&program).0;
    let (clang, line) = Compiler::of(&args.command);
    let line = parse(line);
    let product = line.as_ref().ok().and_then(|line| line.output.clone());
    let product = product.unwrap_or_else(|| "a.out".to_owned());
    let attempt = || {
        let link = Link {
            hook,
            lld: lld(),
            clang: clang.alone(),
            words: expand(&arguments)?,
        };
        link.optimize(args, machines, &line?, &product)
    };
    match attempt() {
        Ok(()) => Ok(()),
        Err(Stop::Failed(failure)) => Err(failure),
        Err(Stop::Needless) => lld().pass(&arguments),
        // If the program is at fault, the plain link gives the messages that the user expects.
        Err(Stop::Declined(reason)) => lld().pass(&arguments).and_then(|()| {
            args.decline(args.named(machines)?, &product, &reason)
                .inspect_err(|_| remove(&product))
        }),
    }
}

impl Link<'_> {
    fn optimize(
        &self,
        args: &CcArgs,
        machines: &[&'static Machine],
        line: &Line,
        product: &str,
    ) -> Result<(), Stop> {
        let options = options::of_code_generator(&self.words)?;
        let plan = self.clang.plan(line)?;
        let isa = plan
            .and_then(|plan| fitting(machines, &plan))
            .ok_or("no target fits it".to_owned())?;
        let (printed, files) = compile::run(self, isa)?;
        let (said, dumps) = Dump::read_each(&printed);
        let mut said = said.to_vec();
        dumps.iter().for_each(|dump| said.extend(&dump.diagnostics));
        let mut modules = files.modules(&dumps)?;
        for module in &modules {
            plan::check_assembler(machines, &module.settings)?;
        }
        let mut is_changed = false;
        for (module, dump) in modules.iter_mut().zip(dumps) {
            let name = match module.is_merged() {
                true => product.to_owned(),
                false => module.settings.id.clone(),
            };
            let job = plan::job(self.clang.alone(), line, &options, &module.settings, &name);
            let build = job.map(|job| job.configure(args, machines)).transpose()?;
            let Some(build) = build.flatten() else {
                continue;
            };
            let target = Target::new(build.machine);
            let source = tdopt_asm::read_output(&target, &module.text).ok();
            let both = build.facts.zip(source);
            let annotated = both.map(|(facts, source)| dump.annotate(&target, &source, facts));
            let assembly = Assembly::from(annotated.unwrap_or_else(|| module.text.clone()));
            if let Some(optimized) = build.optimize(&File::compiled(name), &assembly)? {
                (module.text, is_changed) = (optimized.text, true);
            }
        }
        if !is_changed {
            return Err(Stop::Needless);
        }
        drop(printed);
        let done = relink::run(self, machines, isa, &modules)?;
        tell(&said, &done).map_err(Stop::Failed)
    }

    /// Runs lld with more arguments before and after the user's.
    fn run(&self, before: &[String], after: &[String]) -> Result<Output, Failure> {
        self.lld.capture(&[before, &self.words, after].concat())
    }

    /// The path of a temporary file.
    fn file(&self, name: &str) -> String {
        self.hook.file(name).to_string_lossy().into_owned()
    }

    /// A name that no other link has.
    fn unique(&self) -> String {
        let name = self.hook.folder().file_name().unwrap_or_default();
        name.to_string_lossy().into_owned()
    }
}

/// The outcome of a step, or what it said as the reason to stop.
fn succeeded(done: Output, step: &str) -> Result<Output, Stop> {
    if done.status.success() {
        return Ok(done);
    }
    let said = Dump::read(&done.stderr).diagnostics;
    let said = String::from_utf8_lossy(&said);
    Err(format!("{step} failed:\n{}", said.trim_end()).into())
}

/// Passes on what the last link wrote, after the warnings that only compiling gave.
fn tell(compiling: &[u8], linking: &Output) -> Result<(), Failure> {
    let [first, last] = [compiling, &linking.stderr].map(String::from_utf8_lossy);
    let repeated = rustc_hash::FxHashSet::from_iter(last.lines());
    for line in first.lines().filter(|line| !repeated.contains(line)) {
        output::note(&format!("{line}\n"));
    }
    output::note(&last);
    output::write(None, &linking.stdout)
}
