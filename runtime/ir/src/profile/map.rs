//! The map from a program's addresses to its functions' counts, which a section that is not loaded holds.
//!
//! Each function has a record: a version, the bytes of an address, its name with a NUL, its shape in 8
//! bytes, and its number of instructions and of terms in 4 each. A term is the addresses of a run of
//! instructions and of its end, a kind in 1 byte, a block in 4 and a signed factor in 4. It adds so many
//! times the run's count to that block's counter of that kind.

use super::{Counts, Key, Profile};
use std::fmt::Write;
use std::ops::Range;

/// Linkers keep what is named like debug information, and let it keep no code alive.
pub const SECTION: &str = ".debug_tdopt";
const VERSION: u8 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Counter {
    Work,
    Block,
    BranchRuns,
    BranchTaken,
}

const COUNTERS: [Counter; 4] = [
    Counter::Work,
    Counter::Block,
    Counter::BranchRuns,
    Counter::BranchTaken,
];

pub struct Term<Place> {
    pub run: Range<Place>,
    pub counter: Counter,
    pub block: u32,
    pub factor: i32,
}

pub struct Record<Place> {
    pub key: Key,
    pub instructions: u32,
    pub terms: Vec<Term<Place>>,
}

/// The directives that make a map, whose places are labels.
pub fn write(records: &[Record<String>], address_bytes: u8) -> String {
    let mut text = format!("\t.pushsection\t{SECTION},\"\"\n");
    for Record {
        key: (name, shape),
        instructions,
        terms,
    } in records
    {
        let bytes = [VERSION, address_bytes]
            .into_iter()
            .chain(name.bytes())
            .chain([0]);
        _ = writeln!(
            text,
            "\t.byte\t{}",
            Vec::from_iter(bytes.map(|byte| byte.to_string())).join(",")
        );
        _ = writeln!(
            text,
            "\t.8byte\t{shape:#x}\n\t.4byte\t{instructions},{}",
            terms.len()
        );
        for Term {
            run,
            counter,
            block,
            factor,
        } in terms
        {
            _ = writeln!(
                text,
                "\t.{address_bytes}byte\t{},{}\n\t.byte\t{}\n\t.4byte\t{block},{factor}",
                run.start, run.end, *counter as u8
            );
        }
    }
    text + "\t.popsection\n"
}

/// `None` if it is damaged, or of another version.
pub fn read(mut bytes: &[u8], is_big_endian: bool) -> Option<Vec<Record<u64>>> {
    let number = |bytes: &mut &[u8], size: u64| {
        let own = bytes.split_off(..size as usize)?;
        let append = |number: u64, byte: &u8| number << 8 | u64::from(*byte);
        Some(if is_big_endian {
            own.iter().fold(0, append)
        } else {
            own.iter().rev().fold(0, append)
        })
    };
    let (rest, mut records) = (&mut bytes, Vec::new());
    while !rest.is_empty() {
        (number(rest, 1)? == u64::from(VERSION)).then_some(())?;
        let address_bytes = number(rest, 1)?;
        let name = rest.split_off(..=memchr::memchr(0, rest)?)?;
        let key = (
            String::from_utf8_lossy(&name[..name.len() - 1]).into_owned(),
            number(rest, 8)?,
        );
        let (instructions, count) = (number(rest, 4)? as u32, number(rest, 4)?);
        let term = |_| {
            Some(Term {
                run: number(rest, address_bytes)?..number(rest, address_bytes)?,
                counter: *COUNTERS.get(number(rest, 1)? as usize)?,
                block: number(rest, 4)? as u32,
                factor: number(rest, 4)? as i32,
            })
        };
        records.push(Record {
            key,
            instructions,
            terms: (0..count).map(term).collect::<Option<_>>()?,
        });
    }
    Some(records)
}

/// The profile in which each run of instructions ran as often as `count_of` says.
pub fn count(records: &[Record<u64>], count_of: impl Fn(&Range<u64>) -> u64) -> Profile {
    Profile::new(records.iter().map(|record| {
        let mut sums = std::collections::BTreeMap::<(Counter, u32), i128>::new();
        for term in &record.terms {
            *sums.entry((term.counter, term.block)).or_default() +=
                i128::from(term.factor) * i128::from(count_of(&term.run));
        }
        let mut counts = Counts {
            instructions: record.instructions.into(),
            ..Counts::default()
        };
        for ((counter, block), sum) in sums {
            let sum = sum.clamp(0, u64::MAX.into()) as u64;
            match counter {
                Counter::Work => counts.work = sum,
                Counter::Block => _ = counts.blocks.insert(block, sum),
                Counter::BranchRuns => counts.branches.entry(block).or_default()[0] = sum,
                Counter::BranchTaken => counts.branches.entry(block).or_default()[1] = sum,
            }
        }
        (record.key.clone(), counts)
    }))
}
