//! The first link, which stops when it has written each module as assembly, and dumps its facts.

use super::{Link, Stop, succeeded};
use crate::cc::build::add;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};
use tdopt_asm::facts::clang::{self, Dump, Settings};
use tdopt_asm::machine::Isa;

pub(super) struct Module {
    pub settings: Settings,
    pub text: Vec<u8>,
}

impl Module {
    /// Whether it is the one module into which full link-time optimization joins its inputs.
    pub fn is_merged(&self) -> bool {
        self.settings.id == "ld-temp.o"
    }
}

/// The assembly that lld wrote, by its paths.
pub(super) struct Files {
    texts: BTreeMap<PathBuf, Vec<u8>>,
    /// The output that lld named them after.
    output: PathBuf,
}

/// The dumps, and the assembly.
pub(super) fn run(link: &Link, isa: &Isa) -> Result<(Vec<u8>, Files), Stop> {
    let start = format!("tdopt{}", link.unique());
    let output = link.file(&start);
    let mut options = Vec::from(clang::dump_options(isa));
    // Threads would mix their dumps, and a module in a cache would have none.
    add(&mut options, ["--thinlto-jobs=1", "--thinlto-cache-dir="]);
    add(&mut options, ["--lto-emit-asm", "--trace", "-o", &output]);
    let done = link.run(&[], &options)?;

    // A thin module's assembly lies beside its object or its archive.
    let inputs = String::from_utf8_lossy(&done.stdout).into_owned();
    let archives = inputs
        .lines()
        .filter_map(|line| Some(line.rsplit_once('(')?.0));
    let inputs = inputs.lines().chain(archives).chain([output.as_str()]);
    let mut texts = BTreeMap::new();
    for folder in BTreeSet::from_iter(inputs.map(folder_of)) {
        for entry in std::fs::read_dir(Path::new(".").join(&folder))
            .into_iter()
            .flatten()
        {
            let name = entry?.file_name();
            if name.to_string_lossy().starts_with(&start) {
                let path = folder.join(name);
                let text = std::fs::read(&path);
                std::fs::remove_file(&path)?;
                texts.insert(path, text?);
            }
        }
    }
    let printed = succeeded(done, "writing its code as assembly")?.stderr;
    let output = output.into();
    Ok((printed, Files { texts, output }))
}

/// Without `.` and `..`, which lld takes out without a look at the files.
fn folder_of(path: &str) -> PathBuf {
    let mut folder = PathBuf::new();
    for part in Path::new(path)
        .parent()
        .into_iter()
        .flat_map(Path::components)
    {
        match part {
            Component::CurDir => {}
            Component::ParentDir if folder.file_name().is_some() => _ = folder.pop(),
            _ => folder.push(part),
        }
    }
    folder
}

impl Files {
    /// One for each dump. An error is the reason to leave the link alone.
    pub fn modules(mut self, dumps: &[Dump]) -> Result<Vec<Module>, String> {
        let unmatched = || "lld's dumps do not match the assembly that it wrote".to_owned();
        let mut modules = Vec::new();
        for dump in dumps {
            let mut module = Module {
                settings: dump.settings().ok_or_else(unmatched)?,
                text: Vec::new(),
            };
            module.text = self
                .texts
                .remove(&self.path_of(&module))
                .ok_or_else(unmatched)?;
            modules.push(module);
        }
        self.texts
            .is_empty()
            .then_some(modules)
            .ok_or_else(unmatched)
    }

    fn path_of(&self, module: &Module) -> PathBuf {
        let id = &module.settings.id;
        let start = self.output.file_name().unwrap_or_default().display();
        let name = match id.ends_with(')') {
            true => Path::new(id).file_name(),
            false => Path::new(id).file_stem(),
        };
        match module.is_merged() {
            true => folder_of(&self.output.to_string_lossy()).join(format!("{start}.lto.s")),
            false => folder_of(id).join(format!(
                "{start}.lto.{}.s",
                name.unwrap_or_default().display()
            )),
        }
    }
}
