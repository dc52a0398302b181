//! Syntax strings, aliases, the table of mnemonics, and directives.

use super::Reader;
use super::expr::{Scope, Sort};
use super::item::{Checked, Def, Item, defs, fail, keep};
use super::operands::Declared;
use crate::diagnostic::Diagnostic;
use crate::model::*;
use std::collections::BTreeMap;

fn error_at_name(item: Item, name: &str, message: String) -> Diagnostic {
    item.error_at(&[&format!("${name}"), &format!("${{{name}}}")], message)
}

/// `index_of` numbers each `$name`. A `$` that starts no name, or `$$`, is literal.
fn parse(item: Item, mut index_of: impl FnMut(&'static str) -> Checked<u8>) -> Checked<Syntax> {
    let text = item.text()?.trim();
    let (mnemonic, mut rest) = text.split_once([' ', '\t']).unwrap_or((text, ""));
    if mnemonic.is_empty() || mnemonic.contains('$') {
        let error =
            item.error("the syntax must start with a mnemonic, which ends at the first space");
        return fail(error.help("if the mnemonic varies, define one record for each spelling"));
    }
    let mut pieces = Vec::new();
    let mut literal = String::new();
    let flush = |literal: &mut String| {
        (!literal.is_empty()).then(|| Piece::Literal(keep(&std::mem::take(literal))))
    };
    while let Some((before, after)) = rest.split_once('$') {
        literal.push_str(before);
        let end = after
            .find(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .unwrap_or(after.len());
        let braced = after
            .strip_prefix('{')
            .and_then(|inner| inner.split_once('}'));
        let (name, after) = braced.unwrap_or(after.split_at(end));
        rest = after;
        if name.is_empty() {
            literal.push('$');
            rest = rest.strip_prefix('$').unwrap_or(rest);
        } else {
            pieces.extend(flush(&mut literal));
            pieces.push(Piece::Operand(index_of(name)?));
        }
    }
    literal.push_str(rest);
    pieces.extend(flush(&mut literal));
    Ok(Syntax {
        mnemonic,
        pieces: pieces.leak(),
    })
}

pub(super) fn instruction_syntax(item: Item, operands: &[Declared]) -> Checked<Syntax> {
    let syntax = parse(item, |name| {
        match operands.iter().position(|operand| operand.name == name) {
            Some(at) => Ok(at as u8),
            None => {
                let names: Vec<_> = operands
                    .iter()
                    .map(|operand| format!("${}", operand.name))
                    .collect();
                let error = error_at_name(item, name, format!("`${name}` is not an operand"))
                    .help("declare it in `Outs` or `Ins`");
                fail(error.suggest(&format!("${name}"), names.iter().map(String::as_str)))
            }
        }
    })?;
    match (0..).zip(operands).find(|&(at, each)| !each.is_high_half && !syntax.pieces.contains(&Piece::Operand(at))) {
        None => Ok(syntax),
        Some((_, Declared { name, .. })) => fail(
            item.error(format!("the operand `${name}` is missing from the syntax"))
                .help(format!("write `${name}` in it; a register that is never written out goes in `Defs` or `Uses`")),
        ),
    }
}

/// An alias's syntax, and its names in the order in which they first stand.
pub(super) fn numbered_syntax(written: Item) -> Checked<(Syntax, Vec<&'static str>)> {
    let mut names = Vec::new();
    let syntax = parse(written, |name| {
        if !names.contains(&name) {
            names.push(name);
        }
        match names.iter().position(|&known| known == name) {
            Some(at @ ..MAX_OPERANDS) => Ok(at as u8),
            _ => fail(written.error(format!("an alias may have only {MAX_OPERANDS} variables"))),
        }
    })?;
    Ok((syntax, names))
}

impl<'a> Reader<'a> {
    /// The alias, and whether it is preferred.
    pub(super) fn alias(&self, def: Def<'a>) -> Checked<(Alias, bool)> {
        let (written, result) = (def.get("Syntax"), def.get("Result"));
        let (syntax, names) = numbered_syntax(written)?;
        let declared = self.declarations(def.get("Ins"))?;
        if let Some(extra) = declared
            .iter()
            .find(|each| !each.is_high_half && !names.contains(&each.name))
        {
            return fail(
                extra
                    .item
                    .error(format!("`${}` is missing from the syntax", extra.name)),
            );
        }

        let call = result.call()?;
        let (_, instruction) = self.applied_to_all(&call)?;
        let places = || {
            call.args.iter().zip(
                instruction
                    .operands
                    .iter()
                    .filter(|slot| !slot.is_high_half),
            )
        };
        let mut variables = Vec::new();
        for &name in &names {
            let stated = declared
                .iter()
                .find(|each| each.name == name)
                .map(|each| each.kind);
            let mut standing = places().filter(|(arg, _)| arg.variable() == Some(name));
            let Some(kind) = stated.or(standing.clone().next().map(|(_, slot)| slot.kind)) else {
                let error =
                    error_at_name(written, name, format!("the kind of `${name}` is not known"));
                return fail(error.help(format!("add `let Ins = (ins Kind:${name});`")));
            };
            standing.try_for_each(|(&arg, slot)| self.check_kind(arg, kind, slot))?;
            variables.push(kind);
        }
        let sorts: Vec<_> = names
            .iter()
            .zip(&variables)
            .map(|(&name, &kind)| (name, Sort::of(kind)))
            .collect();
        let scope = Scope::variables(self, &sorts);
        let template = scope.template(result)?;

        let is_preferred = def.get("IsPreferred").flag()?;
        let is_computed = template
            .args
            .iter()
            .any(|arg| matches!(arg, Argument::Computed(_)));
        if is_preferred && (is_computed || (0..names.len()).any(|at| !scope.has_used(at))) {
            let error = result.error("this alias cannot be printed from its instruction");
            return fail(
                error
                    .help("the result of a preferred alias holds each variable, and no expression"),
            );
        }
        let numbered = Vec::from_iter(sorts.iter().map(|&(name, sort)| match sort {
            Sort::Register => (name, Sort::Number),
            _ => (name, sort),
        }));
        let scope = Scope::variables(self, &numbered);
        let when = def.get("When").optional(|item| scope.condition(item))?;
        Ok((
            Alias {
                syntax,
                variables: variables.leak(),
                when,
                result: template,
            },
            is_preferred,
        ))
    }

    pub(super) fn mnemonics(&self, aliases: &[Alias]) -> &'static [Mnemonic] {
        let mut forms = Vec::new();
        for ((def, instruction), at) in self
            .tables
            .instructions
            .defs
            .iter()
            .zip(&self.instructions)
            .zip(0..)
            .filter(|each| !each.0.1.is_virtual)
        {
            forms.push((
                def.record.id,
                instruction.syntax,
                Form::Instruction(Opcode(at)),
            ));
            forms.extend(
                instruction
                    .encoding
                    .map(|syntax| (def.record.id, syntax, Form::Encoding(Opcode(at)))),
            );
        }
        for ((def, alias), at) in self.tables.aliases.defs.iter().zip(aliases).zip(0..) {
            forms.push((def.record.id, alias.syntax, Form::Alias(AliasId(at))));
        }
        forms.sort_by_key(|&(id, ..)| id);
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        for (_, syntax, form) in forms {
            by_name
                .entry(syntax.mnemonic.to_lowercase())
                .or_default()
                .push(form);
        }
        let mnemonics = by_name.into_iter().map(|(name, forms)| Mnemonic {
            name: name.leak(),
            forms: forms.leak(),
        });
        Vec::from_iter(mnemonics).leak()
    }

    fn directive(&self, def: Def) -> Checked<(&'static str, DirectiveKind)> {
        let kind = def.record.superclasses.iter().rev().find_map(|class| {
            Some(match &**class {
                "HarmlessDirective" => Ok(DirectiveKind::Harmless),
                "ModeDirective" => Ok(DirectiveKind::Mode),
                "StackAlignmentDirective" => Ok(DirectiveKind::StackAlignment),
                "OwnConventionDirective" => Ok(DirectiveKind::OwnConvention),
                "ArchitectureDirective" => Ok(DirectiveKind::Architecture),
                "PushOptionsDirective" => Ok(DirectiveKind::PushOptions),
                "PopOptionsDirective" => Ok(DirectiveKind::PopOptions),
                "OpaqueCallDirective" => Ok(DirectiveKind::OpaqueCall),
                "InstructionDirective" => Ok(DirectiveKind::Instruction),
                "NameRegisterDirective" => Ok(DirectiveKind::NameRegister),
                "UnnameRegisterDirective" => Ok(DirectiveKind::UnnameRegister),
                "DataDirective" => def
                    .get("Size")
                    .within(1..=u8::MAX)
                    .map(|size| DirectiveKind::Data { size }),
                "FeatureDirective" => {
                    self.tables
                        .features
                        .find(def.get("Switches"))
                        .and_then(|feature| {
                            Ok(DirectiveKind::Feature {
                                feature: feature as u8,
                                enables: def.get("Enables").flag()?,
                            })
                        })
                }
                _ => return self.lowering_directive(def, class).transpose(),
            })
        });
        let Some(kind) = kind else {
            let error = def.error("this does not say what the directive does");
            return fail(error.help(
                "derive it from one of the classes under `Directive`, such as `HarmlessDirective`",
            ));
        };
        Ok((def.get("Text").text()?, kind?))
    }

    pub(super) fn assembler_syntax(&self, set: Def) -> Checked<AssemblerSyntax> {
        let comments = set.get("Comments").each(Item::text)?;
        if comments.is_empty() || comments.contains(&"") {
            return fail(
                set.get("Comments")
                    .error("give at least one way to start a comment, and no empty one"),
            );
        }
        let own = defs(self.records, "Directive").map(|def| self.directive(def));
        let mut directives = self.implied_directives()?;
        directives.extend(own.collect::<Checked<Vec<_>>>()?);
        let local_prefixes = set.get("LocalPrefixes").each(Item::text)?;
        if local_prefixes.is_empty() || local_prefixes.contains(&"") {
            return fail(
                set.get("LocalPrefixes")
                    .error("give at least one prefix, and no empty one"),
            );
        }
        let mut foreign_aspects = 0;
        for def in defs(self.records, "DialectDirective") {
            foreign_aspects |=
                u8::from(def.get("IsRequired").flag()?) << def.get("Aspect").within(0..=7u8)?;
        }
        Ok(AssemblerSyntax {
            comments,
            immediate_prefix: set.get("ImmediatePrefix").text()?,
            architecture_prefixes: set.get("ArchitecturePrefixes").each(Item::text)?,
            linker_symbols: set.get("LinkerSymbols").each(Item::text)?,
            own_mnemonics: set.get("OwnMnemonics").each(Item::text)?,
            loop_mnemonics: set.get("LoopMnemonics").each(Item::text)?,
            directives: directives.leak(),
            local_prefixes,
            foreign_aspects,
            register_prefix: set.get("RegisterPrefix").text()?,
            optional_suffixes: set.get("OptionalSuffixes").each(Item::text)?,
            hides_assembly: set.get("HidesAssembly").flag()?,
            program_counter: set.get("ProgramCounter").text()?,
            cpu_is_architecture: set.get("CpuIsArchitecture").flag()?,
            last_compiler_pass: set.get("LastCompilerPass").text()?,
            compiler_outlines: set.get("CompilerOutlines").flag()?,
        })
    }
}
