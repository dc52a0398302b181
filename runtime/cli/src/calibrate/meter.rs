//! Runs calibration's programs, shows how far it is, and keeps each result so that it can resume.

use crate::command::{UserCommand, quote};
use crate::tools::Tools;
use crate::{Failure, output};
use indicatif::{ProgressBar, ProgressStyle};
use rustc_hash::FxHashMap;
use std::fs::{File, OpenOptions};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;
use tdopt_probe::Toolchain;
use tdopt_probe::calibrate::{Meter, Packaging, Program};

/// The first line of the journal, so that no other file is taken for one.
const HEADING: &str = "tdopt calibrate: the runs so far\n";

pub(super) struct Runs<'a> {
    command: &'a UserCommand,
    /// With the object of `main`.
    tools: Option<(&'a Tools, Vec<u8>)>,
    limit: Duration,
    folder: tempfile::TempDir,
    journal: (PathBuf, File),
    /// By the hash of the commands and the program.
    known: FxHashMap<u64, u64>,
    bar: ProgressBar,
}

/// A whole line of the journal.
fn entry(line: &str) -> Option<(u64, u64)> {
    let (key, cycles) = line.trim_end().strip_suffix(" cycles")?.split_once(' ')?;
    Some((u64::from_str_radix(key, 16).ok()?, cycles.parse().ok()?))
}

/// The number after the last `cycles=` that starts a word.
fn cycles_in(output: &str) -> Option<u64> {
    output.rmatch_indices("cycles=").find_map(|(at, word)| {
        (!output[..at].ends_with(|before: char| before.is_alphanumeric() || "_-".contains(before)))
            .then_some(())?;
        let rest = output[at + word.len()..].trim_start_matches(' ');
        let number = rest.split(|after: char| !after.is_alphanumeric()).next()?;
        crate::run::number(number).ok()
    })
}

fn open_journal(path: &Path) -> std::io::Result<(File, FxHashMap<u64, u64>)> {
    let (mut file, mut bytes) = (
        OpenOptions::new()
            .read(true)
            .append(true)
            .create(true)
            .open(path)?,
        Vec::new(),
    );
    file.read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes);
    if !text.is_empty() && !text.starts_with(HEADING.trim_end()) {
        return Err(std::io::Error::other("it holds something else"));
    }
    // An interruption may have cut the last line short.
    file.write_all(if text.is_empty() { HEADING } else { "\n" }.as_bytes())?;
    Ok((file, text.lines().filter_map(entry).collect()))
}

impl<'a> Runs<'a> {
    pub fn new(
        command: &'a UserCommand,
        tools: Option<&'a Tools>,
        seconds: u32,
        output: &Path,
    ) -> Result<Runs<'a>, Failure> {
        let main = |tools: &'a Tools| {
            Ok((
                tools,
                tools.assemble(&tools.compile(Packaging::MAIN, &["-O2"])?)?,
            ))
        };
        let tools = tools
            .map(main)
            .transpose()
            .map_err(|why: String| Failure::input(format!("--cc fails:{}", quote(&why))))?;
        let path = output.with_extension("td.runs");
        let (file, known) = open_journal(&path).map_err(|error| {
            Failure::input(format!(
                "cannot keep the runs in {}: {error}",
                path.display()
            ))
        })?;
        if !known.is_empty() {
            output::note(&format!(
                "Resuming after the {} runs in {}; delete it to start afresh.\n",
                known.len(),
                path.display()
            ));
        }
        let style = ProgressStyle::with_template("{bar:30} {pos}/{len} runs: {msg}, {elapsed}");
        Ok(Runs {
            command,
            tools,
            limit: Duration::from_secs(seconds.into()),
            folder: crate::tools::temporary_folder()?,
            journal: (path, file),
            known,
            bar: ProgressBar::new(0).with_style(style.expect("the template is valid")),
        })
    }

    pub fn stop_showing(&self) {
        self.bar.finish_and_clear();
    }

    /// Once the description is written, the next calibration is of a core that may have changed.
    pub fn forget(self) {
        drop(std::fs::remove_file(self.journal.0));
    }

    fn measure(&self, program: &Program, path: &Path) -> Result<u64, String> {
        let image = match (&program.image, &self.tools) {
            (Some(image), _) => image.clone(),
            (None, Some((tools, main))) => {
                let linked = tools
                    .assemble(&program.listing)
                    .and_then(|object| tools.link(&[main, &object]));
                std::fs::read(linked.map_err(|why| format!("cannot be built:{}", quote(&why)))?)
                    .map_err(|error| error.to_string())?
            }
            (None, None) => return Err("needs --cc".to_owned()),
        };
        write_executable(path, &image).map_err(|error| format!("cannot be written: {error}"))?;
        let ran = self.command.run_on(path, self.limit);
        match (&ran.failure, cycles_in(&ran.output)) {
            (Some(failure), _) => Err(format!("failed: {failure}{}", quote(&ran.output))),
            (None, None) => Err(format!("printed no cycles=N{}", quote(&ran.output))),
            (None, Some(cycles)) => Ok(cycles),
        }
    }
}

fn write_executable(path: &Path, image: &[u8]) -> std::io::Result<()> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o777);
    options
        .write(true)
        .create(true)
        .truncate(true)
        .open(path)?
        .write_all(image)
}

impl Meter for Runs<'_> {
    fn begin(&mut self, stage: &str, runs: usize) {
        if self.bar.is_hidden() && runs > 0 && self.bar.message() != stage {
            output::note(&format!(
                "Measuring {stage}, after {} runs\n",
                self.bar.position()
            ));
        }
        self.bar.set_message(stage.to_owned());
        self.bar.inc_length(runs as u64);
    }

    fn cycles(&mut self, name: &str, program: &Program) -> Result<u64, String> {
        let mut hasher = DefaultHasher::new();
        let compiler = self.tools.as_ref().map(|each| &each.0.compiler.words);
        (
            &self.command.words,
            compiler,
            &program.listing,
            &program.image,
        )
            .hash(&mut hasher);
        let key = hasher.finish();
        self.bar.inc(1);
        if let Some(&cycles) = self.known.get(&key) {
            return Ok(cycles);
        }
        let path = self.folder.path().join("probe.elf");
        let cycles = self.measure(program, &path).map_err(|why| {
            self.folder.disable_cleanup(true);
            let listing = path.with_extension("s");
            drop(std::fs::write(&listing, &program.listing));
            let kept = if why.starts_with("cannot") { String::new() } else { format!("{}, from ", path.display()) };
            format!("the program for \"{name}\" {why}\n  It is {kept}{}. Run the same command again to resume.", listing.display())
        })?;
        let (path, file) = &mut self.journal;
        let written = file.write_all(format!("{key:016x} {cycles} cycles\n").as_bytes());
        written.map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        Ok(cycles)
    }
}
