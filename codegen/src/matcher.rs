//! Compiles each pattern of a rule to a function over `RuleSite`.

use crate::constants::snake_case;
use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};
use tdopt_machine_desc::model::{Isa, Pattern, PatternInput, Rule};

/// The name and the code of the matcher of every variant of every rule, in order.
pub(crate) fn matchers(isa: &Isa) -> (Vec<Ident>, Vec<TokenStream>) {
    let variants = isa.rules.iter().flat_map(|rule| {
        rule.variants
            .iter()
            .map(move |variant| (rule, variant.pattern))
    });
    let functions = variants.enumerate().map(|(at, (rule, pattern))| {
        let name = format_ident!("match_{at}_{}", snake_case(rule.name));
        let doc = format!(
            " `{}`, {}: `{}`",
            rule.name,
            rule.source,
            spell(isa, rule, pattern)
        );
        let mut body = Body::default();
        let root = format_ident!("root");
        body.walk(isa, pattern, &root);
        let Body {
            shape, bindings, ..
        } = body;
        let code = quote! {
            #[doc = #doc]
            fn #name(site: &mut dyn RuleSite) -> Option<()> {
                let #root = site.root();
                #(#shape)*
                #(#bindings)*
                Some(())
            }
        };
        (name, code)
    });
    functions.unzip()
}

/// Most attempts fail on an opcode or a literal, so those are tested before anything is bound.
#[derive(Default)]
struct Body {
    shape: Vec<TokenStream>,
    bindings: Vec<TokenStream>,
    producers: usize,
}

impl Body {
    fn walk(&mut self, isa: &Isa, pattern: Pattern, node: &Ident) {
        let plain = |number: u8| Literal::u8_unsuffixed(number);
        for &(operand, input) in pattern.inputs {
            let operand = plain(operand);
            let bind = |variable| {
                let variable = plain(variable);
                quote!(site.bind(#variable, #node, #operand)?;)
            };
            match input {
                PatternInput::Variable(variable) => self.bindings.push(bind(variable)),
                PatternInput::Constant(variable) => {
                    let variable = plain(variable);
                    self.bindings
                        .push(quote!(site.bind_constant(#variable, #node, #operand)?;));
                }
                PatternInput::Number(number) => {
                    let number = Literal::i64_unsuffixed(number);
                    self.shape
                        .push(quote!(site.expect_number(#node, #operand, #number)?;));
                }
                PatternInput::Register(reg) => {
                    let reg = plain(reg.0);
                    self.shape
                        .push(quote!(site.expect_register(#node, #operand, Reg(#reg))?;));
                }
                PatternInput::Produced(inner, variable) => {
                    self.producers += 1;
                    let producer = format_ident!(
                        "inner{}_{}",
                        self.producers,
                        snake_case(isa[inner.opcode].name)
                    );
                    let opcode = Literal::u16_unsuffixed(inner.opcode.0);
                    self.shape.push(
                        quote!(let #producer = site.producer(#node, #operand, Opcode(#opcode))?;),
                    );
                    self.bindings.extend(variable.map(bind));
                    self.walk(isa, inner, &producer);
                }
            }
        }
    }
}

/// The pattern as a description writes it.
fn spell(isa: &Isa, rule: &Rule, pattern: Pattern) -> String {
    let name = |variable: u8| rule.variables[usize::from(variable)];
    let inputs = pattern.inputs.iter().map(|&(_, input)| match input {
        PatternInput::Variable(variable) => format!(" ${}", name(variable)),
        PatternInput::Constant(variable) => format!(" (constant ${})", name(variable)),
        PatternInput::Number(number) => format!(" {number}"),
        PatternInput::Register(reg) => format!(" {}", isa[reg].names[0]),
        PatternInput::Produced(inner, None) => format!(" {}", spell(isa, rule, inner)),
        PatternInput::Produced(inner, Some(variable)) => {
            format!(" {}:${}", spell(isa, rule, inner), name(variable))
        }
    });
    format!(
        "({}{})",
        isa[pattern.opcode].name,
        Vec::from_iter(inputs).join(",")
    )
}
