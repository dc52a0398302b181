//! The last link, in which lld takes the new code for the result of its own compilation.
//!
//! It has the user's inputs, so it resolves every symbol as the plain link does, and its objects have
//! the same names and places. Only the passes differ: they empty each module. The merged module then
//! includes its new text as file-scope assembly, and each thin one finds its new object in a cache.

use super::compile::Module;
use super::{Link, Stop, options, plan, succeeded};
use crate::cc::build::add;
use crate::cc::response::quoted;
use crate::output;
use object::{Object, ObjectSymbol, SymbolKind};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Output;
use tdopt_asm::facts::clang::Settings;
use tdopt_asm::machine::{Isa, Machine};

/// The second pass keeps only what runs on an accelerator. No other drops constructors and `used`
/// symbols too. If it ever kept something, the new text would define that twice, which is an error.
const EMPTYING: &str = "--lto-newpm-passes=strip,hipstdpar-select-accelerator-code";
const CACHE: &str = "cache";
const NEVER_PRUNE: &str = "--thinlto-cache-policy=cache_size=0%:cache_size_files=0";

pub(super) fn run(
    link: &Link,
    machines: &[&'static Machine],
    isa: &Isa,
    modules: &[Module],
) -> Result<Output, Stop> {
    // A module of data alone names no features, and its ABI may need some.
    let features = |own: &Settings| {
        let chosen = modules.iter().map(|each| &each.settings);
        let chosen = chosen.filter(|each| own.processors.is_empty() || each.id == own.id);
        plan::assembler_features(machines, chosen.flat_map(|each| each.processors.keys()))
    };
    let cache = format!("--thinlto-cache-dir={}", link.file(CACHE));
    let (mut carriers, mut options) = (Vec::new(), vec![cache]);
    add(&mut options, [EMPTYING, NEVER_PRUNE]);
    if let Some(merged) = modules.iter().find(|each| each.is_merged()) {
        carriers = carry(link, isa, merged)?;
        let features = features(&merged.settings).into_iter();
        options.extend(features.map(|each| format!("-plugin-opt=-mattr={each}")));
    }
    let thin = modules.iter().filter(|each| !each.is_merged());
    let entries = find_entries(link, &options, thin.collect())?;
    for (module, entry) in &entries {
        assemble(link, module, &features(&module.settings), entry)?;
    }
    let done = succeeded(link.run(&carriers, &options)?, "the link of the new code")?;
    // A module that was not in the cache went into the program empty.
    if cached(link)?.len() != entries.len() {
        return Err("lld did not take the new code from its cache"
            .to_owned()
            .into());
    }
    if let Some(path) = options::values(&link.words, "dependency-file").last() {
        forget_carriers(link, Path::new(path))?;
    }
    Ok(done)
}

/// Two modules that, at the head of the link, bring in the new text.
///
/// lld reads each module's assembly for symbols, and only there do the two not meet. So the text
/// defines nothing until code is generated. It has the file-scope assembly of the user's modules,
/// which `.end` therefore hides. That fails where the instruction set has its own meaning for the word.
fn carry(link: &Link, isa: &Isa, merged: &Module) -> Result<Vec<String>, Stop> {
    let text = link.file("merged.s");
    std::fs::write(&text, &merged.text)?;
    if tdopt_asm::directive_kind(isa, b".end").is_some() {
        return Err(format!("for {}, only -flto=thin can be optimized", isa.name).into());
    }
    let including = format!(
        ".ifdef .Ltdopt_joined\n.include {}\n.endif\n.end",
        quoted(&text)
    );
    let carrier = |(name, assembly): (&str, &str)| {
        let (path, triple) = (link.file(name), &merged.settings.triple);
        let escaped = String::from_iter(assembly.bytes().map(|byte| format!("\\{byte:02X}")));
        let mut arguments = Vec::new();
        add(
            &mut arguments,
            ["-cc1", "-triple", triple, "-w", "-emit-llvm-bc"],
        );
        arguments.extend(plan::abi(&merged.settings));
        add(&mut arguments, ["-x", "ir", "-", "-o", &path]);
        let source = format!("module asm \"{escaped}\"\n");
        succeeded(
            link.clang.feed(&arguments, source.as_bytes())?,
            "making a module for the new code",
        )?;
        Ok(path)
    };
    let both = [
        ("first.bc", ".set .Ltdopt_joined, 1"),
        ("second.bc", &including),
    ];
    both.into_iter().map(carrier).collect()
}

fn cached(link: &Link) -> std::io::Result<BTreeSet<PathBuf>> {
    let entries = std::fs::read_dir(link.file(CACHE)).into_iter().flatten();
    let mut paths = entries
        .map(|entry| Ok(entry?.path()))
        .collect::<std::io::Result<BTreeSet<_>>>()?;
    paths.retain(|path| path.extension().is_none());
    Ok(paths)
}

/// The name that an object has for its source.
fn source_of(entry: &Path) -> Option<String> {
    let bytes = std::fs::read(entry).ok()?;
    let file = object::File::parse(&*bytes).ok()?;
    let symbol = file
        .symbols()
        .find(|symbol| symbol.kind() == SymbolKind::File)?;
    symbol.name().ok().map(str::to_owned)
}

/// Fills the cache with an emptied object of each module, to learn the file in which lld looks for it.
///
/// Such an object has only the last part of its source's name, so modules that share that take turns.
fn find_entries<'m>(
    link: &Link,
    options: &[String],
    mut waiting: Vec<&'m Module>,
) -> Result<Vec<(&'m Module, PathBuf)>, Stop> {
    let source = |module: &'m Module| {
        module
            .settings
            .source
            .rsplit('/')
            .next()
            .unwrap_or_default()
    };
    waiting.sort_by_key(|module| std::cmp::Reverse(module.settings.id.len()));
    let mut found = Vec::new();
    // Each turn takes at least the first that waits.
    while !waiting.is_empty() {
        let (mut turn, mut options) = (std::collections::BTreeMap::new(), options.to_vec());
        for module in std::mem::take(&mut waiting) {
            let id = &module.settings.id;
            // lld takes every module whose name contains the one that it is given.
            if turn.contains_key(source(module))
                || waiting.iter().any(|other| other.settings.id.contains(id))
            {
                waiting.push(module);
            } else {
                turn.insert(source(module), module);
                options.push(format!("--thinlto-single-module={id}"));
            }
        }
        let earlier = cached(link)?;
        add(&mut options, ["-o", &link.file("emptied")]);
        // File-scope assembly may miss what was dropped. The object is made all the same.
        link.run(&[], &options)?;
        let lost = |what: &str| format!("cannot find {what} in lld's cache");
        for entry in cached(link)?.difference(&earlier) {
            let module = source_of(entry).and_then(|name| turn.remove(name.as_str()));
            found.push((
                module.ok_or_else(|| lost("the source of an object"))?,
                entry.clone(),
            ));
        }
        if let Some(module) = turn.values().next() {
            return Err(lost(&module.settings.id).into());
        }
    }
    Ok(found)
}

/// The driver would add the features of its default processor.
fn assemble(link: &Link, module: &Module, features: &[&str], object: &Path) -> Result<(), Stop> {
    let (settings, mut arguments) = (&module.settings, Vec::new());
    add(
        &mut arguments,
        ["-cc1as", "-triple", &settings.triple, "-filetype", "obj"],
    );
    arguments.extend(plan::abi(settings));
    if let Some(cpu) = settings
        .processors
        .keys()
        .find_map(|each| each.cpu.as_ref())
    {
        add(&mut arguments, ["-target-cpu", cpu]);
    }
    for feature in features {
        add(&mut arguments, ["-target-feature", feature]);
    }
    let version = settings
        .flags
        .get("Dwarf Version")
        .map_or("4", String::as_str);
    arguments.push(format!("-dwarf-version={version}"));
    arguments.extend(
        settings
            .flags
            .contains_key("DWARF64")
            .then(|| "-gdwarf64".to_owned()),
    );
    add(&mut arguments, ["-", "-o", &object.to_string_lossy()]);
    let step = format!("assembling {}", settings.id);
    succeeded(link.clang.feed(&arguments, &module.text)?, &step).map(drop)
}

/// A build system would link again and again for a dependency that is gone.
fn forget_carriers(link: &Link, path: &Path) -> Result<(), Stop> {
    if !path.is_file() {
        return Ok(());
    }
    let (text, unique) = (std::fs::read(path)?, link.unique());
    let lines = text.split_inclusive(|&byte| byte == b'\n');
    let mut kept = Vec::from_iter(
        lines.filter(|line| memchr::memmem::find(line, unique.as_bytes()).is_none()),
    );
    // An empty line came before the rule of each.
    kept.dedup();
    Ok(output::write(Some(path), &kept.concat())?)
}
