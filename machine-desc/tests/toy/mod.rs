//! Descriptions made of a toy processor and a few more lines.

use tdopt_machine_desc::diagnostic::Error;
use tdopt_machine_desc::model::Machine;
use tdopt_machine_desc::tablegen::{self, Records};
use tdopt_machine_desc::validate;

pub fn read(text: &str) -> Result<(&'static Machine, Records), Error> {
    let records = tablegen::load_source("core.td", text, &["tests/machines".into()])?;
    Ok((validate::machine("core", &records)?, records))
}

pub fn extended_by(lines: &str) -> Result<(&'static Machine, Records), Error> {
    read(&format!("include \"extended.td\"\n{lines}\n"))
}
