//! Runs gcc's `lto1` for a link, and optimizes the assembly that it writes.
//!
//! gcc runs it once on the objects, and then once on each partition that this has made; with
//! `-flto-partition=none`, the first run writes the code. A function keeps the options that it was
//! compiled with, and nothing shows which those were. So those of every object hold for all.

use super::build::{Assembly, Build};
use super::compiler::{Compiler, Plan, scratch_failure};
use super::hook::{self, Hook};
use super::job::Job;
use super::line::{File, Line};
use super::{CcArgs, parse, recorded, response};
use crate::input::Input;
use crate::{Failure, output};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;
use tdopt_asm as asm;
use tdopt_asm::facts::gcc;
use tdopt_asm::machine::{Machine, Target};
use tdopt_asm::pattern::is_among;

/// The file in which the first run leaves the objects' options.
const RECORDS: &str = "records";
const UNKNOWN: &str = "the options of its objects are not known";
/// They say which step of the link a run is.
const STEPS: &str = "-flto -flto=* -fltrans -fresolution=* -flinker-output=*";

/// Each different list of options, and an object that has it. An error says why they are not known.
type Records = Result<Vec<(Vec<String>, String)>, String>;

pub(super) fn run(
    hook: &Hook,
    args: &CcArgs,
    machines: &[&'static Machine],
) -> Result<(), Failure> {
    let program = [hook::replaced_program()];
    let lto1 = Compiler::of(&program).0;
    let arguments = Vec::from_iter(std::env::args_os().skip(1));
    let (compiler, link) = Compiler::of(&args.command);
    let (own, link) = match parse(&arguments).and_then(|own| Ok((own, parse(link)?))) {
        Ok(both) => both,
        Err(reason) => {
            args.decline(args.named(machines)?, "this link", &reason)?;
            return lto1.pass(&arguments);
        }
    };
    if own.last("-fwpa -fwpa=*").is_some() {
        // If this fails, the later runs say that the options are not known.
        let text = serde_json::json!(records(&own)).to_string();
        drop(std::fs::write(hook.file(RECORDS), text));
        return lto1.pass(&arguments);
    }
    let makes_bytecode = own.value("-flinker-output=") == Some("rel");
    let Some(product) = own.output.as_deref().filter(|_| !makes_bytecode) else {
        return lto1.pass(&arguments);
    };
    let records = match own.last("-fltrans") {
        Some(_) => std::fs::read(hook.file(RECORDS))
            .ok()
            .and_then(|text| serde_json::from_slice(&text).ok())
            .unwrap_or_else(|| Err(UNKNOWN.to_owned())),
        None => records(&own),
    };
    let name = link.output.clone().unwrap_or_else(|| "a.out".to_owned());
    let build = match job(compiler, link, &own, records, &name)? {
        Ok(job) => job.configure(args, machines)?,
        Err(reason) => args
            .decline(args.named(machines)?, &name, &reason)
            .map(|()| None)?,
    };
    let Some(build) = build else {
        return lto1.pass(&arguments);
    };
    let (text, dump) = compile(&build, &lto1, &arguments, product)?;
    let target = Target::new(build.machine);
    let annotated = build.facts.and_then(|facts| {
        let source = asm::read_output(&target, &text).ok()?;
        Some(gcc::annotate(
            &target,
            &source,
            &dump,
            facts,
            build.trusts_types,
        ))
    });
    let mut assembly = Assembly::from(annotated.unwrap_or_else(|| text.clone()));
    assembly.fixes_frames = own.last("-fstack-usage").is_some();
    let file = File::compiled(name);
    let new = match build.optimize(&file, &assembly)? {
        Some(optimized) => accepted(&build, &own, &file, optimized.text, &text)?,
        None => None,
    };
    output::write(Some(Path::new(product)), &new.unwrap_or(text))
}

fn records(own: &Line) -> Records {
    let mut records = BTreeMap::new();
    for File { path, .. } in own.files() {
        let lists = recorded::options(path);
        for mut list in lists.ok_or_else(|| format!("the options of {path} cannot be read"))? {
            // `gcc -r` records its own options, and its functions keep those that they had.
            if !list.iter().any(|word| is_among(word, "-flto -flto=*")) {
                return Err(format!("{path} does not record the options of its sources"));
            }
            let mut is_for_assembler = false;
            list.retain(|word| {
                let is_value = std::mem::replace(&mut is_for_assembler, word == "-Xassembler");
                !is_value && !is_for_assembler && !is_among(word, STEPS)
            });
            // A seed for each object would make every list a different one.
            list.retain(|word| !word.starts_with("-frandom-seed="));
            records.entry(list).or_insert_with(|| path.clone());
        }
    }
    match records.is_empty() {
        true => Err(UNKNOWN.to_owned()),
        false => Ok(records.into_iter().collect()),
    }
}

/// The inner error is the reason to leave the code alone.
fn job<'a>(
    compiler: Compiler<'a>,
    link: Line,
    own: &Line,
    records: Records,
    name: &str,
) -> Result<Result<Job<'a>, String>, Failure> {
    let records = match records {
        Ok(records) => records,
        Err(reason) => return Ok(Err(reason)),
    };
    let Some(driver) = compiler.plan(&link)? else {
        return Ok(Err(compiler.names_no_target()));
    };
    let plan = |words| Plan {
        words,
        ..driver.clone()
    };
    let words = own.options_where(|name| !is_among(name, STEPS));
    // A core that gcc was built to tune for is not the user's choice.
    let is_default = |word: &&String| {
        let setting = word.strip_prefix("-m").map(|rest| format!("--with-{rest}"));
        setting.is_some_and(|setting| driver.configuration.contains(&setting))
    };
    let chosen = words.iter().filter(|word| !is_default(word));
    Ok(Ok(Job {
        name: name.to_owned(),
        compiler,
        line: link,
        tuning: Some(Line::parse(chosen.cloned().collect())),
        plan: plan(words),
        objects: Vec::from_iter(records.into_iter().map(|(words, name)| (name, plan(words)))),
    }))
}

/// The assembly, and the dumps.
fn compile(
    build: &Build,
    lto1: &Compiler,
    arguments: &[OsString],
    product: &str,
) -> Result<(Vec<u8>, Vec<u8>), Failure> {
    let arguments = arguments.iter().map(|word| word.to_string_lossy().into());
    let (printed, dump) = lto1.read_with_dumps(arguments.collect(), build.facts.is_some())?;
    if product == "-" {
        return Ok((printed, dump));
    }
    output::write(None, &printed)?;
    Ok((Input::read(Path::new(product))?.bytes, dump))
}

/// The new text, if the assembler takes it. Once gcc has it, there is no way back to the old one.
fn accepted(
    build: &Build,
    own: &Line,
    file: &File,
    new: Vec<u8>,
    old: &[u8],
) -> Result<Option<Vec<u8>>, Failure> {
    let scratch = tempfile::tempdir().map_err(scratch_failure)?;
    let mut arguments = build.to_assemble(&scratch.path().join("trial.o").to_string_lossy());
    arguments.extend(own.options_where(|name| name.starts_with("-m")));
    let of_objects = std::env::var("COLLECT_AS_OPTIONS").unwrap_or_default();
    for word in response::split(&of_objects) {
        arguments.extend(["-Xassembler".to_owned(), word]);
    }
    let assemble = |text: &[u8]| build.compiler.alone().try_on(&arguments, text);
    let done = assemble(&new)?;
    if done.status.success() {
        return Ok(Some(new));
    }
    match assemble(old)?.status.success() {
        true => build.decline_refused(file, &done),
        false => build.decline(file, "the assembler refuses the compiler's own assembly"),
    }
    .map(|()| None)
}
