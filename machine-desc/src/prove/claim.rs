//! What a rule claims: wherever it applies, the replacement does all that the root did and no more.
//!
//! That covers the whole destination register, every other register written, each access's address
//! and value, and where control goes. The inner instructions stay, so their effects do not count.

use super::Flaw;
use super::effects::{Effects, Moment};
use super::instance::Instance;
use crate::bitvec::{Kind, Term, Terms};
use crate::model::*;

/// Something that a program can observe, with the root and with the replacement.
struct Outcome {
    name: String,
    before: Term,
    after: Term,
}

/// A value that a counter-example shows.
struct Shown {
    name: String,
    value: Term,
    /// Present for a number: set if a symbol gave it.
    is_symbol: Option<Term>,
}

pub(super) struct Claim {
    pub terms: Terms,
    pub applies: Term,
    /// Set if the rule applies and changes an outcome.
    pub fails: Term,
    /// The variables behind the rule's numbers.
    pub numbers: Vec<Term>,
    inputs: Vec<Shown>,
    outcomes: Vec<Outcome>,
}

impl Claim {
    /// Fails if the two sides differ whatever the values are.
    pub fn new(isa: &Isa, rule: &Rule) -> Result<Claim, Flaw> {
        // The other variants only exchange inputs that commute.
        let (mut terms, pattern) = (Terms::new(), rule.variants[0].pattern);
        let mut instance = Instance::new(isa, rule, pattern, &mut terms);
        let before = instance
            .root
            .run(isa, instance.terms, pattern.opcode, &instance.matched);
        let after = replace(isa, rule, &mut instance);
        compare_shapes(isa, &before, &after)?;
        let outcomes = outcomes(isa, &mut instance, &before, &after);
        let inputs = inputs(isa, rule, &instance);
        let Instance {
            applies, numbers, ..
        } = instance;
        let differs = outcomes.iter().fold(terms.bit(false), |any, outcome| {
            let differs = terms.binary(Op::NotEqual, outcome.before, outcome.after);
            terms.binary(Op::Or, any, differs)
        });
        Ok(Claim {
            fails: terms.binary(Op::And, applies, differs),
            terms,
            applies,
            numbers,
            inputs,
            outcomes,
        })
    }

    /// Describes values of the variables for which the claim fails, after making them plainer.
    pub fn counter_example(&self, found: impl Fn(Term) -> u64) -> Flaw {
        let cone = self.terms.cone(&[self.fails]).into_iter();
        let variables = cone.filter(|&term| self.terms.kind(term) == Kind::Variable);
        let mut values = vec![0; self.terms.count()];
        let variables = Vec::from_iter(
            variables.inspect(|&variable| values[variable.index()] = found(variable)),
        );
        for variable in variables {
            for bit in (0..64).rev() {
                let kept = values[variable.index()];
                values[variable.index()] &= !(1 << bit);
                if self
                    .terms
                    .eval(self.fails, |variable| values[variable.index()])
                    == 0
                {
                    values[variable.index()] = kept;
                }
            }
        }
        let eval = |term| self.terms.eval(term, |variable| values[variable.index()]);
        let inputs = self.inputs.iter().map(
            |Shown {
                 name,
                 value,
                 is_symbol,
             }| {
                match (eval(*value) as i64, is_symbol.map(eval)) {
                    (value, Some(1)) => format!("{name} = {value:#x} from a relocation"),
                    (number @ -4096..=4096, Some(_)) => format!("{name} = {number}"),
                    (value, _) => format!("{name} = {value:#x}"),
                }
            },
        );
        let given = (!self.inputs.is_empty())
            .then(|| format!("counter-example: {}", Vec::from_iter(inputs).join(", ")));
        let changed = self.outcomes.iter().filter_map(
            |Outcome {
                 name,
                 before,
                 after,
             }| {
                let (before, after) = (eval(*before), eval(*after));
                (before != after).then(|| {
                    format!("{name} is {before:#x} before the rewrite, and {after:#x} after it")
                })
            },
        );
        Flaw(given.into_iter().chain(changed).collect())
    }
}

fn replace(isa: &Isa, rule: &Rule, instance: &mut Instance) -> Effects {
    let result = match rule.result {
        Replacement::Instruction(template) => {
            return instance
                .root
                .run(isa, instance.terms, template.opcode, &instance.made);
        }
        Replacement::Copy(variable) => Some(instance.value(variable)),
        Replacement::Constant(expr) => {
            let OperandKind::Register(class) =
                isa[rule.variants[0].pattern.opcode].operands[0].kind
            else {
                unreachable!("a destination is a register");
            };
            let value = instance.compute(&expr);
            let value = instance.terms.resize(value, isa[class].width as u8);
            Some(instance.terms.resize(value, 64))
        }
        Replacement::Nothing => None,
    };
    Effects {
        result,
        ..Effects::default()
    }
}

fn compare_shapes(isa: &Isa, before: &Effects, after: &Effects) -> Result<(), Flaw> {
    let accesses = |effects: &Effects| {
        let each = effects.accesses.iter().map(|(access, _)| {
            let verb = if access.is_store { "stores" } else { "loads" };
            format!("{verb} {} bits", u32::from(access.bytes) * 8)
        });
        let each = Vec::from_iter(each);
        if each.is_empty() {
            "leaves memory alone".to_owned()
        } else {
            each.join(" and ")
        }
    };
    let (old, new) = (accesses(before), accesses(after));
    let facts = if old != new {
        vec![
            format!("the root of the pattern {old}, and the replacement {new}"),
            "accesses keep their order, number and width, since any may be volatile".to_owned(),
        ]
    } else if before.calls != after.calls {
        vec!["only one of the root and the replacement is a call".to_owned()]
    } else if let Some(reg) = (after.scratch - before.scratch).iter().next() {
        vec![format!(
            "only the replacement uses `{}` as a scratch register",
            isa[reg].names[0]
        )]
    } else {
        return Ok(());
    };
    Err(Flaw(facts))
}

fn outcomes(isa: &Isa, instance: &mut Instance, before: &Effects, after: &Effects) -> Vec<Outcome> {
    let mut outcomes = Vec::new();
    let mut add = |name: &str, [before, after]: [Term; 2]| {
        outcomes.push(Outcome {
            name: name.to_owned(),
            before,
            after,
        });
    };
    if let (Some(old), Some(new)) = (before.result, after.result) {
        add("the result", [old, new]);
    }
    let written: RegSet = before
        .registers
        .keys()
        .chain(after.registers.keys())
        .copied()
        .collect();
    for reg in (written - before.scratch).iter() {
        let values = [before, after].map(|effects| match effects.registers.get(&reg) {
            Some(&value) => value,
            None => instance.root.register(isa, instance.terms, reg),
        });
        add(&format!("`{}`", isa[reg].names[0]), values);
    }
    for (old, new) in before.accesses.iter().zip(&after.accesses) {
        add("the address", [old.1, new.1]);
    }
    for (&old, &new) in before.stored.iter().zip(&after.stored) {
        add("the value stored", [old, new]);
    }
    let terms = &mut *instance.terms;
    let (never, nowhere) = (terms.bit(false), terms.constant(64, 0));
    let exits = [before, after].map(|effects| effects.leaves.unwrap_or((never, nowhere)));
    let both_leave = terms.binary(Op::And, exits[0].0, exits[1].0);
    add("whether it branches", exits.map(|(taken, _)| taken));
    add(
        "the target",
        exits.map(|(_, target)| terms.select(both_leave, target, nowhere)),
    );
    outcomes
}

fn inputs(isa: &Isa, rule: &Rule, instance: &Instance) -> Vec<Shown> {
    let bound = rule.variables.iter().zip(instance.bindings).skip(1);
    let mut inputs = Vec::from_iter(bound.filter_map(|(name, binding)| {
        binding.map(|binding| Shown {
            name: format!("${name}"),
            value: binding.value,
            is_symbol: binding.is_number.then_some(binding.is_symbol),
        })
    }));
    let mut add_state = |place: String, moment: &Moment| {
        let registers = moment
            .registers
            .iter()
            .map(|(&reg, value)| (isa[reg].names[0], value));
        let loaded = moment.loaded.values().map(|value| ("memory", value));
        inputs.extend(registers.chain(loaded).map(|(name, &value)| Shown {
            name: format!("{name}{place}"),
            value,
            is_symbol: None,
        }));
    };
    for (opcode, moment) in &instance.earlier {
        add_state(format!(" at {}", isa[*opcode].name), moment);
    }
    add_state(String::new(), &instance.root);
    inputs
}
