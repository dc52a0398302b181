//! The user's compiler and emulator, working in a temporary folder.

use crate::command::UserCommand;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::time::Duration;
use tdopt_probe::{Ran, Toolchain};
use tempfile::TempDir;

pub(super) struct Tools {
    pub compiler: UserCommand,
    pub emulator: Option<UserCommand>,
    pub limit: Duration,
    pub link_options: &'static [&'static str],
    pub folder: TempDir,
}

impl Tools {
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
        let each = objects
            .iter()
            .enumerate()
            .map(|(at, bytes)| self.write(&format!("part{at}.o"), bytes));
        let program = self.make(
            "test.elf",
            self.link_options,
            &each.collect::<Result<Vec<_>, _>>()?,
        )?;
        let emulator = self.emulator.as_ref().ok_or("there is no --run")?;
        Ok(emulator.run_on(&program, self.limit))
    }
}
