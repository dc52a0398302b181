//! Runs the compiler, and asks it what it is.

use super::line::{Item, Language, Line, words};
use super::response;
use crate::Failure;
use std::ffi::OsString;
use std::io::{Read, Seek, Write};
use std::path::Path;
use std::process::{Command, ExitStatus, Output, Stdio};
use tdopt_asm::facts::gcc;
use tdopt_asm::pattern::is_among;

/// Programs that take a compiler's command as their arguments.
const LAUNCHERS: &str = "ccache sccache buildcache distcc icecc";

/// Options that would make a mere question fail, write a file, or split the plan in two.
const DISTURB_PLAN: &str =
    "-Werror* -pedantic-errors -M* -save-temps* --save-temps* -no-integrated-cpp";

/// Longer commands go through a response file.
const MOST_COMMAND_BYTES: usize = 30_000;

pub(super) struct Compiler<'a> {
    /// Any launchers, and then the compiler.
    command: &'a [OsString],
}

/// What the compiler says that it would do.
#[derive(Clone)]
pub(super) struct Plan {
    pub is_clang: bool,
    pub triple: String,
    /// The arguments of the compiler proper, with the driver's defaults and specs spelt out.
    pub words: Vec<String>,
    /// The options that gcc was built with.
    pub configuration: Vec<String>,
}

impl Plan {
    /// What follows `start` in the last word that begins so.
    pub fn value(&self, start: &str) -> Option<&str> {
        let mut words = self.words.iter().rev();
        words.find_map(|word| word.strip_prefix(start))
    }

    /// The words that come after each `option`.
    pub fn after<'a>(&'a self, option: &'a str) -> impl Iterator<Item = &'a str> {
        let pairs = self.words.windows(2);
        pairs.filter_map(move |pair| (pair[0] == option).then_some(pair[1].as_str()))
    }
}

impl<'a> Compiler<'a> {
    /// Splits a command into the compiler and its arguments.
    pub fn of(command: &'a [OsString]) -> (Compiler<'a>, &'a [OsString]) {
        let is_launcher = |pair: &&[OsString]| {
            let name = Path::new(&pair[0]).file_stem().unwrap_or_default();
            is_among(&name.to_string_lossy(), LAUNCHERS)
                && !pair[1].as_encoded_bytes().starts_with(b"-")
        };
        let launchers = command.windows(2).take_while(is_launcher).count();
        let (command, arguments) = command.split_at(launchers + 1);
        (Compiler { command }, arguments)
    }

    /// The same compiler without its launchers, for work that is not worth caching or sending away.
    pub fn alone(&self) -> Compiler<'a> {
        Compiler {
            command: &self.command[self.command.len() - 1..],
        }
    }

    pub fn name(&self) -> String {
        self.alone().command[0].to_string_lossy().into_owned()
    }

    /// Whether its name, or that of the file behind it, has one of these parts. Asking would slow
    /// every link.
    pub fn is_named(&self, parts: &str) -> bool {
        let has_part = |path: &Path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            name.split('-').any(|part| is_among(part, parts))
        };
        let program = Path::new(&self.alone().command[0]);
        let folders = std::env::var_os("PATH").unwrap_or_default();
        let found = || match program.components().count() {
            1 => std::env::split_paths(&folders)
                .find_map(|each| each.join(program).canonicalize().ok()),
            _ => program.canonicalize().ok(),
        };
        has_part(program) || found().is_some_and(|path| has_part(&path))
    }

    pub fn names_no_target(&self) -> String {
        format!("`{} -###` names no target for these options", self.name())
    }

    fn start(&self) -> Command {
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]);
        command
    }

    fn wait(&self, command: &mut Command) -> Result<Output, Failure> {
        let child = command.spawn().map_err(|error| Failure {
            status: 127,
            message: format!("cannot run {}: {error}", self.command[0].display()),
        })?;
        child.wait_with_output().map_err(scratch_failure)
    }

    /// Runs it as if tdopt were not there.
    pub fn pass(&self, arguments: &[OsString]) -> Result<(), Failure> {
        check(self.wait(self.start().args(arguments))?.status)
    }

    fn output(
        &self,
        arguments: &[String],
        prepare: impl FnOnce(&mut Command),
    ) -> Result<Output, Failure> {
        let mut command = self.start();
        prepare(&mut command);
        if arguments.iter().map(|word| word.len() + 1).sum::<usize>() <= MOST_COMMAND_BYTES {
            return self.wait(command.args(arguments));
        }
        let text: String = arguments
            .iter()
            .map(|word| response::quoted(word) + "\n")
            .collect();
        let mut file = tempfile::NamedTempFile::new().map_err(scratch_failure)?;
        file.write_all(text.as_bytes()).map_err(scratch_failure)?;
        let mut argument = OsString::from("@");
        argument.push(file.path());
        self.wait(command.arg(argument))
    }

    pub fn run(&self, arguments: &[String]) -> Result<(), Failure> {
        check(self.output(arguments, |_| {})?.status)
    }

    /// Runs it, and returns its standard output.
    pub fn read(&self, arguments: &[String]) -> Result<Vec<u8>, Failure> {
        let done = self.output(arguments, |command| _ = command.stdout(Stdio::piped()))?;
        check(done.status).map(|()| done.stdout)
    }

    /// Runs gcc, and returns its standard output and, if they are wanted, its dumps.
    pub fn read_with_dumps(
        &self,
        mut arguments: Vec<String>,
        are_wanted: bool,
    ) -> Result<(Vec<u8>, Vec<u8>), Failure> {
        let scratch = tempfile::tempdir().map_err(scratch_failure)?;
        let paths =
            ["trees", "insns"].map(|name| scratch.path().join(name).to_string_lossy().into_owned());
        if are_wanted {
            arguments.extend(gcc::options([&paths[0], &paths[1]]));
        }
        let text = self.read(&arguments)?;
        // A file with no function has no dumps.
        Ok((
            text,
            paths.iter().flat_map(std::fs::read).flatten().collect(),
        ))
    }

    /// Runs it, and holds back all that it writes.
    pub fn capture(&self, arguments: &[String]) -> Result<Output, Failure> {
        // clang writes its dumps a word at a time, which would wake the reader of a pipe each time.
        let mut file = tempfile::tempfile().map_err(scratch_failure)?;
        let handle = file.try_clone().map_err(scratch_failure)?;
        let mut done = self.output(arguments, |command| {
            _ = command.stdout(Stdio::piped()).stderr(handle)
        })?;
        let read = file
            .rewind()
            .and_then(|()| file.read_to_end(&mut done.stderr));
        read.map(|_| done).map_err(scratch_failure)
    }

    /// Runs it on `text` as standard input, and holds back its diagnostics.
    pub fn feed(&self, arguments: &[String], text: &[u8]) -> Result<Output, Failure> {
        self.feed_to(arguments, text, Stdio::inherit())
    }

    /// The same, and drops its standard output.
    pub fn try_on(&self, arguments: &[String], text: &[u8]) -> Result<Output, Failure> {
        self.feed_to(arguments, text, Stdio::null())
    }

    fn feed_to(&self, arguments: &[String], text: &[u8], output: Stdio) -> Result<Output, Failure> {
        let mut file = tempfile::tempfile().map_err(scratch_failure)?;
        file.write_all(text)
            .and_then(|()| file.rewind())
            .map_err(scratch_failure)?;
        self.output(arguments, |command| {
            _ = command.stdin(file).stdout(output).stderr(Stdio::piped())
        })
    }

    /// What it prints for arguments that have `-###`, or `None` if it refuses them.
    fn ask(&self, arguments: &[String]) -> Result<Option<String>, Failure> {
        let done = self.alone().output(arguments, |command| {
            command.env("LC_ALL", "C").stdin(Stdio::null());
            command.stdout(Stdio::null()).stderr(Stdio::piped());
        })?;
        let text = String::from_utf8_lossy(&done.stderr).into_owned();
        Ok(done.status.success().then_some(text))
    }

    /// The program that would link, or `None` if the compiler refuses the command.
    pub fn linker(&self, line: &Line) -> Result<Option<String>, Failure> {
        let is_kept = |item: &&Item| !matches!(item, Item::Option(words) if is_among(&words[0], DISTURB_PLAN));
        let mut arguments = words(line.items.iter().filter(is_kept).cloned());
        arguments.push("-###".to_owned());
        let text = self.ask(&arguments)?.unwrap_or_default();
        Ok(commands(&text)
            .last()
            .and_then(|words| words.into_iter().next()))
    }

    /// `None` if the compiler refuses the options, or is like neither gcc nor clang.
    pub fn plan(&self, line: &Line) -> Result<Option<Plan>, Failure> {
        let mut arguments = line.options_where(|name| !is_among(name, DISTURB_PLAN));
        arguments.extend(["-###", "-c"].map(str::to_owned));
        let source = line
            .files()
            .find(|file| file.language() == Language::Compiled && Path::new(&file.path).is_file());
        match source {
            Some(file) => arguments.extend(words([Item::File(file.clone())])),
            None => arguments.extend(["-x", "c", "-"].map(str::to_owned)),
        }
        let Some(text) = self.ask(&arguments)? else {
            return Ok(None);
        };
        let triple = text.lines().find_map(|line| line.strip_prefix("Target: "));
        let is_proper = |word: &String| {
            word == "-cc1"
                || word
                    .rsplit('/')
                    .next()
                    .is_some_and(|name| name.starts_with("cc1"))
        };
        let proper = commands(&text)
            .filter_map(|words| Some(words[words.iter().position(is_proper)?..].to_vec()));
        let words: Vec<String> = proper.take(1).flatten().collect();
        let configuration = text
            .lines()
            .find_map(|line| line.strip_prefix("Configured with: "));
        let triple = triple.filter(|_| !words.is_empty());
        Ok(triple.map(|triple| Plan {
            is_clang: words.iter().any(|word| word == "-cc1"),
            triple: triple.trim().to_owned(),
            words,
            configuration: response::split(configuration.unwrap_or_default()),
        }))
    }
}

/// The commands in what `-###` prints.
fn commands(text: &str) -> impl Iterator<Item = Vec<String>> {
    let lines = text.lines().filter(|line| line.starts_with(' '));
    lines.map(response::split)
}

pub(super) fn scratch_failure(error: std::io::Error) -> Failure {
    Failure::input(format!("cannot pass data to or from the compiler: {error}"))
}

/// Ends as the compiler did, which has already said why.
pub(super) fn check(status: ExitStatus) -> Result<(), Failure> {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return Err(Failure {
            status: 128 + signal as u8,
            message: format!("the compiler was ended by signal {signal}"),
        });
    }
    match status.code() {
        Some(0) => Ok(()),
        code => Err(Failure {
            status: code.and_then(|code| u8::try_from(code).ok()).unwrap_or(1),
            message: String::new(),
        }),
    }
}
