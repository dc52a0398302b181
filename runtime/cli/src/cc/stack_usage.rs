//! Brings the figures of `-fstack-usage` up to date with the frames that tdopt built.

use crate::{Failure, output};
use rustc_hash::FxHashMap;
use std::path::{Path, PathBuf};
use tdopt_asm::{Kind, Marks, Source};
use tdopt_opt::Report;

pub(super) struct StackUsage {
    path: PathBuf,
    /// Each line's function in the assembly, its text before the figure, the figure, and the rest.
    lines: Vec<(String, Vec<u8>, u64, Vec<u8>)>,
}

impl StackUsage {
    /// The file names functions as the source does, but lists them in the order of the assembly.
    pub fn read(product: &str, source: &Source) -> Option<StackUsage> {
        let path = Path::new(product).with_extension("su");
        let text = std::fs::read(&path).ok()?;
        let compiled = source
            .statements
            .iter()
            .filter(|each| !each.marks.has(Marks::INLINE_ASSEMBLY));
        let functions = compiled.filter_map(|each| match each.kind {
            Kind::Label(symbol)
                if source.symbols[symbol].is_function && !source.symbols[symbol].is_temporary() =>
            {
                Some(source.symbols.display(symbol))
            }
            _ => None,
        });
        let mut functions = functions.filter(|name| !name.ends_with(".cold"));
        let line = |line: &[u8]| {
            let mut fields = line.rsplitn(3, |&byte| byte == b'\t');
            let (rest, figure, place) = (fields.next()?, fields.next()?, fields.next()?);
            let figure = str::from_utf8(figure).ok()?.parse().ok()?;
            Some((functions.next()?, place.to_vec(), figure, rest.to_vec()))
        };
        let lines = text
            .split_inclusive(|&byte| byte == b'\n')
            .map(line)
            .collect::<Option<_>>()?;
        functions
            .next()
            .is_none()
            .then_some(StackUsage { path, lines })
    }

    pub fn update(&self, report: &Report) -> Result<(), Failure> {
        let each = report.functions.iter();
        let frames: FxHashMap<&str, _> = each
            .filter_map(|each| Some((each.name.as_str(), each.frame?)))
            .collect();
        let mut text = Vec::new();
        for (name, place, figure, rest) in &self.lines {
            let frame = frames.get(name.as_str());
            let figure = frame.map_or(*figure, |frame| {
                (figure + frame.after).saturating_sub(frame.before)
            });
            text.extend([place, format!("\t{figure}\t").as_bytes(), rest].concat());
        }
        output::write(Some(&self.path), &text)
    }
}
