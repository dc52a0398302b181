//! Random programs that end, and whose output the safety contract obliges tdopt to keep.
//!
//! They are valid by construction. Between statements, every register in a function's `values`
//! holds a number that does not depend on any address. A statement that needs a register for a
//! pointer or a counter borrows one, and gives it a number again. So any statement can be left
//! out, which is how a failing program is reduced.
//!
//! The public modules write single functions that aim at one pass's edge cases.

mod calls;
mod control;
pub mod counted_loop;
mod function;
pub mod idioms;
mod spelling;
mod statements;
pub mod stream;

use crate::operands::Dice;
use function::{Body, Callee, Linkage};
use spelling::Spelling;
use std::ops::Range;
use tdopt_asm::machine::{Reg, Target};

/// Every pointer that a function gets has this many bytes after it.
const REGION: i64 = 192;

/// Each array has room for a region from any of its first few words.
const ARRAY_BYTES: i64 = REGION + 32;

/// Trip counts: none, one, and around the usual unroll factors.
const COUNTS: [i64; 14] = [0, 0, 1, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17];
const MAX_COUNT: u64 = 17;

/// Far more instructions than any of the programs runs.
pub const MAX_STEPS: u64 = 20_000_000;

/// How many programs to try for each target. `TDOPT_CASES` raises it.
pub fn case_count() -> u64 {
    std::env::var("TDOPT_CASES").map_or(12, |count| count.parse().expect("TDOPT_CASES is a number"))
}

/// Lines of assembly, some runs of which may be left out.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    lines: Vec<String>,
    optional: Vec<Range<usize>>,
}

impl Listing {
    pub fn text(&self) -> String {
        let kept = self.lines.iter().filter(|line| !line.is_empty());
        let indent = |line: &str| {
            if line.contains(':') && !line.contains(' ') {
                ""
            } else {
                "\t"
            }
        };
        kept.map(|line| format!("{}{line}\n", indent(line)))
            .collect()
    }

    /// Leaves out all that it can while `still_fails` holds.
    pub fn reduce(&mut self, mut still_fails: impl FnMut(&str) -> bool) {
        self.optional
            .sort_by_key(|range| std::cmp::Reverse(range.len()));
        let mut has_shrunk = true;
        while std::mem::take(&mut has_shrunk) {
            for range in self.optional.clone() {
                let mut smaller = self.clone();
                smaller.lines[range].fill(String::new());
                if smaller.lines != self.lines && still_fails(&smaller.text()) {
                    (*self, has_shrunk) = (smaller, true);
                }
            }
        }
    }

    fn push(&mut self, lines: impl AsRef<str>) {
        self.lines.extend(lines.as_ref().lines().map(str::to_owned));
    }
}

pub struct Program {
    /// The file to optimize.
    pub subject: Listing,
    /// `_start`, and functions that the subject can only know by the calling convention.
    pub support: String,
}

/// What all the functions of a program share.
struct Context<'t> {
    target: &'t Target,
    spelling: Spelling<'t>,
    dice: Dice,
    arithmetic: statements::Arithmetic,
    is_hand_written: bool,
    /// Its functions say that they may be inlined, and may make tail calls.
    has_facts: bool,
    labels: usize,
}

pub fn generate(target: &Target, seed: u64) -> Program {
    let mut dice = Dice::seeded(seed);
    let is_hand_written = dice.one_in(3);
    let mut context = Context {
        target,
        spelling: Spelling::new(target),
        is_hand_written,
        has_facts: !is_hand_written && !dice.one_in(4),
        dice,
        arithmetic: statements::Arithmetic::new(target),
        labels: 0,
    };
    let (mut subject, mut support) = (Listing::default(), Listing::default());
    let mut callees = vec![Body::write(
        &mut context,
        &mut support,
        "outside",
        Linkage::External,
        &[],
    )];
    let mut entries = Vec::new();
    let count = 1 + context.dice.below(5);
    for index in 0..count {
        let private = if context.is_hand_written {
            Linkage::Private
        } else {
            Linkage::Local
        };
        let linkage = match index + 1 == count {
            true => Linkage::Global,
            false => context
                .dice
                .pick(&[Linkage::Local, private, Linkage::Global, Linkage::Weak]),
        };
        // A twin has the same instructions under another name.
        let is_shown = matches!(linkage, Linkage::Global | Linkage::Weak);
        let has_twin = !is_shown && context.dice.one_in(3);
        let (dice, earlier) = (context.dice.clone(), callees.clone());
        for letter in &["f", "twin"][..1 + usize::from(has_twin)] {
            let (start, name) = (subject.lines.len(), format!("{letter}{index}"));
            context.dice = dice.clone();
            let function = Body::write(&mut context, &mut subject, &name, linkage, &earlier);
            subject.optional.push(start..subject.lines.len());
            entries.extend(is_shown.then(|| function.clone()));
            callees.push(function);
        }
    }
    context.array(&mut subject, ".data", "own");
    context.array(&mut subject, ".section .rodata", "constants");
    if !context.is_hand_written {
        subject.push(".ident \"GCC: (GNU) 12.2.0\"");
    }
    context.start(&mut support, &entries);
    Program {
        subject,
        support: support.text(),
    }
}

impl Context<'_> {
    fn array(&mut self, listing: &mut Listing, section: &str, name: &str) {
        let words: Vec<String> = (0..ARRAY_BYTES / 8)
            .map(|_| format!("{:#x}", self.dice.number()))
            .collect();
        listing.push(format!(
            "{section}\n.p2align 4\n{name}:\n.8byte {}",
            words.join(",")
        ));
    }

    /// Calls each entry a few times, and prints a checksum of its results, of the registers that it
    /// must preserve and of the shared array.
    fn start(&mut self, listing: &mut Listing, entries: &[Callee]) {
        let (spell, sp) = (self.spelling, self.target.stack_pointer());
        let (arguments, word) = (spell.arguments(), spell.word);
        let [first, second, third] = [arguments[0], arguments[1], arguments[2]];
        let saved: Vec<Reg> = (spell.registers() & self.target.isa.convention.preserved)
            .iter()
            .collect();
        // An entry that the reduction has left out does nothing.
        for entry in entries {
            listing.push(format!(".weak {}", entry.name));
        }
        listing.push(".text\n.globl _start\n_start:");
        listing.push(spell.add_number(sp, sp, -64));
        listing.push(spell.address(first, "stack", false));
        listing.push(spell.add_number(second, sp, 0));
        listing.push(spell.store_word(second, first, 0));
        for entry in entries.iter().flat_map(|entry| [entry; 3]) {
            let skip = self.label_name();
            listing.push(spell.address(first, &entry.name, true));
            listing.push(spell.branch_on_zero(true, first, &skip));
            for &reg in saved.iter().chain(&arguments[2..]) {
                listing.push(spell.constant(reg, self.dice.number()));
            }
            for slot in 0..64 / word {
                listing.push(spell.constant(first, self.dice.number()));
                listing.push(spell.store_word(first, sp, slot * word));
            }
            listing.push(spell.address(
                first,
                &format!("shared+{}", 8 * self.dice.below(4)),
                false,
            ));
            listing.push(spell.constant(second, self.dice.pick(&COUNTS)));
            listing.push(format!(
                "{}\n{}",
                spell.call(&entry.name),
                spell.call("record")
            ));
            for reg in &saved {
                listing.push(format!(
                    "{}\n{}",
                    spell.add_number(first, *reg, 0),
                    spell.call("record")
                ));
            }
            listing.push(format!("{skip}:"));
        }
        listing.push(spell.address(first, "stack", false));
        listing.push(spell.load_word(first, first, 0));
        listing.push(spell.add_number(second, sp, 0));
        listing.push(spell.binary("sub", first, first, second));
        listing.push(spell.call("record"));
        for offset in (0..ARRAY_BYTES).step_by(word as usize) {
            listing.push(spell.address(first, "shared", false));
            listing.push(format!(
                "{}\n{}",
                spell.load_word(first, first, offset),
                spell.call("record")
            ));
        }
        listing.push(format!(
            "{}\n{}",
            spell.constant(first, 1),
            spell.address(second, "checksum", false)
        ));
        listing.push(format!(
            "{}\n{}",
            spell.constant(third, word),
            spell.system_call(64)
        ));
        listing.push(format!(
            "{}\n{}",
            spell.constant(first, 0),
            spell.system_call(93)
        ));

        // `exchange` records the word at a pointer and changes it; `record` adds to the checksum.
        listing.push(".globl exchange, record\nexchange:");
        listing.push(format!(
            "{}\n{}",
            spell.load_word(second, first, 0),
            spell.add_number(third, second, 77)
        ));
        listing.push(format!(
            "{}\n{}",
            spell.store_word(third, first, 0),
            spell.add_number(first, second, 0)
        ));
        listing.push(format!(
            "record:\n{}",
            spell.address(second, "checksum", false)
        ));
        listing.push(format!(
            "{}\n{}",
            spell.load_word(third, second, 0),
            spell.binary("add", first, first, third)
        ));
        listing.push(format!(
            "{}\n{}",
            spell.constant(third, 0x2c1b_3c6d),
            spell.binary("mul", first, first, third)
        ));
        listing.push(format!(
            "{}\n{}",
            spell.shift_right(third, first, 15),
            spell.binary("xor", first, first, third)
        ));
        listing.push(spell.store_word(first, second, 0));
        listing.push(spell.spoil(first));
        listing.push("ret\n.globl shared");
        self.array(listing, ".data", "shared");
        listing.push("checksum:\n.8byte 0\nstack:\n.8byte 0");
    }

    fn label_name(&mut self) -> String {
        self.labels += 1;
        format!(".L{}", self.labels)
    }
}
