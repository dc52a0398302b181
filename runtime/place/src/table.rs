//! CSV files as people and spreadsheets save them: rows of trimmed cells, each with its line.

use super::Error;
use std::borrow::Cow;

/// The text of an input file, and the name by which messages call it.
#[derive(Clone, Debug)]
pub struct Source {
    pub name: String,
    pub text: String,
}

/// A row that holds something, without its trailing empty cells.
pub(super) struct Row {
    pub line: usize,
    pub cells: Vec<String>,
}

impl Row {
    /// The cells that are not empty, for the files in which columns mean nothing.
    pub fn filled(&self) -> impl Iterator<Item = &str> {
        self.cells
            .iter()
            .map(String::as_str)
            .filter(|cell| !cell.is_empty())
    }

    pub fn first(&self) -> &str {
        self.filled().next().unwrap_or_default()
    }

    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }
}

impl Source {
    pub(super) fn error(&self, line: usize, message: impl std::fmt::Display) -> Error {
        Error(format!("{}:{line}: {message}", self.name))
    }

    pub(super) fn rows(&self) -> Result<Vec<Row>, Error> {
        let text = self.text.trim_start_matches('\u{feff}');
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let lines_with = |byte: &u8| {
            text.lines()
                .filter(|line| line.as_bytes().contains(byte))
                .count()
        };
        let delimiter = [b'\t', b';', b','].into_iter().max_by_key(lines_with);
        let mut reader = csv::ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(delimiter.unwrap_or(b','))
            .from_reader(text.as_bytes());

        let mut rows = Vec::new();
        for record in reader.records() {
            let record = record.map_err(|error| Error(format!("{}: {error}", self.name)))?;
            // The reader's position is before the blank lines that it skipped.
            let line = record.position().map_or(0, |at| {
                let blank = text
                    .bytes()
                    .skip(at.byte() as usize)
                    .take_while(|&byte| byte == b'\n');
                at.line() as usize + blank.count()
            });
            let mut cells: Vec<_> = record.iter().map(|cell| cell.trim().to_owned()).collect();
            while cells.pop_if(|cell| cell.is_empty()).is_some() {}
            if let Some(odd) = cells
                .iter()
                .flat_map(|cell| cell.chars())
                .find(|c| c.is_control())
            {
                return Err(match odd {
                    '\n' => self.error(line, "a cell runs over several lines; is a quote left open?"),
                    _ => self.error(line, format!("a cell holds the control character {odd:?}; save the file as UTF-8 CSV with one kind of separator")),
                });
            }
            if !cells.is_empty() {
                rows.push(Row { line, cells });
            }
        }
        if rows.is_empty() {
            return Err(Error(format!("{}: the file has no rows", self.name)));
        }
        Ok(rows)
    }
}

/// The rows from the first that `is_data` accepts. Those before it are titles and headers, and if
/// there are any, the text says so at the end of a message about missing rows.
pub(super) fn data_rows(
    source: &Source,
    is_data: impl Fn(&Row) -> bool,
    form: &str,
) -> Result<(Vec<Row>, String), Error> {
    let mut rows = source.rows()?;
    let Some(first) = rows.iter().position(is_data) else {
        return Err(source.error(
            rows[0].line,
            format!("no row has the form {form}, with commas, semicolons or tabs between cells"),
        ));
    };
    let data = rows.split_off(first);
    let skipped = rows.last().map(|row| {
        format!(
            "; line {}, which starts with `{}`, was taken for a header",
            row.line,
            row.first()
        )
    });
    Ok((data, skipped.unwrap_or_default()))
}

/// `name` without its case and punctuation, to tell when two names may be meant as one.
pub(super) fn words_of(name: &str) -> String {
    let words = name
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty());
    Vec::from_iter(words).join(" ").to_lowercase()
}

/// The whole number in `cell`. `3.0` and `3,00` are 3, but `3.000` could be three thousand.
pub(super) fn whole_number(cell: &str) -> Option<usize> {
    match cell.split_once(['.', ',']) {
        Some((whole, "0" | "00")) => whole.parse().ok(),
        _ => cell.parse().ok(),
    }
}

/// Whether a row that starts with `cell` is data rather than a title or a header.
pub(super) fn is_numeric(cell: &str) -> bool {
    cell.chars()
        .all(|c| c.is_ascii_digit() || "+-.".contains(c))
}

/// `name` in a form that a spreadsheet will not take for a formula.
pub(super) fn as_text(name: &str) -> Cow<'_, str> {
    if name.starts_with(['=', '+', '-', '@']) {
        format!("'{name}").into()
    } else {
        name.into()
    }
}

/// Rows of any length as CSV.
pub(super) fn write<R, C>(rows: impl IntoIterator<Item = R>) -> Vec<u8>
where
    R: IntoIterator<Item = C>,
    C: AsRef<str>,
{
    const IN_MEMORY: &str = "writing to memory cannot fail";
    let mut writer = csv::WriterBuilder::new()
        .flexible(true)
        .from_writer(Vec::new());
    for row in rows {
        for cell in row {
            writer
                .write_field(as_text(cell.as_ref()).as_bytes())
                .expect(IN_MEMORY);
        }
        writer.write_record(None::<&[u8]>).expect(IN_MEMORY);
    }
    writer.into_inner().expect(IN_MEMORY)
}
