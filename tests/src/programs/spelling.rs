//! How each family of instruction sets writes the steps that give a program its shape.

use tdopt_asm::machine::{Reg, RegSet, Target};

/// A comparison, by its names in RISC-V and in AArch64.
pub(super) type Condition = (&'static str, &'static str);

pub(super) const EQUAL: Condition = ("eq", "eq");
pub(super) const NOT_EQUAL: Condition = ("ne", "ne");
pub(super) const LESS: Condition = ("lt", "lt");
pub(super) const NOT_LESS: Condition = ("ge", "ge");
pub(super) const BELOW: Condition = ("ltu", "lo");
pub(super) const NOT_BELOW: Condition = ("geu", "hs");
pub(super) const CONDITIONS: [Condition; 6] = [EQUAL, NOT_EQUAL, LESS, NOT_LESS, BELOW, NOT_BELOW];

#[derive(Clone, Copy)]
pub(super) enum Access {
    Load,
    LoadSigned,
    Store,
}

#[derive(Clone, Copy)]
pub(super) struct Spelling<'t> {
    target: &'t Target,
    pub is_arm: bool,
    pub word: i64,
}

impl<'t> Spelling<'t> {
    pub fn new(target: &'t Target) -> Spelling<'t> {
        Spelling {
            target,
            is_arm: target.isa.name == "aarch64",
            word: target.word_bytes().into(),
        }
    }

    /// The integer registers that a function may use for values.
    pub fn registers(self) -> RegSet {
        let isa = self.target.isa;
        isa[self.target.address_bank().unwrap().class].set
            - RegSet::of(isa.convention.return_address)
    }

    pub fn arguments(self) -> Vec<Reg> {
        let prefix = if self.is_arm { "x" } else { "a" };
        (0..8)
            .map(|index| {
                self.target
                    .register(format!("{prefix}{index}").as_bytes())
                    .unwrap()
            })
            .collect()
    }

    pub fn name(self, reg: Reg) -> &'static str {
        self.target.register_name(reg)
    }

    fn either(self, riscv: String, arm: String) -> String {
        if self.is_arm { arm } else { riscv }
    }

    pub fn constant(self, to: Reg, value: i64) -> String {
        let to = self.name(to);
        if !self.is_arm {
            return format!("li {to}, {}", value as i32);
        }
        if (-0x10000..0x10000).contains(&value) {
            return format!("mov {to}, #{value}");
        }
        let part = |place: i64| value >> place & 0xffff;
        let places = [16, 32, 48].into_iter().filter(|&place| part(place) != 0);
        let rest: String = places
            .map(|place| format!("\nmovk {to}, #{}, lsl #{place}", part(place)))
            .collect();
        format!("mov {to}, #{}{rest}", part(0))
    }

    pub fn copy(self, to: Reg, from: Reg) -> String {
        format!(
            "{} {}, {}",
            if self.is_arm { "mov" } else { "mv" },
            self.name(to),
            self.name(from)
        )
    }

    pub fn add_number(self, to: Reg, from: Reg, amount: i64) -> String {
        let (to, from, verb) = (
            self.name(to),
            self.name(from),
            if amount < 0 { "sub" } else { "add" },
        );
        self.either(
            format!("addi {to}, {from}, {amount}"),
            format!("{verb} {to}, {from}, #{}", amount.abs()),
        )
    }

    /// `add`, `sub`, `mul` or `xor`.
    pub fn binary(self, verb: &str, to: Reg, left: Reg, right: Reg) -> String {
        let verb = if self.is_arm && verb == "xor" {
            "eor"
        } else {
            verb
        };
        format!(
            "{verb} {}, {}, {}",
            self.name(to),
            self.name(left),
            self.name(right)
        )
    }

    fn with_number(self, verbs: [&str; 2], to: Reg, from: Reg, number: i64) -> String {
        format!(
            "{} {}, {}, {number}",
            verbs[usize::from(self.is_arm)],
            self.name(to),
            self.name(from)
        )
    }

    pub fn shift_left(self, to: Reg, from: Reg, bits: i64) -> String {
        self.with_number(["slli", "lsl"], to, from, bits)
    }

    pub fn shift_right(self, to: Reg, from: Reg, bits: i64) -> String {
        self.with_number(["srli", "lsr"], to, from, bits)
    }

    pub fn mask(self, to: Reg, from: Reg, mask: i64) -> String {
        self.with_number(["andi", "and"], to, from, mask)
    }

    pub fn address(self, to: Reg, symbol: &str, is_relative: bool) -> String {
        let name = self.name(to);
        match self.is_arm {
            false if is_relative => format!("lla {name}, {symbol}"),
            false => format!(
                "{}\naddi {name}, {name}, %lo({symbol})",
                self.upper(to, symbol)
            ),
            true => format!(
                "{}\nadd {name}, {name}, :lo12:{symbol}",
                self.upper(to, symbol)
            ),
        }
    }

    pub fn upper(self, to: Reg, symbol: &str) -> String {
        let to = self.name(to);
        self.either(
            format!("lui {to}, %hi({symbol})"),
            format!("adrp {to}, {symbol}"),
        )
    }

    /// The offset that completes `upper`.
    pub fn lower(self, symbol: &str) -> String {
        self.either(format!("%lo({symbol})"), format!(":lo12:{symbol}"))
    }

    pub fn place(self, base: Reg, offset: impl std::fmt::Display) -> String {
        let base = self.name(base);
        self.either(format!("{offset}({base})"), format!("[{base}, {offset}]"))
    }

    pub fn access(self, access: Access, bytes: i64, data: Reg, place: &str) -> String {
        let (size, data, is_whole) = (bytes.ilog2() as usize, self.name(data), bytes == self.word);
        let (letter, suffix) = (["b", "h", "w", "d"][size], ["b", "h", "", ""][size]);
        let view = if is_whole {
            data.to_owned()
        } else {
            data.replace('x', "w")
        };
        match access {
            Access::Store => self.either(
                format!("s{letter} {data}, {place}"),
                format!("str{suffix} {view}, {place}"),
            ),
            _ if is_whole => self.either(
                format!("l{letter} {data}, {place}"),
                format!("ldr {data}, {place}"),
            ),
            Access::Load => self.either(
                format!("l{letter}u {data}, {place}"),
                format!("ldr{suffix} {view}, {place}"),
            ),
            Access::LoadSigned => self.either(
                format!("l{letter} {data}, {place}"),
                format!("ldrs{letter} {data}, {place}"),
            ),
        }
    }

    pub fn load_word(self, to: Reg, base: Reg, offset: i64) -> String {
        self.access(Access::Load, self.word, to, &self.place(base, offset))
    }

    pub fn store_word(self, from: Reg, base: Reg, offset: i64) -> String {
        self.access(Access::Store, self.word, from, &self.place(base, offset))
    }

    pub fn branch(self, condition: Condition, left: Reg, right: Reg, label: &str) -> String {
        let (left, right) = (self.name(left), self.name(right));
        self.either(
            format!("b{} {left}, {right}, {label}", condition.0),
            format!("cmp {left}, {right}\nb.{} {label}", condition.1),
        )
    }

    pub fn branch_on_zero(self, is_zero: bool, reg: Reg, label: &str) -> String {
        let verb =
            [["bnez", "beqz"], ["cbnz", "cbz"]][usize::from(self.is_arm)][usize::from(is_zero)];
        format!("{verb} {}, {label}", self.name(reg))
    }

    pub fn jump(self, label: &str) -> String {
        self.either(format!("j {label}"), format!("b {label}"))
    }

    pub fn call(self, name: &str) -> String {
        self.either(format!("call {name}"), format!("bl {name}"))
    }

    pub fn call_register(self, reg: Reg) -> String {
        self.either(
            format!("jalr {}", self.name(reg)),
            format!("blr {}", self.name(reg)),
        )
    }

    pub fn tail_call(self, name: &str) -> String {
        self.either(format!("tail {name}"), format!("b {name}"))
    }

    pub fn system_call(self, number: u32) -> String {
        self.either(
            format!("li a7, {number}\necall"),
            format!("mov x8, #{number}\nsvc #0"),
        )
    }

    /// Overwrites all that a callee may, but for its result.
    pub fn spoil(self, result: Reg) -> String {
        let spoilt = (self.registers() & self.target.call_clobbers) - RegSet::of(result);
        let lines = spoilt
            .iter()
            .map(|reg| self.constant(reg, -1000 - i64::from(reg.0)));
        let flags = self
            .is_arm
            .then(|| format!("cmp {}, #0", self.name(result)));
        lines.chain(flags).collect::<Vec<_>>().join("\n")
    }

    /// Jumps to the case that `index` counts to, as gcc does. `labels` are free for the table's use.
    pub fn switch(self, index: Reg, scratch: Reg, labels: [&str; 2], cases: &[String]) -> String {
        let ([table, base], (i, s)) = (labels, (self.name(index), self.name(scratch)));
        let (address, narrow) = (
            self.address(scratch, table, self.word == 8),
            s.replace('x', "w"),
        );
        let scale = format!("slli {i}, {i}, 2\nadd {i}, {i}, {s}\nlw {i}, 0({i})");
        let (jump, entry): (_, &dyn Fn(&String) -> String) = match (self.is_arm, self.word) {
            (true, _) => (
                format!(
                    "ldrb {narrow}, [{s}, {}, uxtw]\nadr {i}, {base}\nadd {s}, {i}, {narrow}, sxtb #2\nbr {s}\n{base}:",
                    i.replace('x', "w")
                ),
                &|case| format!(".byte ({case} - {base}) / 4\n"),
            ),
            (false, 4) => (format!("{scale}\njr {i}"), &|case| {
                format!(".word {case}\n")
            }),
            (false, _) => (format!("{scale}\nadd {i}, {i}, {s}\njr {i}"), &|case| {
                format!(".word {case}-{table}\n")
            }),
        };
        let entries: String = cases.iter().map(entry).collect();
        format!("{address}\n{jump}\n.section .rodata\n.align 2\n{table}:\n{entries}.text")
    }
}
