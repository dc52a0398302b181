//! `tdopt new`: starts a package that builds an optimizer for the user's own processor.

use super::input::TargetArg;
use super::{Failure, output};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use tdopt_asm::machine::Machine;

const BUILD: &str = r#"fn main() {
    tdopt_codegen::build("targets");
}
"#;

const MAIN: &str = r#"include!(concat!(env!("OUT_DIR"), "/tdopt/mod.rs"));

fn main() -> std::process::ExitCode {
    tdopt_runtime::cli::main(MACHINES, CHIPS)
}
"#;

#[derive(clap::Args)]
pub(super) struct NewArgs {
    /// The folder to create; its name becomes that of the program and of the processor
    #[arg(value_name = "NAME")]
    folder: PathBuf,
    /// Start from a copy of this processor's description
    #[arg(long, value_name = "NAME")]
    like: Option<String>,
    /// The checkout of tdopt to depend on, in place of the one that this program was built from
    #[arg(long, value_name = "DIR")]
    checkout: Option<PathBuf>,
}

/// The checkout that this program was built from.
pub(super) fn built_from() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
}

pub(super) fn run(args: &NewArgs, machines: &[&'static Machine]) -> Result<ExitCode, Failure> {
    let name = package_name(&args.folder)?;
    let target = args.like.clone();
    let like = TargetArg { target }.select(machines)?.name();
    let checkout = args.checkout.as_deref().unwrap_or(built_from());
    let original = checkout.join(format!("targets/{like}.td"));
    let cannot_read = |error| {
        Failure::input(format!(
            "cannot read {}: {error}; name a checkout of tdopt with --checkout",
            original.display()
        ))
    };
    let description = std::fs::read_to_string(&original).map_err(cannot_read)?;
    let manifest = manifest(name, &checkout.canonicalize().map_err(cannot_read)?);
    let files = [
        ("Cargo.toml", manifest.as_str()),
        (".gitignore", "target/\n"),
        ("build.rs", BUILD),
        ("src/main.rs", MAIN),
        (&format!("targets/{name}.td"), &description),
    ];
    let folder = args.folder.display();
    create(&args.folder, &files)
        .map_err(|error| Failure::input(format!("cannot create {folder}: {error}")))?;
    output::note(&format!(
        "Created {folder}. There, edit targets/{name}.td and try `cargo run -- opt FILE.s --report`.\n"
    ));
    Ok(ExitCode::SUCCESS)
}

fn package_name(folder: &Path) -> Result<&str, Failure> {
    let name = folder.file_name().and_then(|name| name.to_str());
    let is_valid = |name: &&str| {
        name.starts_with(|first: char| first.is_ascii_alphabetic())
            && name
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
            && *name != "tdopt"
    };
    name.filter(is_valid).ok_or_else(|| {
        Failure::usage(format!(
            "`{}` cannot name a package: start with a letter, use only letters, digits, `-` and `_`, and not `tdopt` itself",
            folder.display()
        ))
    })
}

fn manifest(name: &str, checkout: &Path) -> String {
    // A JSON string is a TOML string.
    let [runtime, targets, codegen] = ["runtime", "targets", "codegen"]
        .map(|package| serde_json::Value::from(checkout.join(package).to_string_lossy()));
    format!(
        r#"[package]
name = "{name}"
version = "0.1.0"
edition = "2024"

[dependencies]
tdopt-runtime = {{ path = {runtime}, features = ["cli"] }}
# Lets a description include those that tdopt ships.
tdopt = {{ path = {targets} }}

[build-dependencies]
tdopt-codegen = {{ path = {codegen} }}

[profile.dev]
opt-level = 1
debug = false

# `build.rs` evaluates the descriptions after each edit.
[profile.dev.build-override]
opt-level = 1

# The generated tables are data, and gain nothing from optimization.
[profile.dev.package]
{name}.opt-level = 0
tdopt.opt-level = 0

[workspace]
"#
    )
}

/// Fails, with nothing written, if `folder` exists.
fn create(folder: &Path, files: &[(&str, &str)]) -> std::io::Result<()> {
    std::fs::create_dir(folder)?;
    files.iter().try_for_each(|(name, text)| {
        let path = folder.join(name);
        std::fs::create_dir_all(path.parent().unwrap_or(folder))?;
        std::fs::write(path, text)
    })
}
