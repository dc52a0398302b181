//! Takes each source to assembly, through the optimizer, and on to what the command asked for.

use super::CcArgs;
use super::compiler::{Compiler, check, scratch_failure};
use super::line::{File, Goal, Item, Language, Line, words};
use super::markers::{self, Placed};
use super::stack_usage::StackUsage;
use crate::input::{IncludeArg, Input};
use crate::{Failure, output};
use std::io::IsTerminal;
use std::path::Path;
use std::process::Output;
use tdopt_asm as asm;
use tdopt_asm::facts::{FunctionFacts, clang, gcc};
use tdopt_asm::machine::{Machine, Target};
use tdopt_asm::pattern::is_among;
use tdopt_ir::{FunctionId, Unit};
use tdopt_opt::{Optimized, Options};

const FOR_ASSEMBLER: &str = "-Wa,* -Xassembler --for-assembler*";

/// Options whose files or warnings the first step has already made.
const FOR_FIRST_STEP: &str = "-M* -W* -save-temps* --save-temps* -serialize-diagnostics \
    --serialize-diagnostics -ftime-trace* -fdiagnostics-format=* -l*";

pub(super) struct Build<'a> {
    pub args: &'a CcArgs,
    pub machines: &'a [&'static Machine],
    pub machine: &'static Machine,
    pub options: Options,
    pub trusts_types: bool,
    /// What the options say of every function, if the compiler can be asked for the rest.
    pub facts: Option<FunctionFacts>,
    pub compiler: Compiler<'a>,
    pub is_clang: bool,
    pub line: Line,
}

/// A source as assembly.
pub(super) struct Assembly {
    text: Vec<u8>,
    usage: Option<StackUsage>,
    /// Figures of its frames were written where tdopt cannot update them.
    pub fixes_frames: bool,
}

impl From<Vec<u8>> for Assembly {
    fn from(text: Vec<u8>) -> Assembly {
        Assembly {
            text,
            usage: None,
            fixes_frames: false,
        }
    }
}

impl Assembly {
    fn update_usage(&self, optimized: Option<&Optimized>) -> Result<(), Failure> {
        let both = self.usage.as_ref().zip(optimized);
        both.map_or(Ok(()), |(usage, optimized)| usage.update(&optimized.report))
    }
}

pub(super) fn add<const N: usize>(arguments: &mut Vec<String>, more: [&str; N]) {
    arguments.extend(more.map(str::to_owned));
}

impl Build<'_> {
    /// Like a compiler, it goes on to the other sources when one fails. `hook` is an option for the link.
    pub fn run(&self, hook: Option<String>) -> Result<(), Failure> {
        let line = &self.line;
        let scratch = (line.goal == Goal::Program).then(tempfile::tempdir);
        let scratch = scratch.transpose().map_err(scratch_failure)?;
        let (mut rest, mut status) = (Vec::new(), 0);
        for (index, item) in line.items.iter().enumerate() {
            let outcome = match (item, &scratch) {
                (Item::File(file), None) if line.is_source(file) => self.compile(file),
                (Item::File(file), Some(scratch)) if line.is_source(file) => {
                    let object = scratch
                        .path()
                        .join(format!("{index}-{}", file.product("o")));
                    let object = object.to_string_lossy().into_owned();
                    rest.push(Item::File(File::new(object.clone())));
                    self.make_object(file, &object)
                }
                _ => {
                    rest.push(item.clone());
                    continue;
                }
            };
            if let Err(failure) = outcome {
                if !failure.message.is_empty() {
                    output::note(&format!("tdopt: error: {}\n", failure.message));
                }
                status = status.max(failure.status);
            }
        }
        let has_files = rest.iter().any(|item| matches!(item, Item::File(_)));
        if has_files && (status == 0 || line.goal != Goal::Program) {
            let mut arguments = Vec::from_iter(hook.into_iter().chain(words(rest)));
            match (line.goal, &line.output) {
                (Goal::Assembly, _) => add(&mut arguments, ["-S"]),
                (Goal::Object, _) => add(&mut arguments, ["-c"]),
                (_, Some(path)) => add(&mut arguments, ["-o", path]),
                _ => {}
            }
            self.excuse_unused(&mut arguments);
            self.compiler.run(&arguments)?;
        }
        let message = String::new();
        if status == 0 {
            Ok(())
        } else {
            Err(Failure { status, message })
        }
    }

    /// One step has no use for the options of another, and clang would say so.
    fn excuse_unused(&self, arguments: &mut Vec<String>) {
        if self.is_clang {
            add(arguments, ["-Qunused-arguments"]);
        }
    }

    fn compile(&self, file: &File) -> Result<(), Failure> {
        let named = self.line.output.clone();
        if self.line.goal == Goal::Object {
            return self.make_object(file, &named.unwrap_or_else(|| file.product("o")));
        }
        let path = named.unwrap_or_else(|| file.product("s"));
        let assembly = self.compile_to_assembly(file, &path)?;
        let optimized = self.optimize(file, &assembly)?;
        assembly.update_usage(optimized.as_ref())?;
        output::write(
            Some(Path::new(&path)),
            &optimized.map_or(assembly.text, |done| done.text),
        )
    }

    fn make_object(&self, file: &File, object: &str) -> Result<(), Failure> {
        let assembly = match file.language() {
            Language::Compiled => self.compile_to_assembly(file, object)?,
            Language::AssemblyToPreprocess => {
                let mut arguments = self.first_step(file, "-E");
                self.name_dependencies(file, &mut arguments);
                self.compiler.alone().read(&arguments)?.into()
            }
            _ => markers::named(&file.path, &Input::read(Path::new(&file.path))?.bytes).into(),
        };
        let arguments = self.to_assemble(object);
        let assemble = |text: &[u8]| self.compiler.alone().feed(&arguments, text);
        let optimized = self.optimize(file, &assembly)?;
        let attempt = optimized
            .as_ref()
            .map(|optimized| assemble(&optimized.text));
        let done = match attempt.transpose()? {
            Some(done) if done.status.success() => {
                assembly.update_usage(optimized.as_ref()).map(|()| done)?
            }
            // If the source is at fault, its own text gives the messages that the user expects.
            refused => {
                let done = assemble(&assembly.text)?;
                if !done.status.success() && file.language() == Language::Compiled {
                    return self.compile_alone(file, object);
                }
                if let Some(refused) = refused.filter(|_| done.status.success()) {
                    self.decline_refused(file, &refused)
                        .inspect_err(|_| remove(object))?;
                }
                done
            }
        };
        output::note(&String::from_utf8_lossy(&done.stderr));
        check(done.status)
    }

    /// The arguments that assemble standard input.
    pub fn to_assemble(&self, object: &str) -> Vec<String> {
        let mut arguments = self
            .line
            .options_where(|name| is_among(name, FOR_ASSEMBLER) || !is_among(name, FOR_FIRST_STEP));
        self.excuse_unused(&mut arguments);
        add(&mut arguments, ["-c", "-x", "assembler", "-", "-o", object]);
        arguments
    }

    /// Some code that a compiler can put in an object does not survive being written as text.
    fn compile_alone(&self, file: &File, object: &str) -> Result<(), Failure> {
        let mut arguments = self.first_step(file, "-c");
        self.name_dependencies(file, &mut arguments);
        // The first step has given the warnings.
        add(&mut arguments, ["-w", "-o", object]);
        self.compiler.run(&arguments)?;
        self.decline(file, "the assembler refuses the compiler's own assembly")
            .inspect_err(|_| remove(object))
    }

    fn first_step(&self, file: &File, stop: &str) -> Vec<String> {
        let mut arguments = self.line.options_where(|_| true);
        if stop == "-E"
            || self.line.goal == Goal::Program
            || self.line.last(FOR_ASSEMBLER).is_some()
        {
            self.excuse_unused(&mut arguments);
        }
        add(&mut arguments, [stop]);
        arguments.extend(words([Item::File(file.clone())]));
        arguments
    }

    /// The compiler writes the assembly under the name of the real product. So its dependency,
    /// coverage, stack-usage and split debug files get the names that they would have had.
    fn compile_to_assembly(&self, file: &File, product: &str) -> Result<Assembly, Failure> {
        let mut arguments = self.first_step(file, "-S");
        let is_stream = is_stream(product);
        if is_stream || self.line.goal == Goal::Program {
            self.name_dependencies(file, &mut arguments);
        }
        if is_stream {
            add(&mut arguments, ["-o", "-"]);
        } else if self.line.goal != Goal::Assembly || self.line.output.is_some() {
            add(&mut arguments, ["-o", product]);
        }
        // The compiler would write through to the other names of an old file.
        remove(product);
        let (printed, dump) = self.run_for_facts(arguments, is_stream)?;
        let text = match is_stream {
            true => Ok(printed),
            false => Input::read(Path::new(product)).map(|input| input.bytes),
        };
        remove(product);
        let (text, target) = (text?, Target::new(self.machine));
        // The optimizer will say what is wrong with it.
        let Ok(source) = asm::read_output(&target, &text) else {
            return Ok(text.into());
        };
        let has_usage = self.line.last("-fstack-usage").is_some();
        let is_beside = !is_stream && self.line.last("-dumpdir -dumpbase*").is_none();
        let usage = (has_usage && is_beside)
            .then(|| StackUsage::read(product, &source))
            .flatten();
        let annotated = self.facts.map(|facts| match self.is_clang {
            true => clang::Dump::read(&dump).annotate(&target, &source, facts),
            false => gcc::annotate(&target, &source, &dump, facts, self.trusts_types),
        });
        Ok(Assembly {
            text: annotated.unwrap_or(text),
            fixes_frames: has_usage && usage.is_none(),
            usage,
        })
    }

    /// Returns the assembly if that goes to standard output, and the compiler's dumps.
    fn run_for_facts(
        &self,
        mut arguments: Vec<String>,
        prints: bool,
    ) -> Result<(Vec<u8>, Vec<u8>), Failure> {
        if self.facts.is_none() {
            return match prints {
                true => Ok((self.compiler.read(&arguments)?, Vec::new())),
                false => self.compiler.run(&arguments).map(|()| Default::default()),
            };
        } else if self.is_clang {
            if std::io::stderr().is_terminal() {
                arguments.insert(0, "-fcolor-diagnostics".to_owned());
            }
            add(&mut arguments, ["-fverbose-asm"]);
            arguments.extend(clang::dump_options(self.machine.isa));
            let done = self.compiler.capture(&arguments)?;
            output::note(&String::from_utf8_lossy(
                &clang::Dump::read(&done.stderr).diagnostics,
            ));
            return check(done.status).map(|()| (done.stdout, done.stderr));
        } else if !prints {
            arguments.extend(gcc::options(["stdout"; 2]));
            return Ok((Vec::new(), self.compiler.read(&arguments)?));
        }
        self.compiler.read_with_dumps(arguments, true)
    }

    /// Spells out the dependency file and its rule's target, which `-o` would have implied.
    fn name_dependencies(&self, file: &File, arguments: &mut Vec<String>) {
        let line = &self.line;
        let product = line.output.clone().unwrap_or_else(|| file.product("o"));
        let is_asked = line.last("-MD -MMD").is_some();
        if is_asked && line.last("-MF*").is_none() {
            let path = Path::new(&product).with_extension("d");
            add(arguments, ["-MF", &path.to_string_lossy()]);
        }
        let is_implied = self.is_clang && line.last("-Wp,-MD* -Wp,-MMD*").is_some();
        if (is_asked || is_implied) && line.last("-MT* -MQ*").is_none() {
            add(arguments, ["-MQ", &product]);
        }
    }

    pub fn decline_refused(&self, file: &File, refused: &Output) -> Result<(), Failure> {
        let said = String::from_utf8_lossy(&refused.stderr);
        let reason = format!(
            "the assembler refused tdopt's code, which is a bug in tdopt:\n{}",
            said.trim_end()
        );
        self.decline(file, &reason)
    }

    pub fn decline(&self, file: &File, reason: &str) -> Result<(), Failure> {
        self.args.decline(Some(self.machine), &file.path, reason)
    }

    /// `--functions` names functions of the whole build, and a file has only some of them.
    fn options_for(&self, text: &[u8]) -> Options {
        let mut options = self.options.clone();
        let target = Target::new(self.machine);
        if let Some(names) = &mut options.functions
            && let Ok(source) = tdopt_asm::read(&target, text)
        {
            let unit = Unit::new(&target, &source);
            let ids = (0..unit.extents.len() as u32).map(FunctionId);
            let own: Vec<String> = ids.map(|id| unit.name(&source, id)).collect();
            names.retain(|name| own.contains(name));
        }
        options
    }

    /// A hand-written source, ready for the optimizer. An error is the reason to leave it alone.
    fn prepare(&self, file: &File, text: &[u8]) -> Result<Placed, String> {
        if file.language() == Language::AssemblyToPreprocess && loses_comments(&file.path) {
            return Err(
                "the preprocessor removes its `tdopt:` comments; start their lines with `#`"
                    .to_owned(),
            );
        }
        let mut placed = Placed::new(&file.path, text);
        if self.args.expand_macros {
            let folders = self.line.options().filter_map(|words| {
                let joined = words[0].strip_prefix("-I")?;
                Some(words.get(1).map_or(joined, String::as_str).into())
            });
            let includes = IncludeArg {
                folders: folders.collect(),
            };
            placed = placed.expanded(self.machine, &file.path, &mut |name| includes.read(name))?;
        }
        let has_lines = self.line.last("-g*").is_some_and(|last| last != "-g0");
        Ok(if has_lines {
            placed.marked(self.machine)
        } else {
            placed
        })
    }

    /// The new text, or `None` if the old one stays.
    pub fn optimize(&self, file: &File, assembly: &Assembly) -> Result<Option<Optimized>, Failure> {
        let text = &assembly.text;
        let is_compiled = file.language() == Language::Compiled;
        let placed = match (!is_compiled).then(|| self.prepare(file, text)).transpose() {
            Ok(placed) => placed,
            Err(reason) => return self.decline(file, &reason).map(|()| None),
        };
        let input = match &placed {
            Some(placed) => Input::new(file.path.clone(), placed.text.clone()),
            None => Input::new(format!("{} (as assembly)", file.path), text.to_vec()),
        };
        if let Some(folder) = &self.args.save_assembly {
            super::save::write(folder, &file.path, &input.bytes)?;
        }
        let original = |line| {
            placed
                .as_ref()
                .map_or(line, |placed| placed.original_line(line))
        };
        let (settings, mut options) = (&self.args.settings, self.options_for(&input.bytes));
        if assembly.fixes_frames {
            options.most_frame_growth = Some(0);
        }
        let mut optimized = match settings.optimize(self.machine, self.machines, &input, &options) {
            Ok(optimized) => optimized,
            Err(failure) if failure.status == 1 => {
                let moved = failure.message.strip_prefix(&input.name).and_then(|rest| {
                    let (line, text) = rest.strip_prefix(':')?.split_once(':')?;
                    Some(format!(
                        "{}:{}:{text}",
                        input.name,
                        original(line.parse().ok()?)
                    ))
                });
                return self
                    .decline(file, &moved.unwrap_or(failure.message))
                    .map(|()| None);
            }
            Err(failure) => return Err(failure),
        };
        optimized.warnings.retain(|_| !self.args.quiet);
        for warning in &mut optimized.warnings {
            warning.line = original(warning.line);
        }
        settings.tell(self.machine, &input, &optimized)?;
        Ok((optimized.text != input.bytes).then_some(optimized))
    }
}

/// Whether `path` is standard output, a device or a pipe, from which nothing can be read back.
pub(super) fn is_stream(path: &str) -> bool {
    path == "-" || std::fs::symlink_metadata(path).is_ok_and(|found| !found.is_file())
}

pub(super) fn remove(path: &str) {
    if !is_stream(path) {
        drop(std::fs::remove_file(path));
    }
}

/// Whether a file has a `tdopt:` comment of a kind that the preprocessor removes.
fn loses_comments(path: &str) -> bool {
    let text = std::fs::read(path).unwrap_or_default();
    String::from_utf8_lossy(&text).lines().any(|line| {
        let before = line.split_once("tdopt:").map(|parts| parts.0.trim_end());
        before.is_some_and(|before| before.ends_with(['/', '*']))
    })
}
