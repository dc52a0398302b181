//! Reads assembly files, and finds the target that they are for.

use super::Failure;
use std::io::Read;
use std::path::{Path, PathBuf};
use tdopt_asm::expand::{Expansion, LineMap, expand};
use tdopt_asm::machine::{Machine, Target};
use tdopt_asm::{MAX_INPUT_BYTES, Message};

#[derive(clap::Args, Clone)]
pub(super) struct TargetArg {
    /// The processor; `tdopt targets` lists them
    #[arg(long, value_name = "NAME")]
    pub target: Option<String>,
}

impl TargetArg {
    /// Whether the user has said which core the code is for. A build for one core says so.
    pub fn is_chosen(&self, machines: &[&'static Machine]) -> bool {
        self.target.is_some() || machines.len() == 1
    }

    /// The named machine, or else the default one, or else the first.
    pub fn select(&self, machines: &[&'static Machine]) -> Result<&'static Machine, Failure> {
        let Some(name) = &self.target else {
            let default = machines
                .iter()
                .find(|machine| machine.core.is_default)
                .or(machines.first());
            return default
                .copied()
                .ok_or_else(|| Failure::usage("this build describes no processor"));
        };
        machines
            .iter()
            .copied()
            .find(|machine| machine.name() == name)
            .ok_or_else(|| {
                let advice = suggestion(name, machines.iter().map(|machine| machine.name()));
                Failure::usage(format!("no processor is called `{name}`; {advice}"))
            })
    }
}

#[derive(clap::Args, Clone)]
pub(super) struct IncludeArg {
    /// Look here for the files that `.include` names, after the current folder
    #[arg(short = 'I', value_name = "DIR")]
    pub folders: Vec<PathBuf>,
}

impl IncludeArg {
    /// The file that `.include` means by `name`.
    pub fn read(&self, name: &str) -> Result<Vec<u8>, String> {
        let folders = self.folders.iter().map(PathBuf::as_path);
        let mut paths = [Path::new(".")]
            .into_iter()
            .chain(folders)
            .map(|folder| folder.join(name));
        let path = paths.find(|path| path.is_file()).ok_or_else(|| {
            let name = tdopt_asm::excerpt(name.as_bytes());
            format!("cannot find `{name}`; name its folder with -I")
        })?;
        Input::read(&path)
            .map(|input| input.bytes)
            .map_err(|failure| failure.message)
    }
}

/// Advice for someone who asked for `name`, which is not among the `known` names.
pub(super) fn suggestion<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.collect();
    let distance = |other: &&&str| strsim::damerau_levenshtein(&name.to_lowercase(), other);
    match known
        .iter()
        .min_by_key(distance)
        .filter(|nearest| distance(nearest) <= name.len().div_ceil(3))
    {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None => format!("choose from {}", known.join(", ")),
    }
}

/// A file's bytes, with the name to call it by.
pub(super) struct Input {
    pub name: String,
    pub bytes: Vec<u8>,
    /// Where the lines were written, once macros are expanded.
    lines: Option<LineMap>,
}

impl Input {
    pub fn new(name: String, bytes: Vec<u8>) -> Input {
        let lines = None;
        Input { name, bytes, lines }
    }

    /// Reads `path`, or standard input for `-`.
    pub fn read(path: &Path) -> Result<Input, Failure> {
        let is_standard = path == Path::new("-");
        let name = if is_standard {
            "<stdin>".to_owned()
        } else {
            path.display().to_string()
        };
        let cannot = |reason: &dyn std::fmt::Display| {
            Failure::input(format!("cannot read {name}: {reason}"))
        };
        let too_large = || {
            cannot(&format!(
                "it is larger than the limit of {} MiB",
                MAX_INPUT_BYTES >> 20
            ))
        };
        let mut bytes = Vec::new();
        let reader: Box<dyn Read> = if is_standard {
            Box::new(std::io::stdin())
        } else {
            let file = std::fs::File::open(path).map_err(|error| cannot(&error))?;
            let size = file.metadata().map_err(|error| cannot(&error))?.len();
            if size > MAX_INPUT_BYTES as u64 {
                return Err(too_large());
            }
            bytes.reserve(size as usize + 1);
            Box::new(file)
        };
        reader
            .take(MAX_INPUT_BYTES as u64 + 1)
            .read_to_end(&mut bytes)
            .map_err(|error| cannot(&error))?;
        if bytes.len() > MAX_INPUT_BYTES {
            return Err(too_large());
        }
        Ok(Input::new(name, bytes))
    }

    /// The same file with its macros expanded. Messages still name the lines as written.
    pub fn expand(
        self,
        machine: &'static Machine,
        includes: &IncludeArg,
    ) -> Result<Input, Failure> {
        let Expansion { text, lines } = expand(
            &Target::new(machine),
            &self.name,
            &self.bytes,
            &mut |name| includes.read(name),
        )
        .map_err(|located| Failure::input(located.to_string()))?;
        Ok(Input {
            name: self.name,
            bytes: text,
            lines: Some(lines),
        })
    }

    /// The message with this file's name and its line.
    pub fn locate(&self, message: &Message) -> String {
        match &self.lines {
            Some(lines) => lines.locate(message).to_string(),
            None => format!("{}:{}: {}", self.name, message.line, message.text),
        }
    }

    pub fn failure(&self, message: &Message) -> Failure {
        Failure::input(self.locate(message))
    }
}
