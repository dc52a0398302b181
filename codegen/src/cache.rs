//! The folder of generated files, which remembers what each was made from, so that a build
//! evaluates only the descriptions that changed.

use crate::{Failure, at_path};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub(crate) fn fingerprint(value: &impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// What generating a description's module left behind.
pub(crate) struct Entry {
    /// The module of its instruction set; `None` for a chip.
    pub isa: Option<String>,
    pub sources: Vec<PathBuf>,
}

impl Entry {
    fn fingerprint(&self) -> String {
        fingerprint(&Vec::from_iter(
            self.sources.iter().map(|path| fs::read(path).ok()),
        ))
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    fs::metadata(path)
        .and_then(|metadata| metadata.modified())
        .ok()
}

pub(crate) struct Cache<'a> {
    folder: &'a Path,
    opened: SystemTime,
}

impl<'a> Cache<'a> {
    /// Empties the folder if another build of the generator filled it.
    pub fn open(folder: &'a Path) -> Result<Self, Failure> {
        let cache = Cache {
            folder,
            opened: SystemTime::now(),
        };
        let generator = fingerprint(&std::env::current_exe().ok().as_deref().and_then(modified));
        fs::create_dir_all(folder).map_err(at_path(folder))?;
        if cache.read("generator").as_ref() != Some(&generator) {
            cache.retain(|_| false)?;
            cache.write("generator", &generator)?;
        }
        Ok(cache)
    }

    fn read(&self, file: &str) -> Option<String> {
        fs::read_to_string(self.folder.join(file)).ok()
    }

    pub fn has(&self, file: &str) -> bool {
        self.folder.join(file).exists()
    }

    /// A file is whole or absent, even if the build is interrupted.
    pub fn write(&self, file: &str, text: &str) -> Result<(), Failure> {
        if self.read(file).as_deref() == Some(text) {
            return Ok(());
        }
        let (partial, path) = (self.folder.join("partial"), self.folder.join(file));
        fs::write(&partial, text)
            .and_then(|()| fs::rename(&partial, &path))
            .map_err(at_path(&path))
    }

    /// Removes the files of the modules that are not wanted.
    pub fn retain(&self, is_wanted: impl Fn(&str) -> bool) -> Result<(), Failure> {
        for entry in fs::read_dir(self.folder).map_err(at_path(self.folder))? {
            let path = entry.map_err(at_path(self.folder))?.path();
            let is_generated = path
                .extension()
                .is_some_and(|extension| extension == "rs" || extension == "sources");
            if is_generated && !is_wanted(&path.file_stem().unwrap_or_default().to_string_lossy()) {
                fs::remove_file(&path).map_err(at_path(&path))?;
            }
        }
        Ok(())
    }

    /// The entry of `module`, if the files that it was made from have not changed.
    pub fn fresh(&self, module: &str) -> Option<Entry> {
        let text = self.read(&format!("{module}.sources"))?;
        let mut lines = text.lines();
        let (stored, isa) = (lines.next()?, lines.next()?);
        let entry = Entry {
            isa: (!isa.is_empty()).then(|| isa.to_owned()),
            sources: lines.map(PathBuf::from).collect(),
        };
        (entry.fingerprint() == stored).then_some(entry)
    }

    pub fn store(&self, module: &str, text: &str, entry: &Entry) -> Result<(), Failure> {
        let record = format!("{module}.sources");
        self.write(&record, "")?;
        self.write(&format!("{module}.rs"), text)?;
        let mut lines = vec![entry.fingerprint(), entry.isa.clone().unwrap_or_default()];
        lines.extend(entry.sources.iter().map(|path| path.display().to_string()));
        // A file saved during this build may not be the one that was evaluated.
        if entry
            .sources
            .iter()
            .any(|path| modified(path) > Some(self.opened))
        {
            return Ok(());
        }
        self.write(&record, &lines.join("\n"))
    }
}
