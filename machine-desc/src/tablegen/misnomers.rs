//! Advice on names that a file does not define, which the defs of its class `Misnomers` give.

use super::evaluator::Evaluator;

impl Evaluator {
    pub fn advice_on(&self, name: &str) -> Option<String> {
        let tables = &self[*self.class_ids.get("Misnomers")?].defs;
        let field = self.symbols.find_field("Advice")?;
        let slots = tables.iter().flat_map(|id| &self.defs[id.index()].slots);
        let lists = slots.filter(|slot| slot.name == field);
        let mut rows = lists.filter_map(|slot| slot.value.as_list()).flatten();
        rows.find_map(|row| {
            let [names, advice] = row.as_list()? else {
                return None;
            };
            let is_listed = names.as_str()?.split(' ').any(|each| each == name);
            Some(advice.as_str()?.to_string()).filter(|_| is_listed)
        })
    }
}
