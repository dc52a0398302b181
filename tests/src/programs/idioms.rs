//! Short functions made of the shapes that selection's identities look for, and of near misses, with a
//! program that calls them on numbers at the edges of those shapes.

use crate::operands::Dice;
use crate::target;
use std::fmt::Write;

pub const FUNCTIONS: usize = 40;
pub const INPUTS: usize = 24;
/// Registers 0 to 3 hold values, 4 and 5 are temporary, and 6 points into a buffer.
const VALUES: usize = 4;
const POINTER: usize = 6;
const EDGES: [i64; 14] = [
    0, 1, -1, 2, 5, 127, 128, -128, -129, 255, 256, 32767, -32768, 65535,
];

struct Writer {
    dice: Dice,
    is_arm: bool,
    width: usize,
    /// The arithmetic is on the low 32 bits.
    is_narrow: bool,
    labels: usize,
    text: String,
}

impl Writer {
    fn line(&mut self, line: String) {
        writeln!(self.text, "\t{line}").unwrap();
    }

    fn reg(&self, number: usize) -> String {
        let letter = match (self.is_arm, self.is_narrow) {
            (false, _) => 'a',
            (true, false) => 'x',
            (true, true) => 'w',
        };
        format!("{letter}{number}")
    }

    fn bits(&self) -> usize {
        if self.is_narrow { 32 } else { self.width }
    }

    fn mnemonic(&self, op: &str) -> String {
        let renamed = [
            ("or", "orr"),
            ("xor", "eor"),
            ("sll", "lsl"),
            ("srl", "lsr"),
            ("sra", "asr"),
        ];
        match renamed.iter().find(|each| each.0 == op) {
            Some(each) if self.is_arm => each.1.to_owned(),
            _ if !self.is_arm && self.is_narrow && !["and", "or", "xor"].contains(&op) => {
                format!("{op}w")
            }
            _ => op.to_owned(),
        }
    }

    fn op(&mut self, op: &str, to: usize, left: usize, right: usize) {
        let [to, left, right] = [to, left, right].map(|each| self.reg(each));
        self.line(format!("{} {to}, {left}, {right}", self.mnemonic(op)));
    }

    fn shift(&mut self, op: &str, to: usize, from: usize, by: usize) {
        let (to, from, by) = (self.reg(to), self.reg(from), by % self.bits());
        self.line(format!("{} {to}, {from}, {by}", self.mnemonic(op)));
    }

    fn constant(&mut self, to: usize, value: i64) {
        if !self.is_arm {
            return self.line(format!("li a{to}, {}", value as i32));
        }
        self.line(format!("mov x{to}, {}", value as i16));
        if i64::from(value as i16) != value {
            self.line(format!("movk x{to}, {}, lsl 16", (value >> 16) as u16));
        }
    }

    fn with_number(&mut self, op: &str, to: usize, from: usize, number: i64) {
        self.constant(7, number);
        self.op(op, to, from, 7);
    }

    fn copy(&mut self, to: usize, from: usize) {
        self.line(match self.is_arm {
            true => format!("mov x{to}, x{from}"),
            false => format!("mv a{to}, a{from}"),
        });
    }

    fn access(&mut self, kind: usize, data: usize, base: usize, offset: i64) {
        let kinds = [
            ("lbu", "ldrb"),
            ("lh", "ldrsh"),
            ("lw", "ldr"),
            ("sb", "strb"),
            ("sw", "str"),
        ];
        self.line(match self.is_arm {
            true => format!("{} w{data}, [x{base}, {offset}]", kinds[kind].1),
            false => format!("{} a{data}, {offset}(a{base})", kinds[kind].0),
        });
    }

    fn step(&mut self, to: usize, from: usize, amount: i64) {
        let letter = if self.is_arm { 'x' } else { 'a' };
        self.line(format!("add {letter}{to}, {letter}{from}, {amount}"));
    }

    fn branch(&mut self, condition: &str, left: usize, right: usize, label: usize) {
        if !self.is_arm {
            return self.line(format!("b{condition} a{left}, a{right}, .L{label}"));
        }
        self.line(format!("cmp x{left}, x{right}"));
        let condition = condition.replace("ltu", "lo").replace("geu", "hs");
        self.line(format!("b.{condition} .L{label}"));
    }

    fn new_label(&mut self) -> usize {
        self.labels += 1;
        self.labels
    }

    fn place(&mut self, label: usize) {
        writeln!(self.text, ".L{label}:").unwrap();
    }

    /// Mostly no error, and sometimes one to either side.
    fn slip(&mut self) -> i64 {
        self.dice.pick(&[0, 0, 0, 0, 1, -1])
    }

    fn amount(&mut self) -> usize {
        let (any, bits) = (self.dice.below(self.bits()), self.bits());
        self.dice
            .pick(&[any, any, 1, 2, 8, 16, bits - 16, bits - 8, bits - 1])
    }

    fn field(&mut self) -> i64 {
        let (length, any) = (1 + self.dice.below(20), self.amount() % 32);
        ((1 << self.dice.pick(&[length, 8, 16])) - 1) << self.dice.pick(&[0, any])
    }

    fn arithmetic(&mut self, to: usize, a: usize, b: usize) {
        let (by, slip, bits) = (self.amount(), self.slip(), self.bits());
        let [join, down] =
            [&["or", "or", "xor", "add"][..], &["srl", "sra"]].map(|ops| self.dice.pick(ops));
        match self.dice.below(10) {
            0 => {
                let other = self.amount();
                let other = self.dice.pick(&[by, other]);
                self.shift("sll", 4, a, by);
                self.shift(down, to, 4, other);
            }
            1 => {
                let (field, op) = (self.field(), self.dice.pick(&["and", "and", "or", "xor"]));
                self.shift(down, 4, a, by);
                self.with_number(op, to, 4, field);
            }
            2 => {
                self.shift("sll", 4, a, by);
                let source = self.dice.pick(&[a, a, b]);
                self.shift(
                    down,
                    5,
                    source,
                    (2 * bits - by).wrapping_add_signed(slip as isize),
                );
                self.op(join, to, 4, 5);
            }
            3 => {
                let field = self.field();
                self.with_number("and", 4, a, !(field << (by % 32)) + slip);
                self.with_number("and", 5, b, field);
                self.shift("sll", 5, 5, by % 32);
                self.op(join, to, 4, 5);
            }
            4 => {
                let (op, addend) = (self.dice.pick(&["add", "sub"]), self.dice.below(VALUES));
                self.op("mul", 4, a, b);
                self.op(op, to, addend, 4);
            }
            5 => {
                self.op("add", 4, a, b);
                self.with_number("add", 4, 4, (1 << (by % 12) >> 1) + slip);
                self.shift(down, to, 4, by % 12);
            }
            6 => {
                self.shift(
                    "sra",
                    4,
                    a,
                    (bits - 1).wrapping_add_signed(slip.min(0) as isize),
                );
                let (first, second) =
                    self.dice
                        .pick(&[("xor", "sub"), ("add", "xor"), ("or", "and")]);
                self.op(first, 5, a, 4);
                self.op(second, to, 5, 4);
            }
            7 => {
                let (op, other) = (self.dice.pick(&["and", "or"]), self.dice.pick(&[a, b]));
                self.with_number("xor", 4, a, -1);
                let spread = self.dice.pick(&[0, bits - 1]);
                self.shift("sra", 4, 4, spread);
                self.op(op, to, other, 4);
            }
            8 => {
                self.constant(5, bits as i64 + slip);
                self.op("sub", 5, 5, b);
                self.op("sll", 4, a, b);
                self.op("srl", 5, a, 5);
                self.op(join, to, 4, 5);
            }
            _ => {
                self.shift("sll", 4, a, by);
                self.op(join, to, 4, b);
            }
        }
    }

    fn choice(&mut self, to: usize, other: usize) {
        let (limit, end) = (self.dice.pick(&EDGES), self.new_label());
        let condition = self.dice.pick(&["lt", "ge", "ltu", "geu", "eq", "ne"]);
        self.constant(5, limit);
        let sides = [(to, 5), (5, to), (to, other), (other, to), (other, 5)];
        let (left, right) = self.dice.pick(&sides);
        self.branch(condition, left, right, end);
        let near = limit + self.dice.pick(&[0, 0, 1, -1, 2, -2]);
        match self.dice.below(7) {
            0 | 1 => self.constant(to, near),
            2 => self.copy(to, other),
            3 => self.line(format!("neg {0}, {0}", self.reg(to))),
            4 => {
                let amount = self.dice.pick(&[1, -1, 4]);
                self.step(to, to, amount);
            }
            5 => self.op("xor", to, to, other),
            _ => {
                let join = self.new_label();
                self.constant(to, near);
                self.line(format!("{} .L{join}", if self.is_arm { "b" } else { "j" }));
                self.place(end);
                self.choice(to, other);
                return self.place(join);
            }
        }
        self.place(end);
    }

    /// Accesses before and after a step of the pointer, which the result then depends on.
    fn walk(&mut self) {
        let amount = self.dice.pick(&[4, 8, -4]);
        let (top, iterations) = (self.new_label(), self.dice.pick(&[1, 3]));
        self.step(5, POINTER, amount * iterations);
        self.place(top);
        let (count, by_register) = (1 + self.dice.below(3), self.dice.one_in(4));
        let stepped = self.dice.below(count + 1);
        for place in 0..=count {
            if place == stepped {
                self.copy(4, POINTER);
                match by_register {
                    true => self.with_number("add", POINTER, POINTER, amount),
                    false => self.step(POINTER, POINTER, amount),
                }
            } else if self.dice.one_in(5) {
                let past = self.new_label();
                self.branch("lt", 0, 1, past);
                self.access(3, 2, POINTER, 0);
                self.place(past);
            } else {
                let (kind, data) = (
                    self.dice.pick(&[0, 1, 2, 2, 3, 4, 4]),
                    self.dice.below(VALUES),
                );
                let offset = self.dice.pick(&[0, 0, 4, -4, 8]);
                self.access(kind, data, POINTER, offset);
            }
        }
        if iterations > 1 {
            self.branch("ne", POINTER, 5, top);
        }
        let read = self.dice.pick(&[4, POINTER, 1]);
        self.op("add", 0, 0, read);
    }

    fn function(&mut self, name: usize) {
        writeln!(self.text, "\t.globl f{name}\nf{name}:").unwrap();
        let mut last = 0;
        for _ in 0..1 + self.dice.below(5) {
            let [to, a, b] = [(); 3].map(|()| self.dice.below(VALUES));
            let a = self.dice.pick(&[a, last, last]);
            last = match self.dice.below(8) {
                0 => {
                    self.walk();
                    a
                }
                1 | 2 => {
                    self.choice(a, b);
                    a
                }
                _ => {
                    self.is_narrow = self.width == 64 && self.dice.one_in(2);
                    self.arithmetic(to, a, b);
                    self.is_narrow = false;
                    to
                }
            };
        }
        let kind = self.dice.pick(&[3, 4]);
        self.access(kind, last, POINTER, 0);
        let also = self.dice.below(VALUES);
        self.op("add", 0, last, also);
        self.line("ret".to_owned());
    }

    /// Calls each function with each row of inputs, and prints all that it returns and stores.
    fn driver(&mut self) -> String {
        let (word, bytes) = (
            if self.width == 64 { ".quad" } else { ".word" },
            self.width / 8,
        );
        let row = |call: usize| match self.is_arm {
            true => format!(
                "adr x19, rows; mov x20, {INPUTS}\n1: ldp x0, x1, [x19], 16; ldp x2, x3, [x19], 16
                adr x6, buffer + 64; bl f{call}; adr x1, buffer; str x0, [x1]
                mov x0, 1; mov x2, 160; mov x8, 64; svc 0; subs x20, x20, 1; b.ne 1b\n"
            ),
            false => {
                let size = if bytes == 8 { 'd' } else { 'w' };
                let loads =
                    (0..VALUES).map(|each| format!("l{size} a{each}, {}(s0); ", each * bytes));
                format!(
                    "lla s0, rows; li s1, {INPUTS}\n1: {} addi s0, s0, {}
                    lla a6, buffer + 64; call f{call}; lla a1, buffer; s{size} a0, 0(a1)
                    li a0, 1; li a2, 160; li a7, 64; ecall; addi s1, s1, -1; bnez s1, 1b\n",
                    loads.collect::<String>(),
                    VALUES * bytes
                )
            }
        };
        let mut text = format!(
            ".globl _start\n_start:\n{}",
            String::from_iter((0..FUNCTIONS).map(row))
        );
        text += if self.is_arm {
            "mov x0, 0; mov x8, 93; svc 0\n"
        } else {
            "li a0, 0; li a7, 93; ecall\n"
        };
        // Results depend on the buffer's address, which must not follow the size of the code.
        text += ".data\n.balign 65536\nbuffer: .fill 160, 1, 0xa5\nrows:\n";
        for _ in 0..INPUTS * VALUES {
            let (edge, any) = (
                self.dice.pick(&EDGES) + self.slip(),
                self.dice.bits() as i64,
            );
            let number = self.dice.pick(&[edge, any]) << (64 - self.width) >> (64 - self.width);
            writeln!(text, "{word} {number}").unwrap();
        }
        text
    }
}

/// The functions, and the program that calls them.
pub fn generate(core: &str, extensions: &str, seed: u64) -> (String, String) {
    let mut writer = Writer {
        dice: Dice::seeded(seed),
        is_arm: core.starts_with("cortex"),
        width: target(core).isa.address_width.into(),
        is_narrow: false,
        labels: 0,
        text: String::new(),
    };
    if !extensions.is_empty() {
        writer.line(format!(".attribute arch, \"{extensions}\""));
    }
    (0..FUNCTIONS).for_each(|name| writer.function(name));
    let support = writer.driver();
    (writer.text, support)
}
