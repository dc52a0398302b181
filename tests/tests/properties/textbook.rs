//! A little of RV32IM, written out by hand: random blocks, their text, and what they do.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use std::collections::BTreeMap;

const NAMES: &str = "zero ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 \
                     s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 t3 t4 t5 t6";

/// Few registers, so that dependences are many. The two bases point close together, and so alias.
pub fn block() -> impl Strategy<Value = String> {
    let data = || select(&["t0", "t1", "t2", "a2", "a3", "a4"][..]);
    let base = || select(&["a0", "a1"][..]);
    let number = || select(&[0, 1, 2, 4, 8, 31, -1, 255, 2047, -2048][..]);
    let by_register = select(
        &[
            "add", "sub", "xor", "and", "sltu", "sll", "mul", "mul", "divu",
        ][..],
    );
    let by_number = select(&["addi", "addi", "andi", "ori", "xori"][..]);
    let access = select(&["lw", "lw", "lw", "lbu", "sw", "sw", "sb"][..]);
    let line = prop_oneof![
        4 => (by_register, data(), data(), data()).prop_map(|(op, a, b, c)| format!("{op} {a}, {b}, {c}\n")),
        2 => (by_number, data(), data(), number()).prop_map(|(op, a, b, n)| format!("{op} {a}, {b}, {n}\n")),
        5 => (access, data(), 0..4, base()).prop_map(|(op, a, n, b)| format!("{op} {a}, {}({b})\n", 4 * n)),
        1 => (base(), base(), -2..3).prop_map(|(a, b, n)| format!("addi {a}, {b}, {}\n", 4 * n)),
        1 => (data(), select(&[1, 0x12345, 0x80000, 0xfffff][..])).prop_map(|(a, n)| format!("lui {a}, {n}\n")),
        1 => (data(), number()).prop_map(|(a, n)| format!("li {a}, {n}\n")),
    ];
    vec(line, 1..25).prop_map(|lines| lines.concat())
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    Arithmetic,
    Load,
    Store,
    Multiply,
    Divide,
    Control,
}

#[derive(Debug)]
pub struct Instruction<'a> {
    pub mnemonic: &'a str,
    pub unit: Unit,
    pub result: Option<usize>,
    pub inputs: Vec<usize>,
    pub number: Option<u32>,
}

impl Instruction<'_> {
    /// A `li` that the assembler turns into two instructions.
    pub fn is_pair(&self) -> bool {
        let needs_two = |n: u32| n & 0xfff != 0 && !(-2048..2048).contains(&(n as i32));
        self.mnemonic == "li" && self.number.is_some_and(needs_two)
    }
}

/// The instruction on a line, if there is one.
pub fn parse(line: &str) -> Option<Instruction<'_>> {
    let code = line.split('#').next()?.rsplit(':').next()?;
    let mut words = code
        .split([' ', '\t', ',', '(', ')'])
        .filter(|word| !word.is_empty());
    let mnemonic = words.next().filter(|word| !word.starts_with('.'))?;
    let unit = match mnemonic {
        "lw" | "lbu" => Unit::Load,
        "sw" | "sb" => Unit::Store,
        "mul" => Unit::Multiply,
        "divu" => Unit::Divide,
        _ if mnemonic.starts_with(['b', 'j']) || mnemonic == "ret" => Unit::Control,
        _ => Unit::Arithmetic,
    };
    let register = |word| NAMES.split(' ').position(|name| name == word);
    let mut inputs: Vec<usize> = words.clone().filter_map(register).collect();
    let number = words.find_map(|word| match word.strip_prefix("0x") {
        Some(digits) => i64::from_str_radix(digits, 16).ok(),
        None => word.parse().ok(),
    });
    let has_result = !matches!(unit, Unit::Store | Unit::Control) && mnemonic != "nop";
    let result = has_result.then(|| inputs.remove(0));
    Some(Instruction {
        mnemonic,
        unit,
        result,
        inputs,
        number: number.map(|n| n as u32),
    })
}

#[derive(Debug, Default, PartialEq)]
pub struct State {
    pub registers: [u32; 32],
    pub memory: BTreeMap<u32, u8>,
    pub accesses: Vec<(Unit, u32, u32)>,
}

fn noise(seed: u32) -> u32 {
    (seed ^ 0x5bd1_e995)
        .wrapping_mul(0x9e37_79b9)
        .rotate_left(13)
        .wrapping_mul(0x85eb_ca6b)
}

/// Runs text with no branches, one instruction at a time.
pub fn run(text: &str, seed: u32) -> State {
    let mut state = State::default();
    for (register, value) in (0..).zip(&mut state.registers).skip(1) {
        *value = noise(seed.wrapping_add(register));
    }
    (state.registers[10], state.registers[11]) = (0x1000, 0x1000 + 4 * (seed % 3));
    for each in text.lines().filter_map(parse) {
        let inputs = each.inputs.iter().map(|&input| state.registers[input]);
        let values: Vec<u32> = inputs.chain(each.number).collect();
        let size = if each.mnemonic.contains('w') { 4 } else { 1 };
        let value = match (each.mnemonic, &values[..]) {
            ("nop", []) => 0,
            ("li" | "mv", &[a]) => a,
            ("lui", &[a]) => a << 12,
            ("not", &[a]) => !a,
            ("neg", &[a]) => a.wrapping_neg(),
            ("snez", &[a]) => (a != 0).into(),
            ("seqz", &[a]) => (a == 0).into(),
            ("zext.b", &[a]) => a & 0xff,
            ("add" | "addi", &[a, b]) => a.wrapping_add(b),
            ("sub", &[a, b]) => a.wrapping_sub(b),
            ("and" | "andi", &[a, b]) => a & b,
            ("or" | "ori", &[a, b]) => a | b,
            ("xor" | "xori", &[a, b]) => a ^ b,
            ("sltu" | "sltiu", &[a, b]) => (a < b).into(),
            ("sll" | "slli", &[a, b]) => a << (b & 31),
            ("srli", &[a, b]) => a >> b,
            ("mul", &[a, b]) => a.wrapping_mul(b),
            ("divu", &[a, b]) => a.checked_div(b).unwrap_or(u32::MAX),
            ("lw" | "lbu", &[base, offset]) => {
                let address = base.wrapping_add(offset);
                state.accesses.push((Unit::Load, address, size));
                let byte = |at| state.memory.get(&at).copied().unwrap_or(noise(at) as u8);
                (0..size)
                    .map(|at| u32::from(byte(address + at)) << (8 * at))
                    .sum()
            }
            ("sw" | "sb", &[value, base, offset]) => {
                let address = base.wrapping_add(offset);
                state.accesses.push((Unit::Store, address, size));
                state
                    .memory
                    .extend((address..address + size).zip(value.to_le_bytes()));
                0
            }
            _ => panic!("{each:?} is not among the instructions that this test knows"),
        };
        if let Some(result) = each.result.filter(|&result| result != 0) {
            state.registers[result] = value;
        }
    }
    state
}
