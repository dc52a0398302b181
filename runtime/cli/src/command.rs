//! Commands that the user gives as one argument, such as `--run 'emulator {}'`. No shell reads them.

use crate::cc::split_words;
use std::ffi::{OsStr, OsString};
use std::io::{Read, Seek};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use tdopt_asm::pattern::is_among;
use tdopt_probe::Ran;

const PLACEHOLDER: &str = "{}";
const MOST_OUTPUT_BYTES: u64 = 64 << 20;
const LINES_SHOWN: usize = 12;

#[derive(Clone)]
pub(super) struct UserCommand {
    pub words: Vec<String>,
}

impl UserCommand {
    pub fn parse(text: &str) -> Result<UserCommand, String> {
        let words = split_words(text);
        if let Some(word) = words
            .iter()
            .find(|word| is_among(word, "| || && ; < > >> 2>*"))
        {
            return Err(format!(
                "no shell reads this, so `{word}` has no effect; put the command in a script"
            ));
        }
        match words.is_empty() {
            true => Err("it names no program".to_owned()),
            false => Ok(UserCommand { words }),
        }
    }

    /// One that runs the file which stands for `{}`.
    pub fn parse_runner(text: &str) -> Result<UserCommand, String> {
        let command = UserCommand::parse(text)?;
        match command.words.iter().any(|word| word.contains(PLACEHOLDER)) {
            true => Ok(command),
            false => Err(format!("write {PLACEHOLDER} where the program's path goes")),
        }
    }

    pub fn run_on(&self, program: &Path, limit: Duration) -> Ran {
        let filled = self.words.iter().map(|word| {
            let parts = Vec::from_iter(word.split(PLACEHOLDER).map(OsStr::new));
            parts.join(program.as_os_str())
        });
        run(&Vec::from_iter(filled), limit)
    }

    /// Runs it with further arguments. An error has the last that it said.
    pub fn run_with(&self, more: &[&OsStr], limit: Duration) -> Result<(), String> {
        let words = self
            .words
            .iter()
            .map(OsStr::new)
            .chain(more.iter().copied());
        let ran = run(&Vec::from_iter(words.map(OsStr::to_owned)), limit);
        ran.failure
            .map_or(Ok(()), |failure| Err(format!("{}{failure}", ran.output)))
    }
}

fn run(words: &[OsString], limit: Duration) -> Ran {
    try_to_run(words, limit).unwrap_or_else(|error| Ran {
        output: String::new(),
        failure: Some(format!("cannot run {}: {error}", words[0].display())),
    })
}

fn try_to_run(words: &[OsString], limit: Duration) -> std::io::Result<Ran> {
    // A pipe would stay open for as long as any process that the command left behind.
    let mut log = tempfile::tempfile()?;
    let mut command = Command::new(&words[0]);
    command
        .args(&words[1..])
        .env("LC_ALL", "C")
        .stdin(Stdio::null());
    let mut child = command
        .stdout(log.try_clone()?)
        .stderr(log.try_clone()?)
        .spawn()?;
    let (start, name) = (Instant::now(), words[0].display());
    let failure = loop {
        if let Some(status) = child.try_wait()? {
            break (!status.success()).then(|| format!("{name} ended with {status}"));
        }
        let is_flooded = log.metadata()?.len() > MOST_OUTPUT_BYTES;
        if is_flooded || start.elapsed() > limit {
            child.kill().and_then(|()| child.wait())?;
            break Some(match is_flooded {
                true => format!("{name} wrote more than {} MiB", MOST_OUTPUT_BYTES >> 20),
                false => format!(
                    "{name} was still running after {} s; --timeout allows more",
                    limit.as_secs()
                ),
            });
        }
        std::thread::sleep(
            (start.elapsed() / 16).clamp(Duration::from_millis(1), Duration::from_millis(50)),
        );
    };
    let mut bytes = Vec::new();
    log.rewind()?;
    log.take(MOST_OUTPUT_BYTES).read_to_end(&mut bytes)?;
    Ok(Ran {
        output: String::from_utf8_lossy(&bytes).into_owned(),
        failure,
    })
}

/// The end of what a tool said, indented, to follow a message.
pub(super) fn quote(output: &str) -> String {
    let lines = Vec::from_iter(output.lines().filter(|line| !line.trim().is_empty()));
    let last = &lines[lines.len().saturating_sub(LINES_SHOWN)..];
    String::from_iter(
        last.iter()
            .map(|line| format!("\n    {}", String::from_iter(line.chars().take(200)))),
    )
}
