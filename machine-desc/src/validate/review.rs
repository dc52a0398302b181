//! What `tdopt check` finds in a description that builds: records that clash, and ones that lie idle.

use super::item::{Checked, Def, defs, fail};
use super::table::Mistakes;
use crate::diagnostic::{Diagnostic, Error};
use crate::model::*;
use crate::tablegen::Records;
use std::hash::{DefaultHasher, Hash, Hasher};

/// How many words that have the fixed bits of two encodings are tried, for one that both can read.
const TRIALS: u32 = 4096;

struct Review<'a> {
    isa: &'static Isa,
    instructions: Vec<Def<'a>>,
    aliases: Vec<Def<'a>>,
}

/// Refuses two instructions with one encoding or one syntax. Otherwise gives the warnings.
pub fn review(machine: &Machine, records: &Records) -> Result<Vec<Diagnostic>, Error> {
    let (isa, mut mistakes) = (machine.isa, Mistakes::new(records));
    let review = Review {
        isa,
        instructions: defs(records, "Instruction").collect(),
        aliases: defs(records, "Alias").collect(),
    };
    for (at, later) in isa.encodings.iter().enumerate() {
        let mut earlier = isa.encodings[..at].iter();
        mistakes.note(earlier.try_for_each(|first| review.bits_differ(first, later)));
    }
    for forms in isa.mnemonics.iter().map(|mnemonic| mnemonic.forms) {
        for (at, &later) in forms.iter().enumerate() {
            let mut earlier = forms[..at].iter();
            mistakes.note(earlier.try_for_each(|&first| review.texts_differ(first, later)));
        }
    }
    mistakes.finish()?;
    let features = defs(records, "Feature").enumerate();
    let absent = features.filter_map(|(bit, def)| review.absent(&machine.core, bit, def));
    Ok(absent.chain(review.undecodable()).collect())
}

impl Review<'_> {
    fn def(&self, form: Form) -> Def<'_> {
        match form {
            Form::Alias(id) => self.aliases[id.index()],
            _ => self.instructions[self.isa.opcode_of(form).index()],
        }
    }

    fn clash(&self, first: Form, second: Form, what: &str) -> Diagnostic {
        let [one, other] = [first, second].map(|form| self.isa[self.isa.opcode_of(form)].name);
        self.def(second)
            .error(format!("`{one}` and `{other}` have one {what}"))
            .related(self.def(first).span(), "the first is here")
    }

    fn bits_differ(&self, first: &Encoding, second: &Encoding) -> Checked<()> {
        let (isa, a, b) = (self.isa, &first.layout, &second.layout);
        let narrows = |special: &Encoding, general: &BitLayout| {
            let own = special.layout.mask;
            special.is_special_case && own != general.mask && own & general.mask == general.mask
        };
        let is_intended = || {
            isa.opcode_of(first.form) == isa.opcode_of(second.form)
                || narrows(first, b)
                || narrows(second, a)
        };
        if !a.agrees_with(b) || is_intended() {
            return Ok(());
        }
        let free = crate::semantics::mask(8 * a.size) & !(a.mask | b.mask);
        let fillings = (0..TRIALS).map(|trial| {
            let mut hasher = DefaultHasher::new();
            trial.hash(&mut hasher);
            hasher.finish()
        });
        let mut words = [0]
            .into_iter()
            .chain(fillings)
            .map(|bits| a.fixed | b.fixed | bits & free);
        match words.find(|&word| a.decode(isa, word).is_some() && b.decode(isa, word).is_some()) {
            None => Ok(()),
            Some(word) => fail(
                self.clash(first.form, second.form, "encoding")
                    .label(format!("{word:#0width$x} could be either", width = 2 + 2 * usize::from(a.size)))
                    .help("change a fixed field; if one is a special case of the other, set its `IsSpecialCase`"),
            ),
        }
    }

    /// Fails if the reader would take every spelling of the second for the first.
    fn texts_differ(&self, first: Form, second: Form) -> Checked<()> {
        let isa = self.isa;
        let spelling = |form| match form {
            Form::Instruction(opcode) => Some((&isa[opcode], isa[opcode].syntax)),
            Form::Encoding(opcode) => Some((&isa[opcode], isa[opcode].encoding?)),
            Form::Alias(_) => None,
        };
        let (Some((a, written)), Some((b, other))) = (spelling(first), spelling(second)) else {
            return Ok(());
        };
        let letters = |text: &str| text.to_lowercase().replace([' ', '\t'], "");
        let place_of_first =
            |syntax: &Syntax, piece| syntax.pieces.iter().position(|each| each == piece);
        let is_alike = |pair: (&'static Piece, &'static Piece)| match pair {
            (Piece::Literal(one), Piece::Literal(other)) => letters(one) == letters(other),
            (Piece::Operand(x), Piece::Operand(y)) => {
                place_of_first(&written, pair.0) == place_of_first(&other, pair.1)
                    && self.covers(
                        a.operands[usize::from(*x)].kind,
                        b.operands[usize::from(*y)].kind,
                    )
            }
            _ => false,
        };
        // A mnemonic may name an instruction of an extension, and something else without it.
        let is_fallback =
            a.requires != b.requires && a.requires.includes(b.requires) && b.count > 1;
        let hides = written.pieces.len() == other.pieces.len()
            && isa.opcode_of(first) != isa.opcode_of(second)
            && a.when.is_none()
            && !is_fallback
            && written.pieces.iter().zip(other.pieces).all(is_alike);
        if !hides {
            return Ok(());
        }
        let what = if matches!(second, Form::Encoding(_)) {
            "encoding"
        } else {
            "syntax"
        };
        let error = self.clash(first, second, what);
        fail(
            error
                .label("this would always be read as the first")
                .help(format!("change its {what}")),
        )
    }

    /// Whether all that can be written for `narrow` can be for `wide`.
    fn covers(&self, wide: OperandKind, narrow: OperandKind) -> bool {
        let isa = self.isa;
        match (wide, narrow) {
            _ if wide == narrow => true,
            (OperandKind::Register(wide), OperandKind::Register(narrow)) => {
                let mut members = isa[narrow].members.iter();
                members.all(|member| isa[wide].members.contains(member))
            }
            (OperandKind::Immediate(wide), OperandKind::Immediate(narrow)) => {
                let (wide, narrow) = (&isa[wide], &isa[narrow]);
                (wide.min <= narrow.min && narrow.max <= wide.max)
                    && narrow.step % wide.step == 0
                    && wide.when.is_none()
                    && narrow
                        .relocations
                        .iter()
                        .all(|each| wide.relocations.contains(each))
            }
            _ => false,
        }
    }

    fn absent(&self, core: &Core, bit: usize, def: Def) -> Option<Diagnostic> {
        let feature = Features(1 << bit);
        let is_expected = !def.get("IsOptional").flag().unwrap_or(false);
        (is_expected && !core.features.includes(feature)).then_some(())?;
        let mut records = self.isa.instructions.iter().zip(&self.instructions);
        let (record, user) = records.find(|each| each.0.requires.includes(feature))?;
        let message = format!(
            "`{}` requires `{}`, which no core has",
            record.name,
            def.name()
        );
        Some(
            Diagnostic::warning(message, user.span())
                .label("tdopt will not use this, unless the input names the feature")
                .related(def.span(), "the feature is defined here")
                .help(format!(
                    "add `{}` to the core's `Features`, or set its `IsOptional`",
                    def.name()
                )),
        )
    }

    fn undecodable(&self) -> impl Iterator<Item = Diagnostic> {
        let isa = self.isa;
        let written = (0..).map(Opcode).zip(isa.instructions);
        let lost = written.filter(move |(opcode, record)| {
            record.encoding.is_some()
                && !isa.formats.is_empty()
                && isa.layout_of(Form::Instruction(*opcode)).is_none()
        });
        lost.map(|(opcode, record)| {
            let message = format!("the bits of `{}` do not follow from its `Encoding`", record.name);
            Diagnostic::warning(message, self.instructions[opcode.index()].span())
                .label("`tdopt run` will not find it in an ELF file")
                .help("it must fit an `EncodingFormat` of its `Size`, with each number in range and a place for each bit of each operand")
        })
    }
}
