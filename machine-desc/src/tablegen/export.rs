//! Turns the evaluator's defs into [`Records`]. What was shared stays shared.

use super::evaluator::Evaluator;
use super::term::{Kind, Node, Term};
use super::{Dag, DagArg, Field, Record, RecordId, Records, Result, Symbolic, Value, limits};
use rustc_hash::FxHashMap;
use std::rc::Rc;
use std::sync::Arc;

/// The value of each node seen. The node is kept, so that its address is not used again.
type Exported = FxHashMap<*const Node, (Rc<Node>, Value)>;

impl Evaluator {
    pub fn export(mut self) -> Result<Records> {
        let mut exported = Exported::default();
        let mut lineages = FxHashMap::default();
        let mut defs = Vec::with_capacity(self.defs.len());
        for index in 0..self.defs.len() {
            let slots = std::mem::take(&mut self.defs[index].slots);
            let mut fields = Vec::with_capacity(slots.len());
            for slot in slots {
                fields.push(Field {
                    name: self.symbols[slot.name].clone(),
                    value: self.export_term(&slot.value, &mut exported)?,
                    span: slot.span,
                    has_field_keyword: slot.has_field_keyword,
                });
            }
            let def = &self.defs[index];
            let lineage = || self.lineage(&def.parents).cloned().collect::<Arc<[_]>>();
            defs.push(Record {
                id: RecordId(index as u32),
                name: def.name.clone(),
                is_anonymous: def.late_name.is_some(),
                span: def.span,
                superclasses: lineages
                    .entry(def.parents.clone())
                    .or_insert_with(lineage)
                    .clone(),
                instantiations: def.instantiations.clone(),
                fields,
            });
        }
        let by_class = self.classes.into_iter().map(|mut class| {
            class.defs.sort_unstable();
            (class.signature.name.clone(), class.defs)
        });
        Ok(Records {
            defs,
            by_name: self.def_ids,
            by_class: by_class.collect(),
            notes: self.notes,
            ..Records::default()
        })
    }

    fn export_term(&mut self, term: &Term, exported: &mut Exported) -> Result<Value> {
        let node = match term {
            Term::Unset => return Ok(Value::Unset),
            Term::Bit(bit) => return Ok(Value::Bit(*bit)),
            Term::Int(number) => return Ok(Value::Int(*number)),
            Term::String(text) | Term::Code(text) => return Ok(Value::String(text.clone())),
            Term::Def(id) => return Ok(Value::Def(*id)),
            Term::Node(node) => node,
        };
        if let Some((_, value)) = exported.get(&Rc::as_ptr(node)) {
            return Ok(value.clone());
        }
        let mut items = || {
            node.items
                .iter()
                .map(|item| self.export_term(item, exported))
                .collect::<Result<Vec<_>>>()
        };
        let value = match node.kind {
            Kind::Bits => Value::Bits(items()?.into()),
            Kind::List => Value::List(items()?.into()),
            Kind::Dag => {
                let names = node
                    .items
                    .iter()
                    .skip(1)
                    .step_by(2)
                    .map(|name| name.as_str().cloned());
                let values = items()?.into_iter().step_by(2);
                let mut args: Vec<_> = values
                    .zip(names)
                    .map(|(value, name)| DagArg { value, name })
                    .collect();
                let DagArg {
                    value: operator,
                    name,
                } = args.remove(0);
                Value::Dag(Arc::new(Dag {
                    operator,
                    name,
                    args,
                    text: self.text_of(term, node)?,
                }))
            }
            kind => {
                let (field, bit) = match (
                    kind,
                    node.items
                        .first()
                        .and_then(Term::node)
                        .map(|whole| whole.kind),
                ) {
                    (Kind::Variable(field), _) => (Some(field), None),
                    (Kind::BitOf(bit), Some(Kind::Variable(field))) => (Some(field), Some(bit)),
                    _ => (None, None),
                };
                let field = field.map(|field| self.symbols[field].to_string());
                Value::Symbolic(Arc::new(Symbolic {
                    text: self.text_of(term, node)?,
                    field,
                    bit,
                }))
            }
        };
        if Rc::strong_count(node) > 1 {
            exported.insert(Rc::as_ptr(node), (node.clone(), value.clone()));
        }
        Ok(value)
    }

    fn text_of(&mut self, term: &Term, node: &Node) -> Result<String> {
        let text = self.print(term);
        limits::STRING_BYTES.check(text.len(), node.span)?;
        self.spend(text.len() / 8, node.span)?;
        Ok(text)
    }
}
