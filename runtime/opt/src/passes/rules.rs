//! Runs the description's generated matchers, over physical or virtual registers alike.

use smallvec::SmallVec;
use tdopt_asm::machine::{
    Argument, Flow, MAX_OPERANDS, Node, Opcode, Reg, Replacement, Rule, RuleSite, Target, mask,
    sign_extend,
};
use tdopt_asm::template::Numbers;
use tdopt_ir::constant::{self, Steps};
use tdopt_ir::{Function, Inst, Operand, Var, idiom};

/// The instructions around a root, as a pass knows them.
pub(super) trait Code {
    fn inst(&self, node: Node) -> &Inst;
    /// The instruction whose only result an operand reads.
    fn producer(&self, node: Node, slot: usize) -> Option<Node>;
    fn constant(&self, node: Node, slot: usize) -> Option<u64>;
    /// Tells apart the values that one register holds at different times.
    fn version(&self, node: Node, slot: usize) -> u32;
}

pub(super) struct Match {
    pub rule: &'static Rule,
    /// What takes the root's place.
    pub replacement: Steps,
    /// Each instruction that the pattern reached below the root, with the one that reads it.
    pub producers: SmallVec<[(Node, Node); 4]>,
    /// The registers that the replacement reads, with their versions.
    pub inputs: SmallVec<[(Var, u32); 4]>,
}

struct Site<'a, C> {
    target: &'a Target,
    code: &'a C,
    root: Node,
    /// A bit for each variable that has a value.
    bound: u8,
    variables: [Operand; MAX_OPERANDS],
    versions: [u32; MAX_OPERANDS],
    producers: SmallVec<[(Node, Node); 4]>,
}

impl<C: Code> Site<'_, C> {
    fn give(&mut self, variable: u8, value: Operand, version: u32) -> Option<()> {
        let index = usize::from(variable);
        if self.bound >> variable & 1 == 0 {
            (self.variables[index], self.versions[index]) = (value, version);
            self.bound |= 1 << variable;
        }
        (self.variables[index] == value && self.versions[index] == version).then_some(())
    }
}

impl<C: Code> RuleSite for Site<'_, C> {
    fn root(&self) -> Node {
        self.root
    }

    fn producer(&mut self, node: Node, operand: u8, opcode: Opcode) -> Option<Node> {
        let found = self.code.producer(node, operand.into())?;
        let (inst, info) = (self.code.inst(found), self.target.info(opcode));
        (inst.opcode == opcode
            && !inst.is_fixed()
            && !info.reads_pc
            && info.implicit_uses.is_empty())
        .then_some(())?;
        self.producers.push((found, node));
        Some(found)
    }

    fn bind(&mut self, variable: u8, node: Node, operand: u8) -> Option<()> {
        let value = self.code.inst(node).operands[usize::from(operand)];
        match value.used() {
            Some(var) => self.give(
                variable,
                var.into(),
                self.code.version(node, operand.into()),
            ),
            None => self.give(variable, value, 0),
        }
    }

    fn bind_constant(&mut self, variable: u8, node: Node, operand: u8) -> Option<()> {
        let (inst, slot) = (self.code.inst(node), usize::from(operand));
        let value = constant::hardwired(self.target, inst.operands[slot].used()?)
            .or_else(|| self.code.constant(node, slot))?;
        self.give(
            variable,
            Operand::Imm(sign_extend(
                value,
                self.target.operand_width(inst.opcode, slot).min(64) as u8,
            )),
            0,
        )
    }

    fn expect_number(&mut self, node: Node, operand: u8, number: i64) -> Option<()> {
        (self.code.inst(node).operands[usize::from(operand)] == Operand::Imm(number)).then_some(())
    }

    fn expect_register(&mut self, node: Node, operand: u8, reg: Reg) -> Option<()> {
        (self.code.inst(node).operands[usize::from(operand)].reg() == Some(reg)).then_some(())
    }
}

/// The first result of `accept` for the rules that match at `root`, in the description's order.
pub(super) fn first_match<C: Code, T>(
    target: &Target,
    function: &Function,
    code: &C,
    root: Node,
    mut accept: impl FnMut(Match) -> Option<T>,
) -> Option<T> {
    let inst = code.inst(root);
    let rules = target.info(inst.opcode).record.rules;
    if rules.is_empty() || inst.is_fixed() {
        return None;
    }
    let mut site = Site {
        target,
        code,
        root,
        bound: 0,
        variables: [Operand::Imm(0); MAX_OPERANDS],
        versions: [0; MAX_OPERANDS],
        producers: SmallVec::new(),
    };
    let is_check = code.inst(root).flags.has(tdopt_ir::Flags::CHECK);
    let stays_a_branch = |rule: &&Rule| match rule.result {
        Replacement::Instruction(new) => target.info(new.opcode).flow == Flow::Branch,
        _ => false,
    };
    let rules = rules.iter().map(|&id| &target.isa[id]);
    for rule in rules.filter(|rule| !is_check || stays_a_branch(rule)) {
        for matcher in rule.variants.iter().filter_map(|variant| variant.matcher.0) {
            site.bound = 0;
            site.producers.clear();
            if matcher(&mut site).is_none()
                || rule
                    .when
                    .is_some_and(|when| when.eval(&mut Numbers(&site.variables)).unwrap_or(0) == 0)
            {
                continue;
            }
            let Some(replacement) = replace(target, function, rule, inst, &mut site.variables)
            else {
                continue;
            };
            let inputs = (1..MAX_OPERANDS)
                .filter(|&index| site.bound >> index & 1 != 0 && is_input(rule, index as u8))
                .filter_map(|index| Some((site.variables[index].used()?, site.versions[index])))
                .collect();
            if let Some(accepted) = accept(Match {
                rule,
                replacement,
                producers: site.producers.clone(),
                inputs,
            }) {
                return Some(accepted);
            }
        }
    }
    None
}

fn is_input(rule: &Rule, variable: u8) -> bool {
    match rule.result {
        Replacement::Copy(copied) => copied == variable,
        Replacement::Instruction(template) => template.args.contains(&Argument::Variable(variable)),
        Replacement::Constant(_) | Replacement::Nothing => false,
    }
}

fn replace(
    target: &Target,
    function: &Function,
    rule: &Rule,
    root: &Inst,
    variables: &mut [Operand],
) -> Option<Steps> {
    let slot = root.def_slots(target).next();
    let destination = slot.and_then(|slot| root.operands[slot].defined());
    variables[0] = destination.map_or(Operand::Imm(0), Operand::Reg);
    let mut steps = match rule.result {
        Replacement::Nothing => Steps::new(),
        Replacement::Copy(variable) => Steps::from_iter([idiom::copy(
            target,
            function,
            destination?,
            variables[usize::from(variable)].used()?,
        )?]),
        Replacement::Constant(value) => {
            let width = target.operand_width(root.opcode, slot?).min(64) as u8;
            constant::build(
                target,
                function.features,
                destination?,
                value.eval(&mut Numbers(variables))? & mask(width),
            )?
        }
        Replacement::Instruction(ref template) => {
            let (new, info) = (
                Inst::of(target, template, variables)?,
                target.info(template.opcode),
            );
            // An access must stay where it is, so a rule may not pull one down from below the root.
            let is_sound = function.has(target, new.opcode)
                && info.use_slots & info.def_slots == 0
                && info.accesses_memory() == target.info(root.opcode).accesses_memory();
            is_sound.then_some(())?;
            constant::expand(target, new.opcode, &new.operands).unwrap_or_else(|| {
                Steps::from_iter([Inst {
                    flags: root.flags,
                    memory: root.memory,
                    ..new
                }])
            })
        }
    };
    steps.iter_mut().for_each(|step| step.origin = root.origin);
    Some(steps)
}
