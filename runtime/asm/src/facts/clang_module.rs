//! Reads clang's dump of a module's IR, for its functions' attributes and its tree of types.

use super::clang_settings::{Processor, Settings, unquoted};
use super::{after, contains, number, outermost, until};
use crate::pattern::is_among;
use rustc_hash::{FxHashMap, FxHashSet};

/// Attributes that promise nothing which the assembly and the other facts do not show.
const HARMLESS: &str = "alloc-family allockind allocsize alwaysinline *-math \
    branch-protection-* branch-target-enforcement cold denormal-* disable-tail-calls \
    disable_sanitizer_instrumentation dontcall-* frame-pointer guarded-control-stack hot inlinehint \
    memory min-legal-vector-width minsize mustprogress no-builtin*  no-jump-tables \
     nobuiltin nocallback nofree noimplicitfloat \
    noinline noprofile norecurse noredzone noreturn nosanitize_* nosync nounwind null_pointer_is_valid \
    optsize sanitize_address sign-return-address* speculatable ssp* stack-protector-buffer-size \
    strictfp target-cpu target-features tune-cpu use-soft-float uwtable vscale_range warn-stack-size \
    willreturn";
/// Attributes of a call that say how it must be made.
const OF_SPECIAL_CALLS: &str = "convergent noduplicate nomerge";
/// The routines that `-pg` calls, without their prefixes.
const COUNT_CALLS: &str = "mcount gnu_mcount_nc";

#[derive(Default)]
pub(super) struct Module<'d> {
    functions: FxHashMap<&'d [u8], Definition<'d>>,
    /// The names and values of each group of attributes.
    groups: FxHashMap<u32, Vec<(String, &'d [u8])>>,
    metadata: FxHashMap<u32, &'d [u8]>,
    /// Each direct call's callee and group of attributes.
    calls: FxHashSet<(&'d [u8], u32)>,
    /// Named by the attribute `used`.
    used: FxHashSet<&'d [u8]>,
    current: Option<&'d [u8]>,
    classes: FxHashMap<u32, u8>,
    /// The `char` that the classes are below.
    root: Option<u32>,
    /// What its lines other than attributes and flags say.
    settings: Settings,
    flags: Option<&'d [u8]>,
}

#[derive(Default)]
struct Definition<'d> {
    group: Option<u32>,
    groups_of_calls: FxHashSet<u32>,
    callees: FxHashSet<&'d [u8]>,
    /// It has, or calls by, another convention than C's and clang's own for local functions.
    is_unconventional: bool,
    forbids_tail_call: bool,
    is_placed: bool,
}

/// What the module says of one function.
pub(super) struct Attributes {
    pub may_be_inlined: bool,
    pub may_make_tail_calls: bool,
    pub calls_twice_returning: bool,
    pub must_stay: bool,
    pub is_placed: bool,
}

fn group_of(line: &[u8]) -> Option<u32> {
    let rest = &line[memchr::memmem::rfind(line, b" #")? + 2..];
    number(until(rest, b" ,"))
}

fn is_unconventional(words: &[u8]) -> bool {
    words.split(|&byte| byte == b' ').any(|word| {
        let is_convention =
            word.ends_with(b"cc") || word.ends_with(b"pcs") || contains(word, "_cc");
        is_convention && word != b"fastcc"
    })
}

fn global_name(text: &[u8]) -> &[u8] {
    until(text, b"(,] ")
}

impl<'d> Module<'d> {
    /// Takes the next line, and says whether it belongs to the dump.
    pub fn read(&mut self, line: &'d [u8]) -> bool {
        if let Some(function) = self.current {
            self.current = self.current.filter(|_| line != b"}");
            self.read_instruction(function, line);
        } else if line.starts_with(b"define ") {
            let name = global_name(after(line, "@").unwrap_or_default());
            let definition = Definition {
                group: group_of(line),
                is_unconventional: is_unconventional(until(line, b"@")),
                is_placed: contains(line, " section \""),
                ..Definition::default()
            };
            self.functions.insert(name, definition);
            self.current = Some(name);
        } else if let Some(rest) = line.strip_prefix(b"attributes #") {
            let list = after(rest, "{").and_then(|list| list.strip_suffix(b"}"));
            let attribute = |text: &'d [u8]| {
                let name = until(text.strip_prefix(b"\"").unwrap_or(text), b"\"(=");
                let value = after(text, "=").unwrap_or_default();
                (String::from_utf8_lossy(name).into_owned(), value)
            };
            let attributes = list.map(|list| outermost(list, b' ').map(attribute).collect());
            self.groups
                .extend(number(until(rest, b" ")).zip(attributes));
        } else if let Some(list) = line.strip_prefix(b"!llvm.module.flags = !{") {
            self.flags = Some(list);
        } else if let Some(name) = line.strip_prefix(b"; ModuleID = '") {
            self.settings.id =
                String::from_utf8_lossy(name.strip_suffix(b"'").unwrap_or(name)).into();
        } else if let Some(name) = line.strip_prefix(b"source_filename = ") {
            self.settings.source = unquoted(name);
        } else if let Some(name) = line.strip_prefix(b"target triple = ") {
            self.settings.triple = unquoted(name);
        } else if line.starts_with(b"declare ") {
            let name = unquoted(global_name(after(line, "@").unwrap_or_default()));
            self.settings.counts_calls |=
                is_among(name.trim_start_matches(['\x01', '_', '.']), COUNT_CALLS);
        } else if let Some(rest) = line.strip_prefix(b"!") {
            let fields = after(rest, " = !{").or_else(|| after(rest, " = distinct !{"));
            self.metadata.extend(number(until(rest, b" ")).zip(fields));
        } else if line.starts_with(b"@llvm.used") || line.starts_with(b"@llvm.compiler.used") {
            self.used
                .extend(line.split(|&byte| byte == b'@').map(global_name));
        } else {
            let starts = ["; ", "target ", "module asm", "%", "@", "$"];
            return line.is_empty()
                || starts
                    .iter()
                    .any(|start| line.starts_with(start.as_bytes()));
        }
        true
    }

    fn read_instruction(&mut self, function: &'d [u8], line: &'d [u8]) {
        let Some(call) = after(line, " call ").or_else(|| after(line, " invoke ")) else {
            return;
        };
        let definition = self.functions.entry(function).or_default();
        definition.is_unconventional |= is_unconventional(until(call, b"@%(\""));
        definition.forbids_tail_call |= contains(line, " notail call ");
        let callee = global_name(after(call, "@").unwrap_or_default());
        definition.callees.insert(callee);
        if let Some(group) = group_of(line) {
            definition.groups_of_calls.insert(group);
            self.calls.insert((callee, group));
        }
    }

    fn has(&self, group: u32, names: &str) -> bool {
        let mut attributes = self.groups.get(&group).into_iter().flatten();
        attributes.any(|(name, value)| is_among(name, names) && *value != b"\"false\"")
    }

    /// The functions that `used`, or a call's own `noinline`, keeps out of line.
    pub fn kept_out_of_line(&self) -> FxHashSet<&'d [u8]> {
        let calls = self
            .calls
            .iter()
            .filter(|call| self.has(call.1, "noinline"));
        calls
            .map(|call| call.0)
            .chain(self.used.iter().copied())
            .collect()
    }

    pub fn attributes(&self, name: &[u8]) -> Option<Attributes> {
        let definition = self.functions.get(name)?;
        let group = definition.group?;
        let calls_have = |names| {
            definition
                .groups_of_calls
                .iter()
                .any(|&each| self.has(each, names))
        };
        let is_known = self
            .groups
            .get(&group)?
            .iter()
            .all(|each| is_among(&each.0, HARMLESS));
        let mut callees = definition.callees.iter();
        Some(Attributes {
            may_be_inlined: !self.has(group, "noinline"),
            is_placed: definition.is_placed,
            may_make_tail_calls: !self.has(group, "disable-tail-calls")
                && !definition.forbids_tail_call,
            calls_twice_returning: calls_have("returns_twice")
                || callees.any(|callee| callee.starts_with(b"llvm.eh.sjlj")),
            must_stay: !is_known || definition.is_unconventional || calls_have(OF_SPECIAL_CALLS),
        })
    }

    pub fn settings(&self) -> Option<Settings> {
        let mut settings = self.settings.clone();
        for node in outermost(until(self.flags.unwrap_or_default(), b"}"), b',') {
            let fields = self.metadata.get(&number(node.strip_prefix(b"!")?)?)?;
            let mut fields = outermost(fields.strip_suffix(b"}")?, b',').skip(1);
            let (name, value) = (fields.next()?, fields.next()?);
            let value = value.strip_prefix(b"i32 ").unwrap_or(value);
            settings.flags.insert(unquoted(name), unquoted(value));
        }
        let mut users = FxHashMap::<u32, &[u8]>::default();
        for (&name, definition) in &self.functions {
            if let Some(group) = definition.group {
                let first = users.entry(group).or_insert(name);
                *first = name.min(first);
            }
        }
        for (group, name) in users {
            let attributes = self.groups.get(&group)?;
            let value =
                |name: &str| Some(unquoted(attributes.iter().find(|each| each.0 == name)?.1));
            settings.limits_frames |= self.has(group, "warn-stack-size");
            // The compiler's own helpers name no processor.
            let Some(features) = value("target-features") else {
                continue;
            };
            let processor = Processor {
                cpu: value("target-cpu"),
                tune: value("tune-cpu"),
                features: features.split_terminator(',').map(str::to_owned).collect(),
            };
            let name = unquoted(name);
            let first = settings.processors.entry(processor).or_insert(name.clone());
            *first = name.min(first.clone());
        }
        (!settings.id.is_empty() && !settings.triple.is_empty()).then_some(settings)
    }

    /// The class of an access's tag: the branch that its type is on, just below `char`. A link of C
    /// and C++ has a tree for each, and their types may alias, so only one tree gets classes.
    pub fn type_class(&mut self, tag: u32) -> Option<u8> {
        let second = |node: u32| {
            let field = outermost(self.metadata.get(&node)?, b',').nth(1)?;
            number::<u32>(until(field.strip_prefix(b"!")?, b"}"))
        };
        let is_char = |node: u32| {
            let fields = self.metadata.get(&node);
            fields.is_some_and(|fields| fields.starts_with(b"!\"omnipotent char\""))
        };
        let mut ancestors = std::iter::successors(second(tag), |&node| second(node)).take(16);
        let branch = ancestors.find(|&node| second(node).is_some_and(is_char))?;
        let root = second(branch)?;
        (*self.root.get_or_insert(root) == root).then_some(())?;
        let class = u8::try_from(self.classes.len() + 1).ok()?;
        Some(*self.classes.entry(branch).or_insert(class))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_one_tree_of_types_has_classes() {
        let text = r#"!0 = !{!"Simple C/C++ TBAA"}
!1 = !{!"omnipotent char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"short", !1, i64 0}
!4 = !{!"Simple C++ TBAA"}
!5 = !{!"omnipotent char", !4, i64 0}
!6 = !{!"int", !5, i64 0}
!7 = !{!2, !2, i64 0}
!8 = !{!3, !3, i64 0}
!9 = !{!6, !6, i64 0}"#;
        let mut module = Module::default();
        assert!(text.lines().all(|line| module.read(line.as_bytes())));
        let classes = [7, 8, 9].map(|tag| module.type_class(tag));
        assert_eq!(classes, [Some(1), Some(2), None]);
    }
}
