//! One loop, in many spellings, with a program that calls it at the edges of its counter's range.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    RiscV { register_bits: u32 },
    AArch64,
}

/// When the loop goes on: `Short` while the counter has not reached the limit, `Within` up to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    Different,
    Short { is_signed: bool },
    Within { is_signed: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Top,
    /// At the bottom, of the value before its step or after it.
    OldValue,
    NewValue,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Body {
    Pointer,
    /// It computes with the counter, which is also read after the loop.
    ReadsCounter,
    Indexed,
    Product,
    EarlyExit,
    InvariantBranch,
    FirstIteration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bounds {
    Arguments,
    Start(i64),
    Limit(i64),
    Both(i64, i64),
    /// The limit is the start plus eight steps for each that the argument says.
    Multiple,
}

#[derive(Clone, Copy, Debug)]
pub struct Kernel {
    pub dialect: Dialect,
    pub bits: u32,
    pub step: i64,
    pub test: Test,
    pub place: Place,
    pub body: Body,
    pub bounds: Bounds,
}

const MOST_ITERATIONS: u32 = 70;

impl Kernel {
    pub fn wrapped(&self, value: i64) -> i64 {
        value << (64 - self.bits) >> (64 - self.bits)
    }

    /// The numbers at which a comparison wraps, and a plain one.
    pub fn edges(&self) -> [i64; 7] {
        let lowest = i64::MIN >> (64 - self.bits);
        [0, 2, -1, 1000, lowest, lowest + 3, !lowest]
    }

    fn stays(&self, value: i64, limit: i64) -> bool {
        let order = match self.test {
            Test::Short { is_signed: false } | Test::Within { is_signed: false } => {
                (value as u64).cmp(&(limit as u64))
            }
            _ => value.cmp(&limit),
        };
        let order = if self.step > 0 {
            order
        } else {
            order.reverse()
        };
        match self.test {
            Test::Different => order.is_ne(),
            Test::Short { .. } => order.is_lt(),
            Test::Within { .. } => order.is_le(),
        }
    }

    fn ends_soon(&self, start: i64, limit: i64) -> bool {
        let first = i64::from(self.place == Place::NewValue);
        let mut values = (first..MOST_ITERATIONS.into())
            .map(|iteration| self.wrapped(start.wrapping_add(iteration * self.step)));
        values.any(|value| !self.stays(value, limit))
    }

    /// The start and limit of each call: counts from none to past twice the largest factor.
    pub fn calls(&self) -> Vec<(i64, i64)> {
        let spans = || {
            (-1..=18)
                .chain([33])
                .flat_map(|iterations| [iterations * self.step, iterations * self.step + 1])
        };
        let up_to = |limit: i64| spans().map(move |span| (limit.wrapping_sub(span), limit));
        let calls: Vec<(i64, i64)> = match self.bounds {
            Bounds::Arguments => self.edges().into_iter().flat_map(up_to).collect(),
            Bounds::Limit(limit) => up_to(limit).collect(),
            Bounds::Start(start) => spans()
                .map(|span| (start, start.wrapping_add(span)))
                .collect(),
            Bounds::Both(start, limit) => vec![(start, limit); 2],
            Bounds::Multiple => {
                let all = self
                    .edges()
                    .into_iter()
                    .flat_map(|start| (0..4).map(move |eights| (start, eights)));
                let limit = |start: i64, eights: i64| {
                    self.wrapped(start.wrapping_add(8 * eights * self.step))
                };
                return all
                    .filter(|&(start, eights)| self.ends_soon(start, limit(start, eights)))
                    .collect();
            }
        };
        let wrapped = calls
            .into_iter()
            .map(|(start, limit)| (self.wrapped(start), self.wrapped(limit)));
        wrapped
            .filter(|&(start, limit)| self.ends_soon(start, limit))
            .collect()
    }

    /// `kernel(start, limit, words, mode)`, which changes the words and returns a checksum.
    pub fn text(&self) -> String {
        let [prologue, body, step, test_old, test_new, leave, epilogue] = match self.dialect {
            Dialect::RiscV { register_bits } => self.riscv(register_bits),
            Dialect::AArch64 => self.aarch64(),
        };
        let iteration = match self.place {
            Place::Top => format!(
                "{leave}; {body}; {step}; {} .Lloop",
                if self.dialect == Dialect::AArch64 {
                    "b"
                } else {
                    "j"
                }
            ),
            Place::OldValue => format!("{body}; {test_old}"),
            Place::NewValue => format!("{body}; {step}; {test_new}"),
        };
        format!(".globl kernel; .type kernel, @function; kernel:; {prologue}; .Lloop:; {iteration}; .Ldone:; {epilogue}; .size kernel, .-kernel\n").replace("; ", "\n")
    }

    /// The conditions on which it stays and leaves, from a table of those for rising counters.
    fn conditions(&self, table: [&'static str; 10]) -> (&'static str, &'static str) {
        let row = |is_signed: bool| if is_signed { 2 } else { 6 };
        let falls = 2 * usize::from(self.step < 0);
        match self.test {
            Test::Different => (table[0], table[1]),
            Test::Short { is_signed } => (
                table[row(is_signed) + falls],
                table[row(is_signed) + falls + 1],
            ),
            Test::Within { is_signed } => (
                table[row(is_signed) + 3 - falls],
                table[row(is_signed) + 2 - falls],
            ),
        }
    }

    /// A zero that nothing reads would be taken for a wipe.
    fn first_flag(&self) -> u8 {
        u8::from(!matches!(self.body, Body::FirstIteration))
    }

    fn set_bounds(&self, set: impl Fn(u32, i64) -> String, multiple: String) -> String {
        match self.bounds {
            Bounds::Arguments => String::new(),
            Bounds::Start(start) => set(0, start),
            Bounds::Limit(limit) => set(1, limit),
            Bounds::Both(start, limit) => set(0, start) + &set(1, limit),
            Bounds::Multiple => multiple,
        }
    }

    fn riscv(&self, register_bits: u32) -> [String; 7] {
        let w = if self.bits < register_bits { "w" } else { "" };
        let (stays, leaves) = self.conditions([
            "ne", "eq", "lt", "ge", "gt", "le", "ltu", "geu", "gtu", "leu",
        ]);
        let multiple = format!(
            "li t0, {}; mul a1, a1, t0; add{w} a1, a0, a1; ",
            8 * self.step
        );
        let bounds = self.set_bounds(
            |register, value| format!("li a{register}, {value}; "),
            multiple,
        );
        let mix = "slli t1, a4, 1; add a4, t1, t0";
        let body = match self.body {
            Body::Pointer => format!("lw t0, 0(a2); addi a2, a2, 4; {mix}; sw a4, -4(a2)"),
            Body::ReadsCounter => format!("lw t0, 0(a2); xor t0, t0, a0; {mix}; addi a2, a2, 4"),
            Body::Indexed => format!(
                "slli t2, a5, 2; add t2, a2, t2; lw t0, 4(t2); {mix}; sw a4, 0(t2); addi a5, a5, 1"
            ),
            Body::Product => format!(
                "mul t2, a5, a3; slli t2, t2, 2; add t2, t2, a2; lw t0, 0(t2); {mix}; addi a5, a5, 1"
            ),
            Body::EarlyExit => format!(
                "lw t0, 0(a2); addi a2, a2, 4; {mix}; andi t0, a4, 31; beqz t0, .Ldone; sw a4, -4(a2)"
            ),
            Body::InvariantBranch => format!(
                "lw t0, 0(a2); beqz a3, .Lskip; sw a4, 0(a2); .Lskip:; {mix}; addi a2, a2, 4"
            ),
            Body::FirstIteration => format!(
                "lw t0, 0(a2); bnez a5, .Lskip; sw a4, 0(a2); .Lskip:; li a5, 1; {mix}; addi a2, a2, 4"
            ),
        };
        let step = format!("addi{w} a0, a0, {}", self.step);
        let results = if self.body == Body::ReadsCounter || self.body == Body::EarlyExit {
            "add a4, a4, a0; add a4, a4, a2; sub a4, a4, a6; "
        } else {
            ""
        };
        [
            format!("{bounds}li a4, 7; li a5, {}; mv a6, a2", self.first_flag()),
            body,
            step.clone(),
            format!("mv t3, a0; {step}; b{stays} t3, a1, .Lloop"),
            format!("b{stays} a0, a1, .Lloop"),
            format!("b{leaves} a0, a1, .Ldone"),
            format!("{results}mv a0, a4; ret"),
        ]
    }

    fn aarch64(&self) -> [String; 7] {
        let r = if self.bits == 32 { "w" } else { "x" };
        let (stays, leaves) =
            self.conditions(["ne", "eq", "lt", "ge", "gt", "le", "lo", "hs", "hi", "ls"]);
        let set = |register: u32, value: i64| {
            let part = |shift: u32| {
                format!(
                    "mov{} {r}{register}, #{}, lsl #{shift}; ",
                    if shift == 0 { "z" } else { "k" },
                    value >> shift & 0xffff
                )
            };
            (0..self.bits).step_by(16).map(part).collect()
        };
        let bounds = self.set_bounds(
            set,
            format!(
                "mov {r}7, #{}; mul {r}1, {r}1, {r}7; add {r}1, {r}0, {r}1; ",
                8 * self.step
            ),
        );
        let mix = "add w4, w7, w4, lsl #1";
        let body = match self.body {
            Body::Pointer => format!("ldr w7, [x2], #4; {mix}; str w4, [x2, #-4]"),
            Body::ReadsCounter => format!("ldr w7, [x2, #4]!; eor w7, w7, w0; {mix}"),
            Body::Indexed => {
                format!("ldr w7, [x2, x5, lsl #2]; {mix}; str w4, [x2, x5, lsl #2]; add x5, x5, #1")
            }
            Body::Product => format!(
                "mul x8, x5, x3; add x8, x2, x8, lsl #2; ldr w7, [x8]; {mix}; add x5, x5, #1"
            ),
            Body::EarlyExit => {
                format!("ldr w7, [x2], #4; {mix}; tst w4, #31; b.eq .Ldone; str w4, [x2, #-4]")
            }
            Body::InvariantBranch => format!(
                "ldr w7, [x2]; cmp x3, #0; b.eq .Lskip; str w4, [x2]; .Lskip:; {mix}; add x2, x2, #4"
            ),
            Body::FirstIteration => format!(
                "ldr w7, [x2]; cbnz x5, .Lskip; str w4, [x2]; .Lskip:; mov x5, #1; {mix}; add x2, x2, #4"
            ),
        };
        let step = format!(
            "{} {r}0, {r}0, #{}",
            if self.step > 0 { "add" } else { "sub" },
            self.step.abs()
        );
        let results = if self.body == Body::ReadsCounter || self.body == Body::EarlyExit {
            "add w4, w4, w0; add w4, w4, w2; sub w4, w4, w6; "
        } else {
            ""
        };
        [
            format!(
                "{bounds}mov w4, #7; mov x5, #{}; mov x6, x2",
                self.first_flag()
            ),
            body,
            step.clone(),
            format!("cmp {r}0, {r}1; {step}; b.{stays} .Lloop"),
            format!("cmp {r}0, {r}1; b.{stays} .Lloop"),
            format!("cmp {r}0, {r}1; b.{leaves} .Ldone"),
            format!("{results}mov w0, w4; ret"),
        ]
    }

    /// Makes the calls, and prints their results and the words.
    pub fn driver(&self) -> String {
        let calls = self.calls();
        let (count, bytes) = (calls.len(), 24 * calls.len() + 1024);
        let code = match self.dialect {
            Dialect::RiscV { register_bits } => {
                let load = if register_bits == 64 { "ld" } else { "lw" };
                format!(
                    "lla s0, calls; li s1, {count}; 1:; {load} a0, 0(s0); {load} a1, 8(s0); lla a2, words; andi a3, s1, 1; call kernel; sw a0, 16(s0); \
                     addi s0, s0, 24; addi s1, s1, -1; bnez s1, 1b; li a0, 1; lla a1, words; li a2, {bytes}; li a7, 64; ecall; li a0, 0; li a7, 93; ecall"
                )
            }
            Dialect::AArch64 => format!(
                "adr x19, calls; mov x20, #{count}; 1:; ldp x0, x1, [x19]; adr x2, words; and x3, x20, #1; bl kernel; str w0, [x19, #16]; \
                 add x19, x19, #24; subs x20, x20, #1; b.ne 1b; mov x0, #1; adr x1, words; mov x2, #{bytes}; mov x8, #64; svc #0; mov x0, #0; mov x8, #93; svc #0"
            ),
        };
        let words: String = (1..=256u32)
            .map(|word| format!(".4byte {}; ", word.wrapping_mul(0x9e37_79b9) >> 7))
            .collect();
        let table: String = calls
            .iter()
            .map(|(start, limit)| format!(".8byte {start:#x}, {limit:#x}, 0; "))
            .collect();
        format!(".globl _start; _start:; {code}; .data; .balign 8; words:; {words}calls:; {table}")
            .replace("; ", "\n")
    }
}
