//! `tdopt profile`: counts the addresses of traces, and turns them into a profile by the program's map.

use super::input::Input;
use super::{Failure, output};
use indicatif::ProgressBar;
use object::{Object, ObjectKind, ObjectSection, SectionKind};
use rustc_hash::FxHashMap;
use std::io::{BufRead, BufReader, Read};
use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Arc, OnceLock};
use tdopt_asm::excerpt;
use tdopt_ir::profile::Profile;
use tdopt_ir::profile::map::{self, Record};

/// A longer line is not one of a trace.
const LONGEST_LINE: u64 = 1 << 16;
/// No instruction is longer, so a greater step is a jump or the gap between two samples.
const LONGEST_STEP: u64 = 8;
/// In a trace of every instruction, control enters nearly all blocks at their start.
const ENTERED_AT_START: f64 = 0.9;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tdopt profile firmware.elf trace.txt -o firmware.profile
  tdopt profile firmware.elf boot.log idle.log --column 2 -o firmware.profile")]
pub(super) struct ProfileArgs {
    /// The program, built with --profile-generate and not stripped
    #[arg(value_name = "PROGRAM.elf")]
    program: PathBuf,
    /// Hexadecimal addresses, one a line: all that ran, or samples. - is standard input
    #[arg(required = true, value_name = "TRACE")]
    traces: Vec<PathBuf>,
    /// The column that holds the address; spaces and commas part columns
    #[arg(long, value_name = "N", default_value = "1")]
    column: NonZeroUsize,
    /// Where to write the profile
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

pub(super) struct Program {
    name: String,
    code: Vec<Range<u64>>,
    records: Vec<Record<u64>>,
}

/// How often each address of the code was seen. Sorted.
pub(super) struct Hits(pub Vec<(u64, u64)>);

#[derive(clap::Args, Clone)]
pub(super) struct ProfileArg {
    /// Take the odds of branches, and which functions matter, from this profile
    #[arg(long, value_name = "FILE")]
    pub profile_use: Option<PathBuf>,
    #[arg(skip)]
    parsed: OnceLock<Arc<Profile>>,
}

impl ProfileArg {
    /// The file is read once, however many sources a command has.
    pub fn read(&self) -> Result<Option<Arc<Profile>>, Failure> {
        if let (Some(path), None) = (&self.profile_use, self.parsed.get()) {
            let input = Input::read(path)?;
            let profile = Profile::parse(&String::from_utf8_lossy(&input.bytes))
                .map_err(|message| Failure::input(input.locate(&message)))?;
            self.parsed.get_or_init(|| profile.into());
        }
        Ok(self.parsed.get().cloned())
    }
}

pub(super) fn run(args: &ProfileArgs) -> Result<ExitCode, Failure> {
    for input in args.traces.iter().chain([&args.program]) {
        output::refuse_overwrite(Some(&args.output), input)?;
    }
    let program = Program::of(&Input::read(&args.program)?)?;
    let each = args
        .traces
        .iter()
        .map(|path| program.follow(path, args.column.get()));
    let traces: Vec<Hits> = each.collect::<Result<_, _>>()?;
    program.write_profile(&traces, &args.output)?;
    Ok(ExitCode::SUCCESS)
}

impl Program {
    pub fn of(Input { name, bytes, .. }: &Input) -> Result<Program, Failure> {
        let refuse = |reason: &str| Failure::input(format!("{name} {reason}"));
        let file = object::File::parse(&bytes[..]).map_err(|_| refuse("is not an ELF file"))?;
        if file.kind() == ObjectKind::Relocatable {
            return Err(refuse("is not linked; give the whole program"));
        }
        let section = file.section_by_name(map::SECTION).ok_or_else(|| {
            refuse("has no map; build it with `tdopt cc --profile-generate`, and do not strip it")
        })?;
        let records = section
            .data()
            .ok()
            .and_then(|data| map::read(data, !file.is_little_endian()));
        let records = records.ok_or_else(|| {
            refuse("has a map that is compressed, damaged, or from another release of tdopt")
        })?;
        let code = file
            .sections()
            .filter(|each| each.kind() == SectionKind::Text);
        let code = code
            .map(|each| each.address()..each.address().saturating_add(each.size()))
            .collect();
        Ok(Program {
            name: name.clone(),
            code,
            records,
        })
    }

    pub fn write_profile(&self, traces: &[Hits], path: &Path) -> Result<(), Failure> {
        let profile = map::count(&self.records, |run| {
            traces.iter().map(|hits| hits.count_of(run)).sum()
        });
        let (functions, ran) = profile.coverage();
        if ran == 0 {
            return Err(Failure::input(format!(
                "no address that ran lies in code of {} that tdopt mapped",
                self.name
            )));
        }
        output::write(Some(path), profile.to_string().as_bytes())?;
        output::note(&format!("{ran} of {functions} functions ran\n"));
        Ok(())
    }

    fn follow(&self, path: &Path, column: usize) -> Result<Hits, Failure> {
        let name = path.display();
        let cannot = |error: std::io::Error| Failure::input(format!("cannot read {name}: {error}"));
        let (bar, source): (_, Box<dyn Read>) = if path == Path::new("-") {
            (ProgressBar::new_spinner(), Box::new(std::io::stdin()))
        } else {
            let file = std::fs::File::open(path).map_err(cannot)?;
            (
                ProgressBar::new(file.metadata().map_err(cannot)?.len()),
                Box::new(file),
            )
        };
        let mut reader = BufReader::with_capacity(1 << 20, bar.wrap_read(source));
        let (mut hits, mut line) = (FxHashMap::<u64, u64>::default(), Vec::new());
        let (mut total, mut steps, mut previous) = (0u64, 0u64, 0u64);
        for number in 1u64.. {
            line.clear();
            if (&mut reader)
                .take(LONGEST_LINE)
                .read_until(b'\n', &mut line)
                .map_err(cannot)?
                == 0
            {
                break;
            }
            let text = line
                .strip_prefix("\u{feff}".as_bytes())
                .unwrap_or(&line)
                .trim_ascii();
            if text.contains(&b'\r') {
                return Err(Failure::input(format!(
                    "{name}:{number}: lines end in a carriage return alone; convert it with `tr '\\r' '\\n'`"
                )));
            }
            if text.is_empty() || text.starts_with(b"#") {
                continue;
            }
            let address = address_in(text, column).ok_or_else(|| {
                Failure::input(format!(
                    "{name}:{number}: column {column} of `{}` is not a hexadecimal address",
                    excerpt(text)
                ))
            })?;
            (total, steps) = (
                total + 1,
                steps + u64::from((1..=LONGEST_STEP).contains(&address.wrapping_sub(previous))),
            );
            previous = address;
            if self.code.iter().any(|section| section.contains(&address)) {
                *hits.entry(address).or_default() += 1;
            }
        }
        bar.finish_and_clear();
        let mut hits = Hits(Vec::from_iter(hits));
        hits.0.sort_unstable();
        let problem = match () {
            () if total == 0 => "holds no address".to_owned(),
            () if hits.0.is_empty() => format!(
                "has no address in the code of {}: it is a trace of another program, or --column is wrong",
                self.name
            ),
            () if 2 * steps > total && !self.fits(&hits) => format!(
                "enters the blocks of {} in their middle: it is a trace of another program, or of another build",
                self.name
            ),
            () => return Ok(hits),
        };
        Err(Failure::input(format!("{name} {problem}")))
    }

    fn fits(&self, hits: &Hits) -> bool {
        let runs = self
            .records
            .iter()
            .flat_map(|record| &record.terms)
            .map(|term| &term.run);
        let firsts =
            Vec::from_iter(runs.filter_map(|run| Some(hits.within(run).first()?.0 == run.start)));
        firsts.iter().filter(|&&is_start| is_start).count() as f64
            >= ENTERED_AT_START * firsts.len() as f64
    }
}

fn address_in(line: &[u8], column: usize) -> Option<u64> {
    // An empty cell between commas is a column too.
    let mut columns = line.split(|&byte| byte == b',').flat_map(|cell| {
        let words = cell.trim_ascii().split(u8::is_ascii_whitespace);
        words.filter(|word| !word.is_empty() || cell.trim_ascii().is_empty())
    });
    let word = str::from_utf8(columns.nth(column - 1)?)
        .ok()?
        .trim_end_matches(':');
    u64::from_str_radix(
        word.strip_prefix("0x")
            .or(word.strip_prefix("0X"))
            .unwrap_or(word),
        16,
    )
    .ok()
}

impl Hits {
    fn within(&self, run: &Range<u64>) -> &[(u64, u64)] {
        let rest = &self.0[self.0.partition_point(|hit| hit.0 < run.start)..];
        &rest[..rest.partition_point(|hit| hit.0 < run.end)]
    }

    /// The mean over the instructions that were seen, which evens out samples.
    fn count_of(&self, run: &Range<u64>) -> u64 {
        let seen = self.within(run);
        seen.iter()
            .map(|hit| hit.1)
            .sum::<u64>()
            .checked_div(seen.len() as u64)
            .unwrap_or(0)
    }
}
