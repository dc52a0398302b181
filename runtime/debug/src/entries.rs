//! Changes the tree of entries to say what has been worked out for each function.

use crate::File;
use crate::scopes::{Scope, Subprogram, is_call_site};
use crate::show::{Call, Shown};
use rustc_hash::{FxHashMap, FxHashSet};
use tdopt_asm::debug::codes::{at, op, tag};
use tdopt_asm::debug::{Entry, EntryId, Operation, Tree, Value};

/// The attributes that say where the code of a scope is.
const OF_CODE: [u64; 4] = [at::LOW_PC, at::HIGH_PC, at::RANGES, at::ENTRY_PC];

/// Those that only an instance of a function has.
const OF_INSTANCE: [u64; 6] = [
    at::FRAME_BASE,
    at::OBJECT_POINTER,
    at::CALL_ALL_CALLS,
    at::CALL_ALL_TAIL_CALLS,
    at::GNU_ALL_CALL_SITES,
    at::GNU_ALL_TAIL_CALL_SITES,
];

/// `shown` has an item for each old function.
pub fn update(file: &File, mut shown: Vec<Option<Shown>>, tree: &mut Tree) {
    let mut updater = Updater {
        file,
        tree,
        abstracts: FxHashMap::default(),
    };
    let mut fresh = FxHashSet::default();
    let is_stale = |each: &&Subprogram| {
        each.parts
            .iter()
            .any(|part| file.history.fates[part.index()].is_stale)
    };
    for subprogram in file.subprograms.all.iter().filter(|each| !is_stale(each)) {
        fresh.extend(updater.tree.below(subprogram.scope.entry));
    }
    // Such as the bounds of an array of variable length, which may be listed outside its function.
    for (id, entry) in (0..).map(EntryId).zip(&mut updater.tree.entries) {
        entry.attributes.retain(|(name, value)| match value {
            _ if fresh.contains(&id) || *name == at::FRAME_BASE => true,
            Value::Expression(expression) => !expression.iter().any(Operation::depends_on_code),
            value => !matches!(value, Value::Locations(_)),
        });
    }
    for subprogram in file.subprograms.all.iter().filter(is_stale) {
        let is_there = subprogram
            .parts
            .iter()
            .any(|part| file.history.fates[part.index()].new.is_some());
        let parts = subprogram
            .parts
            .iter()
            .map(|part| shown[part.index()].take());
        // One that is not understood has not changed, and only loses its variables.
        match parts.collect::<Option<Vec<Shown>>>() {
            Some(parts) => updater.subprogram(subprogram, parts),
            None if is_there => {}
            None => updater.subprogram(subprogram, Vec::new()),
        }
    }
}

struct Updater<'a> {
    file: &'a File<'a>,
    tree: &'a mut Tree,
    /// For the entry of each function that was inlined, the one that its instances refer to.
    abstracts: FxHashMap<EntryId, EntryId>,
}

impl Updater<'_> {
    fn subprogram(&mut self, subprogram: &Subprogram, mut parts: Vec<Shown>) {
        let top = subprogram.scope.entry;
        self.scope(&subprogram.scope, &mut parts);
        if parts.iter().any(|part| part.counts_from_frame) {
            let base = vec![Operation::Plain(op::CALL_FRAME_CFA)];
            self.tree[top].set(at::FRAME_BASE, Value::Expression(base));
        }
        for &(label, statement) in &subprogram.labels {
            self.tree[label].remove(&[at::LOW_PC]);
            let address = parts.iter().find_map(|part| part.labels.get(&statement?));
            (self.tree[label].attributes)
                .extend(address.map(|each| (at::LOW_PC, Value::Address(each.clone()))));
        }
        for mut part in parts {
            // By the context and the old entry of each scope.
            let mut copies = FxHashMap::default();
            for instance in std::mem::take(&mut part.instances) {
                let Some(callee) = self.file.subprograms.of(instance.function) else {
                    continue;
                };
                let holder = match instance.within {
                    (0, scope) => Some(scope),
                    within => copies.get(&within).copied(),
                };
                let (Some(holder), Some(id)) = (
                    holder,
                    self.copy(&callee.scope, instance.context, &mut part, &mut copies),
                ) else {
                    continue;
                };
                let origin = self.abstract_entry(callee.scope.entry);
                let entry = &mut self.tree[id];
                entry.tag = tag::INLINED_SUBROUTINE;
                entry.attributes.retain(|each| each.0 == at::RANGES);
                entry.set(at::ABSTRACT_ORIGIN, Value::Reference(origin));
                for row in instance.call.iter() {
                    for (name, number) in [
                        (at::CALL_FILE, row.file),
                        (at::CALL_LINE, row.line),
                        (at::CALL_COLUMN, row.column),
                    ] {
                        entry.set(name, Value::unsigned(number.into()));
                    }
                }
                self.tree[holder].children.push(id);
            }
            for call in part.calls {
                let site = self.call_site(call);
                self.tree[top].children.push(site);
            }
        }
    }

    fn scope(&mut self, scope: &Scope, parts: &mut [Shown]) {
        let mut children = std::mem::take(&mut self.tree[scope.entry].children);
        children.retain(|&child| !is_call_site(&self.tree[child]));
        let entry = &mut self.tree[scope.entry];
        entry.children = children;
        if scope.ranges.is_some() && entry.tag != tag::SUBPROGRAM {
            let spans = parts
                .iter_mut()
                .filter_map(|part| part.scopes.remove(&(0, scope.entry)));
            entry.remove(&OF_CODE);
            entry.set(at::RANGES, Value::Ranges(spans.flatten().collect()));
        }
        for variable in scope
            .variables
            .iter()
            .filter(|each| each.locations.is_some())
        {
            let lists = parts
                .iter_mut()
                .filter_map(|part| part.variables.remove(&(0, variable.entry)));
            let list = Vec::from_iter(lists.flatten());
            if !list.is_empty() {
                self.tree[variable.entry].set(at::LOCATION, Value::Locations(list));
            }
        }
        scope
            .inner
            .iter()
            .for_each(|inner| self.scope(inner, parts));
    }

    /// A scope of an inlined callee, if any of its code is left.
    fn copy(
        &mut self,
        scope: &Scope,
        context: u32,
        part: &mut Shown,
        copies: &mut FxHashMap<(u32, EntryId), EntryId>,
    ) -> Option<EntryId> {
        let spans = part.scopes.remove(&(context, scope.entry))?;
        let mut entry = self.childless(scope.entry);
        entry.remove(&OF_CODE);
        entry.attributes.extend(
            scope
                .ranges
                .as_ref()
                .map(|_| (at::RANGES, Value::Ranges(spans))),
        );
        for variable in &scope.variables {
            let mut copy = self.childless(variable.entry);
            if variable.locations.is_some() {
                copy.remove(&[at::LOCATION]);
                let list = part.variables.remove(&(context, variable.entry));
                copy.attributes
                    .extend(list.map(|list| (at::LOCATION, Value::Locations(list))));
            }
            entry.children.push(self.tree.add(copy));
        }
        for inner in &scope.inner {
            entry
                .children
                .extend(self.copy(inner, context, part, copies));
        }
        let id = self.tree.add(entry);
        copies.insert((context, scope.entry), id);
        Some(id)
    }

    fn childless(&self, id: EntryId) -> Entry {
        Entry {
            children: Vec::new(),
            ..self.tree[id].clone()
        }
    }

    /// The entry that says what all instances of a function have in common.
    fn abstract_entry(&mut self, concrete: EntryId) -> EntryId {
        let known = self.tree[concrete].reference(at::ABSTRACT_ORIGIN);
        if let Some(known) = known.or(self.abstracts.get(&concrete).copied()) {
            return known;
        }
        let mut entry = self.childless(concrete);
        entry.remove(&OF_CODE);
        entry.remove(&OF_INSTANCE);
        entry.set(at::INLINE, Value::unsigned(1));
        let id = self.tree.add(entry);
        self.tree[Tree::ROOT].children.push(id);
        self.abstracts.insert(concrete, id);
        id
    }

    fn call_site(&mut self, call: Call) -> EntryId {
        let (tag, back, tail) = match self.tree.version {
            5 => (tag::CALL_SITE, at::CALL_RETURN_PC, at::CALL_TAIL_CALL),
            _ => (tag::GNU_CALL_SITE, at::LOW_PC, at::GNU_TAIL_CALL),
        };
        let mut entry = Entry {
            tag,
            attributes: call.attributes,
            children: call
                .parameters
                .into_iter()
                .map(|each| self.tree.add(each))
                .collect(),
        };
        entry.remove(&[
            at::CALL_RETURN_PC,
            at::CALL_PC,
            at::LOW_PC,
            at::CALL_TAIL_CALL,
            at::GNU_TAIL_CALL,
        ]);
        entry.set(back, Value::Address(call.back));
        entry
            .attributes
            .extend(call.is_tail.then_some((tail, Value::FLAG)));
        self.tree.add(entry)
    }
}
