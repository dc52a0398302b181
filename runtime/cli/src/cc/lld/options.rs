//! What lld's options mean for link-time compilation. One that is not named here stops tdopt.

use tdopt_asm::pattern::is_among;

/// The options, without their dashes, that may bear on link-time compilation.
const OF_COMPILATION: &str = "lto* thinlto* opt-remarks* load-pass-plugin* emit-llvm dwo-dir*";
const HARMLESS: &str = "lto-O1 lto-O2 lto-O3 lto-CGO1 lto-CGO2 lto-CGO3 lto-partitions=1 \
    lto-sample-profile=* lto-whole-program-visibility lto-known-safe-vtables* \
    lto-validate-all-vtables-have-type-infos lto-pgo-warn-mismatch thinlto-jobs=* thinlto-cache-*";
/// The values of `-plugin-opt` that are not options of the code generator.
const HARMLESS_TO_PLUGIN: &str =
    "O1 O2 O3 mcpu=* thinlto jobs=* sample-profile=* disable-verify -pass-through=*";

/// Each option without its dashes, with the word after it.
fn each(words: &[String]) -> impl Iterator<Item = (&str, Option<&str>)> {
    let options = words
        .iter()
        .enumerate()
        .filter(|each| each.1.starts_with('-'));
    options.map(|(at, word)| {
        (
            word.trim_start_matches('-'),
            words.get(at + 1).map(String::as_str),
        )
    })
}

/// The values of an option, whether `=` or a space comes before them.
pub(super) fn values<'w>(words: &'w [String], name: &'w str) -> impl Iterator<Item = &'w str> {
    each(words).filter_map(move |(word, next)| match word.strip_prefix(name)? {
        "" => next,
        rest => rest.strip_prefix('='),
    })
}

/// The options for the code generator, as clang would give them to `-cc1`. An error is the reason to
/// leave the link alone.
pub(super) fn of_code_generator(words: &[String]) -> Result<Vec<String>, String> {
    let refuse = |option: String| match option.ends_with("O0") {
        true => Err(format!("{option} asks for code that is easy to debug")),
        false => Err(format!("tdopt does not know what {option} promises")),
    };
    let mut names = each(words).map(|each| each.0);
    if let Some(name) =
        names.find(|name| is_among(name, OF_COMPILATION) && !is_among(name, HARMLESS))
    {
        return refuse(format!("--{name}"));
    }
    let mut passed = Vec::from_iter(values(words, "mllvm"));
    for value in values(words, "plugin-opt").filter(|value| !is_among(value, HARMLESS_TO_PLUGIN)) {
        if !value.starts_with('-') {
            return refuse(format!("-plugin-opt={value}"));
        }
        passed.push(value);
    }
    let pairs = passed.into_iter().flat_map(|value| ["-mllvm", value]);
    Ok(pairs.map(str::to_owned).collect())
}
