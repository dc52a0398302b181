//! Random C whose every result is defined: its arithmetic is unsigned, its indices and shifts are masked,
//! and no expression has a side effect.

use crate::dice::{Dice, register_value};

const FUNCTIONS: usize = 5;
const VARIABLES: usize = 7;
const ARRAYS: [&str; 5] = ["bytes", "halves", "signed_halves", "local", "shared"];

struct Generator {
    dice: Dice,
    /// How many functions there are so far.
    functions: usize,
    /// How many loops are around the statement.
    loops: usize,
}

pub(super) fn program(seed: u64) -> String {
    let mut generator = Generator {
        dice: Dice::seeded(seed),
        functions: 0,
        loops: 0,
    };
    let mut text = "static u8 bytes[16];\nu16 halves[16];\nshort signed_halves[16];\n\n".to_owned();
    for _ in 0..FUNCTIONS {
        text += &generator.function();
    }
    text += "unsigned subject(unsigned seed) {\nunsigned sum = opaque(seed);\n";
    text.extend((0..FUNCTIONS).map(|number| {
        format!(
            "sum += part_{number}(seed, sum, shared + {});\n",
            number % 3
        )
    }));
    text + "for (int at = 0; at < 16; at++) sum = sum * 5 + bytes[at] + halves[at] + signed_halves[at];\n\
            return sum;\n}\n"
}

impl Generator {
    fn function(&mut self) -> String {
        let linkage = self
            .dice
            .pick(&["APART", "APART", "static APART", "static"]);
        let mut text = format!(
            "{linkage} unsigned part_{}(unsigned n0, unsigned n1, unsigned *pointer) {{\n\
             unsigned local[16] = {{n0, n1}};\nu64 wide = n1;\n",
            self.functions
        );
        text.extend(
            (2..VARIABLES)
                .map(|number| format!("unsigned n{number} = n{} * 5 + {number};\n", number - 2)),
        );
        text += &self.block(3, 6);
        let sum = Vec::from_iter((0..VARIABLES).map(|number| format!("n{number}"))).join(" + ");
        self.functions += 1;
        text + &format!("return {sum} + local[n0 % 16] + (unsigned)(wide >> 16);\n}}\n\n")
    }

    fn block(&mut self, depth: usize, most: usize) -> String {
        (0..most.div_ceil(2) + self.dice.below(most))
            .map(|_| self.statement(depth))
            .collect()
    }

    fn statement(&mut self, depth: usize) -> String {
        let (variable, value) = (self.variable(), self.value(3));
        match self.dice.below(if depth == 0 { 8 } else { 15 }) {
            0..=2 => format!(
                "{variable} {}= {value};\n",
                self.dice.pick(&["", "+", "^", "-"])
            ),
            3 | 4 => format!("{} = {value};\n", self.element(1)),
            5 => format!(
                "wide = wide * {} + ((u64){value} << {});\n",
                self.variable(),
                self.dice.below(33)
            ),
            6 => format!(
                "if ({}) {} = {value};\n",
                self.condition(1),
                self.element(0)
            ),
            7 if self.loops > 0 => format!(
                "if ({}) {};\n",
                self.condition(1),
                self.dice.pick(&["break", "continue"])
            ),
            7 if self.functions > 0 && self.dice.below(2) == 0 => {
                let callee = self.dice.below(self.functions);
                format!(
                    "{variable} = part_{callee}({value}, {}, local);\n",
                    self.variable()
                )
            }
            7 | 8 => format!(
                "{variable} = four({value}, {}, 3, {});\n",
                self.variable(),
                self.value(1)
            ),
            9 | 10 => {
                let (first, second) = (self.block(depth - 1, 2), self.block(depth - 1, 2));
                format!(
                    "if ({}) {{\n{first}}} else {{\n{second}}}\n",
                    self.condition(2)
                )
            }
            11 => {
                let cases = String::from_iter((0..6).map(|number| {
                    format!(
                        "case {number}: {}{}",
                        self.statement(0),
                        self.dice.pick(&["break;\n", "break;\n", ""])
                    )
                }));
                format!("switch ({value} % 7) {{\n{cases}}}\n")
            }
            _ => {
                let (index, fixed) = (
                    format!("index{}", self.loops),
                    format!("{}u", 2 + self.dice.below(12)),
                );
                let count = if self.dice.below(2) == 0 {
                    fixed
                } else {
                    format!("{variable} % 11")
                };
                self.loops += 1;
                let body = self.block(depth - 1, 2);
                self.loops -= 1;
                format!(
                    "for (unsigned {index} = 0, end = {count}; {index} < end; {index}++) {{\n{body}}}\n"
                )
            }
        }
    }

    fn variable(&mut self) -> String {
        format!("n{}", self.dice.below(VARIABLES))
    }

    fn element(&mut self, depth: usize) -> String {
        let array = self.dice.pick(&ARRAYS);
        match self.dice.below(4) {
            // No loop has more than 13 rounds.
            0 | 1 if self.loops > 0 => {
                format!(
                    "{}[index{}]",
                    self.dice.pick(&[array, array, "pointer"]),
                    self.dice.below(self.loops)
                )
            }
            0 => format!("pointer[{}]", self.dice.below(13)),
            _ => format!("{array}[{} % 16]", self.value(depth)),
        }
    }

    fn condition(&mut self, depth: usize) -> String {
        let (left, right) = (self.value(depth), self.value(depth.min(1)));
        let relation = self.dice.pick(&["<", "<=", ">", ">="]);
        match self.dice.below(6) {
            0 | 1 => format!("{left} {relation} {right}"),
            2 => format!("(int){left} {relation} (int){right}"),
            3 => format!("{left} % 4 {} {right} % 4", self.dice.pick(&["==", "!="])),
            4 => format!("({left} & {}u)", 1u32 << self.dice.below(32)),
            _ => format!(
                "((int){left} < 0 {} {right} % 2)",
                self.dice.pick(&["&&", "||"])
            ),
        }
    }

    /// An expression of the type `unsigned`, which needs no parentheses.
    fn value(&mut self, depth: usize) -> String {
        if depth == 0 {
            return match self.dice.below(4) {
                0 => format!("{:#x}u", register_value(&mut self.dice) as u32),
                _ => self.variable(),
            };
        }
        let lesser = self.dice.below(depth);
        let (left, right) = (self.value(depth - 1), self.value(lesser));
        let amount = 1 + self.dice.below(31);
        match self.dice.below(14) {
            0..=4 => format!(
                "({left} {} {right})",
                self.dice.pick(&["+", "+", "-", "*", "&", "|", "^", "& ~"])
            ),
            5 => format!(
                "({left} {} {amount})",
                self.dice.pick(&["<<", ">>", "/", "%", "*"])
            ),
            6 => format!("({left} {} {right} % 32)", self.dice.pick(&["<<", ">>"])),
            7 => format!(
                "(unsigned)((int){left} {} {amount})",
                self.dice.pick(&[">>", "/"])
            ),
            8 => format!("({left} {} ({right} | 1))", self.dice.pick(&["/", "%"])),
            9 => format!(
                "(unsigned)({}){left}",
                self.dice.pick(&["u8", "u16", "short", "signed char"])
            ),
            10 => format!("({} ? {left} : {right})", self.condition(depth - 1)),
            11 => format!("({left} << {amount} | {left} >> {})", 32 - amount),
            _ => format!("(unsigned){}", self.element(depth - 1)),
        }
    }
}
