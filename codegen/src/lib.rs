//! Turns TableGen descriptions into Rust tables, from a build script. It prints only validated
//! models, and names no instruction set.
//!
//! In `build.rs`:
//!
//! ```no_run
//! tdopt_codegen::build("descriptions");
//! ```
//!
//! In the crate, which must depend on `tdopt-runtime`:
//!
//! ```text
//! include!(concat!(env!("OUT_DIR"), "/tdopt/mod.rs"));
//! ```
//!
//! That defines `MACHINES`, `CHIPS`, and for each description a module with its `MACHINE` or `CHIP`.

mod cache;
mod constants;
mod matcher;
mod modules;
mod tree;

use cache::{Cache, Entry, fingerprint};
use modules::Target;
use std::path::{Path, PathBuf};
use tdopt_machine_desc::{chip, prove, tablegen, validate};

/// The text to show to whoever runs the build.
type Failure = String;

fn at_path(path: &Path) -> impl Fn(std::io::Error) -> Failure {
    move |error| format!("error: {}: {error}", path.display())
}

/// Generates tables for each `*.td` file directly in `folder`. Files that are only included belong
/// in subfolders. If the package depends on `tdopt`, they can also include the files that it ships.
///
/// On a mistake in a description, it prints the diagnostics and ends the process.
pub fn build(folder: impl AsRef<Path>) {
    let folder = folder.as_ref();
    let out_dir =
        std::env::var_os("OUT_DIR").ok_or("error: `build` must run in a build script".to_owned());
    match out_dir.and_then(|out_dir| generate(folder, &Path::new(&out_dir).join("tdopt"))) {
        Ok(sources) => {
            for path in std::iter::once(folder).chain(sources.iter().map(PathBuf::as_path)) {
                println!("cargo::rerun-if-changed={}", path.display());
            }
        }
        Err(failure) => {
            eprintln!("{failure}");
            std::process::exit(1);
        }
    }
}

/// Brings the modules in `output` up to date, and returns the files that they were made from.
#[doc(hidden)]
pub fn generate(folder: &Path, output: &Path) -> Result<Vec<PathBuf>, Failure> {
    let cache = Cache::open(output)?;
    let (mut targets, mut sources) = (Vec::<Target>::new(), Vec::new());
    for (name, path) in descriptions(folder)? {
        let module = module_name(&name);
        if let Some(other) = targets.iter().find(|other| other.module == module) {
            return Err(format!(
                "error: the names of {name}.td and {}.td are too alike: rename one",
                other.name
            ));
        }
        let entry = match cache.fresh(&module) {
            Some(entry) if entry.sources.first() == Some(&path) => entry,
            _ => compile(&name, &module, &path, &cache)?,
        };
        sources.extend(entry.sources);
        targets.push(Target {
            name,
            module,
            isa: entry.isa,
        });
    }
    let is_used = |module: &str| {
        targets
            .iter()
            .any(|target| target.module == module || target.isa.as_deref() == Some(module))
    };
    cache.retain(|module| module == "mod" || is_used(module))?;
    cache.write("mod.rs", &modules::index(&targets))?;
    sources.sort();
    sources.dedup();
    Ok(sources)
}

/// Each description's name and path, sorted by name. Editors keep hidden files beside those that are open.
fn descriptions(folder: &Path) -> Result<Vec<(String, PathBuf)>, Failure> {
    let mut found = Vec::new();
    for entry in std::fs::read_dir(folder).map_err(at_path(folder))? {
        let entry = entry.map_err(at_path(folder))?;
        match entry.file_name().to_string_lossy().strip_suffix(".td") {
            Some(name) if !name.is_empty() && !name.starts_with('.') => {
                found.push((name.to_owned(), entry.path()))
            }
            _ => {}
        }
    }
    found.sort();
    Ok(found)
}

fn module_name(name: &str) -> String {
    let module = constants::snake_case(&name.to_lowercase());
    match syn::parse_str::<syn::Ident>(&module) {
        Ok(_) => module,
        Err(_) => format!("target_{module}"),
    }
}

fn compile(name: &str, module: &str, path: &Path, cache: &Cache) -> Result<Entry, Failure> {
    let show = |error: tablegen::Error| {
        format!(
            "{error}\n\nerror: {} is not a valid description",
            path.display()
        )
    };
    // Cargo passes this on from the build script of `tdopt`.
    let shipped = std::env::var_os("DEP_TDOPT_DESCRIPTIONS").map(PathBuf::from);
    let records = tablegen::load(path, shipped.as_slice()).map_err(show)?;
    let (text, isa) = if chip::is_described_by(&records) {
        (
            modules::chip(chip::validate(name, &records).map_err(show)?),
            None,
        )
    } else {
        let machine = validate::machine(name, &records).map_err(show)?;
        // Named by its content, so that cores share it, and a change of timing leaves it alone.
        let isa = format!("isa_{}", fingerprint(&format!("{:?}", machine.isa)));
        let file = format!("{isa}.rs");
        if !cache.has(&file) {
            prove::test_rules(machine.isa, &records).map_err(show)?;
            cache.write(&file, &modules::isa(machine.isa))?;
        }
        (modules::core(&machine.core, &isa), Some(isa))
    };
    let included = records.files().iter().filter(|file| *file != path).cloned();
    let entry = Entry {
        isa,
        sources: std::iter::once(path.to_owned()).chain(included).collect(),
    };
    cache.store(module, &text, &entry)?;
    Ok(entry)
}
