//! The user's compiler and emulator, working in a temporary folder.

use crate::Failure;
use crate::command::UserCommand;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::time::Duration;
use tdopt_probe::{Ran, Toolchain};
use tempfile::TempDir;

pub(super) struct Tools {
    pub compiler: UserCommand,
    emulator: Option<UserCommand>,
    limit: Duration,
    pub link_options: &'static [&'static str],
    folder: TempDir,
}

pub(super) fn temporary_folder() -> Result<TempDir, Failure> {
    let folder = tempfile::Builder::new().prefix("tdopt-").tempdir();
    folder.map_err(|error| Failure::input(format!("cannot make a temporary folder: {error}")))
}

impl Tools {
    pub fn new(
        compiler: &UserCommand,
        emulator: Option<UserCommand>,
        seconds: u32,
    ) -> Result<Tools, Failure> {
        Ok(Tools {
            compiler: compiler.clone(),
            emulator,
            limit: Duration::from_secs(seconds.into()),
            link_options: &[],
            folder: temporary_folder()?,
        })
    }

    pub fn link(&self, objects: &[&[u8]]) -> Result<PathBuf, String> {
        let each = objects
            .iter()
            .enumerate()
            .map(|(at, bytes)| self.write(&format!("part{at}.o"), bytes));
        self.make(
            "test.elf",
            self.link_options,
            &each.collect::<Result<Vec<_>, _>>()?,
        )
    }

    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<PathBuf, String> {
        let path = self.folder.path().join(name);
        std::fs::write(&path, bytes)
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        Ok(path)
    }

    pub fn read(&self, name: &str) -> Result<Vec<u8>, String> {
        let path = self.folder.path().join(name);
        std::fs::read(&path).map_err(|error| format!("cannot read {}: {error}", path.display()))
    }

    fn make(&self, product: &str, options: &[&str], inputs: &[PathBuf]) -> Result<PathBuf, String> {
        let path = self.folder.path().join(product);
        let mut words = Vec::from_iter(options.iter().map(OsStr::new));
        words.extend(inputs.iter().map(|input| input.as_os_str()));
        words.extend([OsStr::new("-o"), path.as_os_str()]);
        self.compiler.run_with(&words, self.limit).map(|()| path)
    }
}

/// Whatever the user's options say, the compiler writes plain code and no warnings.
pub(super) const TO_ASSEMBLY: [&str; 4] = ["-S", "-w", "-g0", "-fno-lto"];

impl Toolchain for Tools {
    fn compile(&self, source: &str, options: &[&str]) -> Result<String, String> {
        let input = self.write("test.c", source.as_bytes())?;
        self.make("compiled.s", &[options, &TO_ASSEMBLY].concat(), &[input])?;
        Ok(String::from_utf8_lossy(&self.read("compiled.s")?).into_owned())
    }

    fn assemble(&self, text: &str) -> Result<Vec<u8>, String> {
        let input = self.write("test.s", text.as_bytes())?;
        self.make("test.o", &["-c", "-g0", "-Wno-error"], &[input])?;
        self.read("test.o")
    }

    fn run(&self, objects: &[&[u8]]) -> Result<Ran, String> {
        let program = self.link(objects)?;
        let emulator = self.emulator.as_ref().ok_or("there is no --run")?;
        Ok(emulator.run_on(&program, self.limit))
    }
}
