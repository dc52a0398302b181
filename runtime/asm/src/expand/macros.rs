//! A macro's parameters, and the values that a use gives them.

use super::Origin;
use super::arguments::{skip_separator, take, take_name};
use crate::excerpt;

/// Lookups are linear, so their number is bounded.
const MAX_PARAMETERS: usize = 256;

struct Parameter {
    name: Vec<u8>,
    default: Vec<u8>,
    is_required: bool,
    takes_rest: bool,
}

pub(super) struct Macro {
    parameters: Vec<Parameter>,
    pub body: Vec<u8>,
    pub origin: Origin,
}

impl Macro {
    /// `heading` is the squeezed text after the macro's name.
    pub fn new(mut heading: &[u8], body: &[u8], origin: Origin) -> Result<Macro, String> {
        let mut definition = Macro {
            parameters: Vec::new(),
            body: body.to_vec(),
            origin,
        };
        skip_separator(&mut heading);
        while !heading.is_empty() {
            let parameter = parameter(&mut heading)?;
            if definition.position(&parameter.name).is_some() {
                return Err(format!(
                    "two parameters are called `{}`",
                    excerpt(&parameter.name)
                ));
            }
            if parameter.takes_rest && !heading.is_empty() {
                return Err("only the last parameter can be `:vararg`".to_owned());
            }
            if definition.parameters.len() == MAX_PARAMETERS {
                return Err(format!(
                    "a macro may have at most {MAX_PARAMETERS} parameters"
                ));
            }
            definition.parameters.push(parameter);
        }
        Ok(definition)
    }

    pub fn position(&self, name: &[u8]) -> Option<usize> {
        self.parameters.iter().position(|each| each.name == name)
    }

    /// Each parameter's value, from the squeezed arguments of a use.
    pub fn bind(&self, mut text: &[u8]) -> Result<Vec<Vec<u8>>, String> {
        let mut values = vec![Vec::new(); self.parameters.len()];
        let mut next = Some(0);
        while !text.is_empty() {
            let mut after_name = text;
            let name = take_name(&mut after_name);
            if let Some(rest) = after_name.strip_prefix(b"=") {
                let index = self
                    .position(name)
                    .ok_or_else(|| format!("the macro has no parameter `{}`", excerpt(name)))?;
                (text, next) = (rest, None);
                values[index] = take(&mut text);
                continue;
            }
            let index = next.ok_or("an argument without a name follows one with a name")?;
            let parameter = self.parameters.get(index).ok_or_else(|| {
                format!(
                    "too many arguments: the macro takes {}",
                    self.parameters.len()
                )
            })?;
            values[index] = if parameter.takes_rest {
                std::mem::take(&mut text).to_vec()
            } else {
                take(&mut text)
            };
            next = Some(index + 1);
        }
        for (parameter, value) in self.parameters.iter().zip(&mut values) {
            if value.is_empty() && parameter.is_required {
                return Err(format!(
                    "the macro needs a value for `{}`",
                    excerpt(&parameter.name)
                ));
            }
            if value.is_empty() {
                value.clone_from(&parameter.default);
            }
        }
        Ok(values)
    }
}

fn parameter(text: &mut &[u8]) -> Result<Parameter, String> {
    let name = take_name(text);
    if name.is_empty() {
        return Err(format!(
            "expected a parameter's name at `{}`",
            excerpt(text)
        ));
    }
    let qualifier = text.strip_prefix(b":").map(|rest| {
        *text = rest;
        take_name(text)
    });
    if let Some(other) = qualifier.filter(|word| !matches!(*word, b"req" | b"vararg")) {
        return Err(format!(
            "`:{}` is neither `:req` nor `:vararg`",
            excerpt(other)
        ));
    }
    let default = if let Some(rest) = text.strip_prefix(b"=") {
        *text = rest;
        take(text)
    } else {
        skip_separator(text);
        Vec::new()
    };
    Ok(Parameter {
        name: name.to_vec(),
        default,
        is_required: qualifier == Some(b"req"),
        takes_rest: qualifier == Some(b"vararg"),
    })
}
