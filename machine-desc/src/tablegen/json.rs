//! Writes records in the format of `llvm-tblgen --dump-json`, as a stream.

use super::{Record, Records, Value};
use serde::ser::{Serialize, SerializeMap, Serializer};
use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};

impl Records {
    /// Writes what `llvm-tblgen --dump-json` does. Source locations and the numbers of anonymous
    /// records may differ.
    pub fn write_json(&self, out: &mut impl Write) -> io::Result<()> {
        // Not generic from here on, so that it is compiled once, in this crate.
        write(self, out)
    }
}

fn write(records: &Records, out: &mut dyn Write) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    serde_json::to_writer(&mut out, &Json(records, ()))?;
    out.write_all(b"\n")?;
    out.flush()
}

/// A part of the output, with the records that give defs their names.
struct Json<'a, T>(&'a Records, T);

impl Serialize for Json<'_, ()> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let records = self.0;
        let mut defs: Vec<&Record> = records.defs.iter().collect();
        defs.sort_unstable_by_key(|def| &def.name);
        let mut instances: BTreeMap<&str, Vec<&str>> = records
            .by_class
            .keys()
            .map(|class| (&**class, Vec::new()))
            .collect();
        for def in &defs {
            for class in def.superclasses.iter() {
                instances.entry(class).or_default().push(&def.name);
            }
        }

        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("!instanceof", &instances)?;
        map.serialize_entry("!tablegen_json_version", &1)?;
        for def in defs {
            map.serialize_entry(&*def.name, &Json(records, def))?;
        }
        map.end()
    }
}

impl Serialize for Json<'_, &Record> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Json(records, def) = *self;
        let marked = def.fields.iter().filter(|field| field.has_field_keyword);
        let marked: Vec<&str> = marked.map(|field| &*field.name).collect();
        let superclasses: Vec<&str> = def.superclasses.iter().map(|name| &**name).collect();
        let place = records.sources.location(def.span);
        let mut fields: Vec<_> = def.fields.iter().collect();
        fields.sort_unstable_by_key(|field| &field.name);

        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("!anonymous", &def.is_anonymous)?;
        map.serialize_entry("!fields", &marked)?;
        map.serialize_entry("!locs", &[format!("{}:{}", place.file, place.line)])?;
        map.serialize_entry("!name", &*def.name)?;
        map.serialize_entry("!superclasses", &superclasses)?;
        for field in fields {
            map.serialize_entry(&*field.name, &Json(records, &field.value))?;
        }
        map.end()
    }
}

impl Serialize for Json<'_, &Value> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Json(records, value) = *self;
        match value {
            Value::Unset => serializer.serialize_none(),
            Value::Bit(bit) => serializer.serialize_u8(u8::from(*bit)),
            Value::Int(number) => serializer.serialize_i64(*number),
            Value::String(text) => serializer.serialize_str(text),
            Value::Bits(items) | Value::List(items) => {
                serializer.collect_seq(items.iter().map(|item| Json(records, item)))
            }
            Value::Def(id) => {
                let name = &*records[*id].name;
                serializer.collect_map([("def", name), ("kind", "def"), ("printable", name)])
            }
            Value::Dag(dag) => {
                let args = dag
                    .args
                    .iter()
                    .map(|arg| (Json(records, &arg.value), arg.name.as_deref()));
                let mut map = serializer.serialize_map(None)?;
                map.serialize_entry("args", &args.collect::<Vec<_>>())?;
                map.serialize_entry("kind", "dag")?;
                if let Some(name) = &dag.name {
                    map.serialize_entry("name", &**name)?;
                }
                map.serialize_entry("operator", &Json(records, &dag.operator))?;
                map.serialize_entry("printable", &dag.text)?;
                map.end()
            }
            Value::Symbolic(symbolic) => {
                let kind = match (&symbolic.field, symbolic.bit) {
                    (None, _) => "complex",
                    (Some(_), None) => "var",
                    (Some(_), Some(_)) => "varbit",
                };
                let mut map = serializer.serialize_map(None)?;
                if let Some(bit) = symbolic.bit {
                    map.serialize_entry("index", &bit)?;
                }
                map.serialize_entry("kind", kind)?;
                map.serialize_entry("printable", &symbolic.text)?;
                if let Some(field) = &symbolic.field {
                    map.serialize_entry("var", field)?;
                }
                map.end()
            }
        }
    }
}
