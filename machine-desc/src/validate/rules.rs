//! Reads `Rewrite` records. Whether a rule is true is for `prove` to say.

use super::Reader;
use super::expr::{Scope, Sort, value_width};
use super::item::{Call, Checked, Def, Item, fail, keep};
use super::template::check_count;
use crate::model::*;

/// Each commutative instruction of a pattern doubles its variants.
const LARGEST_PATTERN: usize = 6;

/// The variables of a pattern, as it is read.
struct Binder<'a> {
    reader: &'a Reader<'a>,
    /// The first is the destination, which has no name.
    names: Vec<(&'a str, Sort)>,
    /// The kind of the operand where each first stands.
    kinds: Vec<OperandKind>,
    size: usize,
}

pub(super) fn rule<'a>(reader: &'a Reader<'a>, def: Def<'a>) -> Checked<Rule> {
    let mut binder = Binder {
        reader,
        names: vec![("", Sort::Register)],
        kinds: vec![OperandKind::Text],
        size: 0,
    };
    let pattern = binder.pattern(&def.get("From").call()?)?;
    let scope = Scope::variables(reader, &binder.names);
    let source = keep(&def.source());
    let variables = binder.names[1..].iter().map(|(name, _)| keep(name));
    let variants = variants(reader, pattern)
        .into_iter()
        .map(|pattern| RuleVariant {
            pattern,
            matcher: Matcher(None),
        });
    Ok(Rule {
        name: if def.record.is_anonymous {
            source
        } else {
            keep(def.name())
        },
        source,
        variables: Vec::from_iter(std::iter::once("destination").chain(variables)).leak(),
        variants: Vec::from_iter(variants).leak(),
        result: binder.replacement(&scope, &def.get("To").call()?, pattern)?,
        when: def.get("When").optional(|item| scope.condition(item))?,
    })
}

fn destination(instruction: &Instruction) -> Option<&OperandSlot> {
    instruction
        .operands
        .first()
        .filter(|slot| slot.write.is_some())
}

impl<'a> Binder<'a> {
    /// The instruction of a dag in a rule, and the operand that each argument fills.
    fn applied(&self, call: &Call) -> Checked<(Opcode, &'a Instruction, Vec<u8>)> {
        let (opcode, instruction) = self.reader.applied(call)?;
        let outputs = instruction
            .operands
            .iter()
            .filter(|slot| slot.write.is_some())
            .count();
        let obstacles = [
            (!instruction.has_semantics, "it has no `Semantics`"),
            (
                instruction.has_side_effects || instruction.is_opaque,
                "it does more than its `Semantics` say",
            ),
            (instruction.is_frozen, "it is frozen"),
            (outputs > 1, "it has several `Outs`"),
            (
                instruction.scratch_operands != 0,
                "it has a scratch operand",
            ),
        ];
        if let Some((_, reason)) = obstacles.iter().find(|(applies, _)| *applies) {
            return fail(
                call.item
                    .error(format!("`{}` cannot stand in a rule", instruction.name))
                    .label(*reason),
            );
        }
        let ins = self.reader.roles(call.operator)?.ins;
        check_count(
            call,
            ins.iter().map(|&at| &instruction.operands[usize::from(at)]),
            "input",
        )?;
        Ok((opcode, instruction, ins))
    }

    fn bind(&mut self, item: Item, name: &'a str, sort: Sort, kind: OperandKind) -> Checked<u8> {
        match self.names.iter().position(|&(known, _)| known == name) {
            Some(at) if self.names[at].1 == sort => Ok(at as u8),
            Some(at) => fail(item.error(format!(
                "`${name}` is both {} and {}",
                self.names[at].1.noun(),
                sort.noun()
            ))),
            None if self.names.len() == MAX_OPERANDS => fail(item.error(format!(
                "a rule may have only {} variables",
                MAX_OPERANDS - 1
            ))),
            None => {
                self.names.push((name, sort));
                self.kinds.push(kind);
                Ok(self.names.len() as u8 - 1)
            }
        }
    }

    fn pattern(&mut self, call: &Call<'a>) -> Checked<Pattern> {
        self.size += 1;
        if self.size > LARGEST_PATTERN {
            return fail(call.item.error(format!(
                "a pattern may have only {LARGEST_PATTERN} instructions"
            )));
        }
        let (opcode, instruction, ins) = self.applied(call)?;
        let inputs = call.args.iter().zip(ins).map(|(&item, at)| {
            Ok((
                at,
                self.input(item, &instruction.operands[usize::from(at)])?,
            ))
        });
        Ok(Pattern {
            opcode,
            inputs: inputs.collect::<Checked<Vec<_>>>()?.leak(),
        })
    }

    fn input(&mut self, item: Item<'a>, slot: &OperandSlot) -> Checked<PatternInput> {
        let reader = self.reader;
        if let Some(name) = item.variable() {
            return self
                .bind(item, name, Sort::of(slot.kind), slot.kind)
                .map(PatternInput::Variable);
        } else if item.value.as_dag().is_none() {
            return match reader.literal(item, slot)? {
                Argument::Register(reg) => Ok(PatternInput::Register(reg)),
                Argument::Number(number) => Ok(PatternInput::Number(number)),
                _ => fail(item.error("a rule cannot match text")),
            };
        }
        let Some(width) = reader.class_width(slot.kind) else {
            return fail(reader.misfit(item, slot));
        };
        if let Some(call) = item.call_of("constant") {
            value_width(item, width)?;
            let [number] = call.exactly()?;
            let (Some(name), None) = (number.variable(), item.name) else {
                return fail(
                    item.error("write this as `(constant $name)`")
                        .help("test the number in the rule's condition"),
                );
            };
            return self
                .bind(number, name, Sort::Number, slot.kind)
                .map(PatternInput::Constant);
        }
        let pattern = self.pattern(&item.call()?)?;
        let producer = &reader.instructions[pattern.opcode.index()];
        let Some(result) = destination(producer)
            .filter(|_| producer.statements.len() == 1 && producer.implicit_defs.is_empty())
        else {
            let error = item.error(format!(
                "`{}` can stand only at the root of a pattern",
                producer.name
            ));
            return fail(
                error.help("an inner instruction sets one of its `Outs` and does nothing else"),
            );
        };
        reader.check_kind(item, result.kind, slot)?;
        let name = item
            .name
            .map(|name| self.bind(item, name, Sort::Register, slot.kind));
        Ok(PatternInput::Produced(pattern, name.transpose()?))
    }

    /// The widths of the whole registers behind a kind of operand.
    fn whole_widths(&self, kind: OperandKind) -> impl Iterator<Item = u16> {
        let set = self
            .reader
            .class_of(kind)
            .map_or(RegSet::EMPTY, |class| class.set);
        set.iter()
            .map(|reg| self.reader.registers[reg.index()].width)
    }

    fn replacement(&self, scope: &Scope, call: &Call, pattern: Pattern) -> Checked<Replacement> {
        let root = &self.reader.instructions[pattern.opcode.index()];
        let result = || -> Checked<_> {
            destination(root).ok_or_else(|| {
                call.item
                    .error(format!("`{}` has no destination for this", root.name))
                    .into()
            })
        };
        match call.operator.name() {
            "nothing" if destination(root).is_some() || !root.implicit_defs.is_empty() => fail(
                call.item
                    .error(format!(
                        "`{}` writes a register, so it cannot become `nothing`",
                        root.name
                    ))
                    .help("for a result that equals an input, write `(copy $name)`"),
            ),
            "nothing" => call.exactly().map(|[]| Replacement::Nothing),
            "constant" => result()
                .and_then(|_| scope.number(call.exactly::<1>()?[0]))
                .map(Replacement::Constant),
            "copy" => {
                let ([source], result) = (call.exactly()?, result()?);
                let Some((variable, Sort::Register)) = source
                    .variable()
                    .map(|name| scope.find(source, name))
                    .transpose()?
                else {
                    return fail(
                        source
                            .error("`copy` takes the name of a register")
                            .help("for a number, write `(constant ...)`"),
                    );
                };
                let both = [self.kinds[usize::from(variable)], result.kind];
                let widths: Vec<_> = both
                    .into_iter()
                    .flat_map(|kind| self.whole_widths(kind))
                    .collect();
                if widths.iter().any(|&width| width > 64 || width != widths[0]) {
                    return fail(
                        source
                            .error("`copy` needs whole registers of one width, of at most 64 bits"),
                    );
                }
                Ok(Replacement::Copy(variable))
            }
            _ => self
                .instruction(scope, call, pattern)
                .map(Replacement::Instruction),
        }
    }

    fn instruction(&self, scope: &Scope, call: &Call, pattern: Pattern) -> Checked<Template> {
        let root = &self.reader.instructions[pattern.opcode.index()];
        let (opcode, instruction, ins) = self.applied(call)?;
        match (destination(root), destination(instruction)) {
            (Some(old), Some(new)) => self.reader.check_kind(call.item, old.kind, new)?,
            (None, None) => {}
            _ => {
                let message = format!(
                    "of `{}` and `{}`, only one has a destination",
                    root.name, instruction.name
                );
                return fail(
                    call.item
                        .error(message)
                        .help("the root's destination carries over to the replacement"),
                );
            }
        }
        // What the root's destination held before, if the root reads it and the pattern names it.
        let previous = pattern.inputs.iter().find_map(|input| match *input {
            (0, PatternInput::Variable(name) | PatternInput::Produced(_, Some(name))) => {
                Some(Argument::Variable(name))
            }
            _ => None,
        });
        let mut args = vec![Argument::Variable(0); instruction.operands.len()];
        for (&item, at) in call.args.iter().zip(ins) {
            let slot = &instruction.operands[usize::from(at)];
            match scope.argument(item, slot)? {
                Argument::Following(..) => {
                    return fail(item.error("`following` cannot stand in a rule"));
                }
                argument if slot.write.is_none() => args[usize::from(at)] = argument,
                argument if Some(argument) == previous => {}
                _ => {
                    let error = item.error(format!(
                        "`{}` reads this from its destination",
                        instruction.name
                    ));
                    return fail(error.help(
                        "it must be what the root of the pattern reads from its own destination",
                    ));
                }
            }
        }
        Ok(Template {
            opcode,
            args: args.leak(),
        })
    }
}

/// The pattern, then each other way to order the commuting inputs of its instructions.
fn variants(reader: &Reader, pattern: Pattern) -> Vec<Pattern> {
    let mut lists = vec![Vec::new()];
    for &(at, input) in pattern.inputs {
        let choices = match input {
            PatternInput::Produced(inner, name) => variants(reader, inner)
                .into_iter()
                .map(|each| PatternInput::Produced(each, name))
                .collect(),
            _ => vec![input],
        };
        let extended = lists.iter().flat_map(|list| {
            choices
                .iter()
                .map(move |&choice| [&list[..], &[(at, choice)]].concat())
        });
        lists = extended.collect();
    }
    if let Some((first, second)) = reader.instructions[pattern.opcode.index()].commutes {
        for mut list in lists.clone() {
            let mut pair = list
                .iter_mut()
                .filter(|(at, _)| [first, second].contains(at));
            if let (Some((_, a)), Some((_, b))) = (pair.next(), pair.next()) {
                std::mem::swap(a, b);
            }
            if !lists.contains(&list) {
                lists.push(list);
            }
        }
    }
    lists
        .into_iter()
        .map(|inputs| Pattern {
            inputs: inputs.leak(),
            ..pattern
        })
        .collect()
}
