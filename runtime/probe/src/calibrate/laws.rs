//! Times that depend on an instruction's inputs: a stall that is a line through some measure of them.

use super::TOLERANCE;
use tdopt_asm::machine::mask;

#[derive(Clone, Copy, PartialEq)]
enum Measure {
    Nothing,
    /// The leading zeros of an input, in units of so many as a shift gives.
    Zeros {
        input: usize,
        shift: u32,
    },
    /// By how many bits the first input is longer than the second.
    Lead,
    /// A shift's amount, in large steps and, if `has_rest`, then in steps of one.
    Steps {
        shift: u32,
        has_rest: bool,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Law {
    measure: Measure,
    width: u8,
    slope: i64,
    /// The measure of the inputs for which `Stall` is stated.
    usual: i64,
    /// The extra cycles when the second input is zero, if that is a case of its own.
    at_zero: Option<i64>,
    /// Otherwise it depends only on a number in the instruction.
    pub reads_register: bool,
}

impl Measure {
    fn all() -> impl Iterator<Item = Measure> {
        let zeros =
            [(1, 0), (0, 0), (1, 3), (0, 3)].map(|(input, shift)| Measure::Zeros { input, shift });
        let steps = (1..4)
            .flat_map(|shift| [true, false].map(|has_rest| Measure::Steps { shift, has_rest }));
        let simple = [
            Measure::Nothing,
            Measure::Steps {
                shift: 0,
                has_rest: false,
            },
            Measure::Lead,
        ];
        simple.into_iter().chain(zeros).chain(steps)
    }

    fn of(self, width: u8, inputs: [u64; 2]) -> i64 {
        let zeros = inputs
            .map(|input| i64::from((input & mask(width)).leading_zeros()) - i64::from(64 - width));
        let amount = (inputs[1] & u64::from(width - 1)) as i64;
        match self {
            Measure::Nothing => 0,
            Measure::Zeros { input, shift } => zeros[input] >> shift,
            Measure::Lead => (zeros[1] - zeros[0]).max(0),
            Measure::Steps { shift, has_rest } => {
                (amount >> shift) + i64::from(has_rest) * (amount % (1 << shift))
            }
        }
    }

    fn spell(self, width: u8, names: [&str; 2]) -> String {
        let zeros = names.map(|name| format!("(zext (ctlz (i{width} {name})))"));
        let amount = format!("(and {}, {})", names[1], width - 1);
        match self {
            Measure::Nothing => "0".to_owned(),
            Measure::Zeros { input, shift: 0 } => zeros[input].clone(),
            Measure::Zeros { input, shift } => format!("(lshr {}, {shift})", zeros[input]),
            Measure::Lead => format!("(smax (sub {}, {}), 0)", zeros[1], zeros[0]),
            Measure::Steps { shift: 0, .. } => amount,
            Measure::Steps {
                shift,
                has_rest: false,
            } => format!("(lshr {amount}, {shift})"),
            Measure::Steps {
                shift,
                has_rest: true,
            } => {
                format!(
                    "(add (lshr {amount}, {shift}), (and {}, {}))",
                    names[1],
                    (1 << shift) - 1
                )
            }
        }
    }
}

impl Law {
    /// The one that best gives each sample's extra cycles over those of `usual`. It is flat unless one
    /// explains most of them.
    pub fn fit(
        width: u8,
        usual: [u64; 2],
        samples: &[([u64; 2], f64)],
        reads_register: bool,
    ) -> Law {
        let zero = samples
            .iter()
            .find(|sample| sample.0[1] == 0)
            .map(|sample| sample.1.round() as i64);
        let mut laws = Vec::new();
        for at_zero in [None, zero] {
            for measure in Measure::all() {
                let usual = measure.of(width, usual);
                let slopes = samples.iter().map(|(inputs, extra)| {
                    match measure.of(width, *inputs) - usual {
                        0 => 0,
                        distance => (extra / distance as f64).round() as i64,
                    }
                });
                laws.extend(slopes.map(|slope| Law {
                    measure,
                    width,
                    slope,
                    usual,
                    at_zero,
                    reads_register,
                }));
            }
        }
        let error = |extra: &dyn Fn([u64; 2]) -> i64| -> f64 {
            let each = samples
                .iter()
                .map(|(inputs, measured)| (extra(*inputs) as f64 - measured).abs());
            each.filter(|&miss| miss > TOLERANCE).sum()
        };
        let scored = laws
            .into_iter()
            .map(|law| (error(&|inputs| law.extra(inputs)), law));
        let best = scored.min_by(|one, other| one.0.total_cmp(&other.0));
        let flat = Law {
            measure: Measure::Nothing,
            width,
            slope: 0,
            usual: 0,
            at_zero: None,
            reads_register,
        };
        best.filter(|best| 2.0 * best.0 < error(&|_| 0))
            .map_or(flat, |best| best.1)
    }

    pub fn is_flat(&self) -> bool {
        self.slope == 0 && self.at_zero.is_none()
    }

    pub fn extra(&self, inputs: [u64; 2]) -> i64 {
        let special = self.at_zero.filter(|_| inputs[1] == 0);
        special.unwrap_or(self.slope * (self.measure.of(self.width, inputs) - self.usual))
    }

    /// An expression for `usual` plus the extra cycles, over inputs with these names.
    pub fn spell(&self, usual: i64, names: [&str; 2]) -> String {
        let (base, measure) = (
            usual - self.slope * self.usual,
            self.measure.spell(self.width, names),
        );
        let line = match (self.slope, base) {
            (0, _) => base.to_string(),
            (1, 0) => measure,
            (1, _) => format!("(add {measure}, {base})"),
            (-1, _) => format!("(sub {base}, {measure})"),
            (slope, _) => format!("(add (mul {measure}, {slope}), {base})"),
        };
        let line = if base < 0 || self.slope < 0 {
            format!("(smax {line}, 0)")
        } else {
            line
        };
        match self.at_zero {
            Some(extra) => format!("(select (eq {}, 0), {}, {line})", names[1], usual + extra),
            None => line,
        }
    }
}
