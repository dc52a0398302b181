//! Sorts a compiler's arguments into options and inputs, and finds what it is asked to make.

use std::io::Read;
use std::path::Path;
use tdopt_asm::pattern::is_among;

/// Options whose value is the next argument.
const TAKE_VALUE: &str = "-A -B -D -F -G -I -L -MF -MJ -MQ -MT -T -Tbss -Tdata -Ttext -U \
    -Xanalyzer -Xassembler -Xclang -Xclangas -Xlinker -Xpreprocessor -arch -aux-info -auxbase -auxbase-strip -cxx-isystem \
    -dumpbase -dumpbase-ext -dumpdir -e -idirafter -iframework -imacros -imultiarch -imultilib \
    -include -include-pch -iprefix -iquote -isysroot -isystem -isystem-after -ivfsoverlay \
    -iwithprefix -iwithprefixbefore -iwithsysroot -l -mllvm -resource-dir -rpath -specs -target -u \
    -wrapper -z -fdebug-compilation-dir -gcc-toolchain -mthread-model -serialize-diagnostics \
    --config --define-macro --entry --for-assembler --for-linker --imacros --include \
    --include-directory --library-directory --param --prefix --serialize-diagnostics --specs --std \
    --sysroot --undefine-macro";

/// Options with which a compiler makes no machine code. A `*` stands for any ending.
const MAKE_NO_CODE: &str = "-E -M -MM -### -cc1* -fsyntax-only -emit-llvm -emit-ast --analyze \
    --precompile --preprocess --dependencies --user-dependencies --version --help* -help \
    --target-help -dumpversion -dumpfullversion -dumpmachine -dumpspecs -print-* --print-*";

const COMPILED_ENDINGS: &str = "c i ii cc cp cxx cpp CPP c++ C";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Goal {
    NoCode,
    Assembly,
    Object,
    Program,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Language {
    Compiled,
    Assembly,
    AssemblyToPreprocess,
    Other,
}

#[derive(Clone, Debug)]
pub(super) struct File {
    pub path: String,
    /// What `-x` says that it is.
    named_language: Option<String>,
}

impl File {
    pub fn new(path: String) -> File {
        File {
            path,
            named_language: None,
        }
    }

    /// Code that the compiler made, whatever its name.
    pub fn compiled(path: String) -> File {
        File {
            path,
            named_language: Some("c".to_owned()),
        }
    }

    pub fn language(&self) -> Language {
        let ending = Path::new(&self.path).extension().unwrap_or_default();
        match (self.named_language.as_deref(), &*ending.to_string_lossy()) {
            (Some("c" | "c++" | "cpp-output" | "c++-cpp-output"), _) => Language::Compiled,
            (None, ending) if is_among(ending, COMPILED_ENDINGS) => Language::Compiled,
            (Some("assembler"), _) | (None, "s") => Language::Assembly,
            (Some("assembler-with-cpp"), _) | (None, "S" | "sx") => Language::AssemblyToPreprocess,
            _ => Language::Other,
        }
    }

    /// Whether a hand-written file has a `tdopt:` comment. A stream cannot be read twice.
    fn asks_for_tdopt(&self) -> bool {
        let text = Path::new(&self.path)
            .is_file()
            .then(|| std::fs::read(&self.path).ok());
        text.flatten()
            .is_some_and(|text| memchr::memmem::find(&text, b"tdopt:").is_some())
    }

    /// Whether it is an object that clang made with `-flto`.
    pub fn is_bitcode(&self) -> bool {
        let mut start = [0; 4];
        let mut read = || std::fs::File::open(&self.path)?.read_exact(&mut start);
        Path::new(&self.path).is_file() && read().is_ok() && start == *b"BC\xc0\xde"
    }

    /// The name of what the compiler makes from it when there is no `-o`.
    pub fn product(&self, ending: &str) -> String {
        let stem = Path::new(&self.path).file_stem().unwrap_or_default();
        format!("{}.{ending}", stem.to_string_lossy())
    }
}

#[derive(Clone, Debug)]
pub(super) enum Item {
    /// An option, with its value if that is an argument of its own.
    Option(Vec<String>),
    File(File),
}

/// A command line, without its `-c`, `-S`, `-o` and `-x`.
#[derive(Clone, Debug)]
pub(super) struct Line {
    pub items: Vec<Item>,
    pub goal: Goal,
    pub output: Option<String>,
    /// Hand-written files need not ask for tdopt, since the core cannot run them without it.
    pub takes_all_assembly: bool,
    /// Compiled sources become bytecode, and tdopt sees their code at the link.
    pub defers_code: bool,
}

impl Line {
    pub fn parse(arguments: Vec<String>) -> Line {
        let (mut items, mut goal, mut output) = (Vec::new(), Goal::Program, None);
        let (mut language, mut has_options_ended) = (None, false);
        let mut arguments = arguments.into_iter();
        while let Some(word) = arguments.next() {
            if has_options_ended || word == "-" || !word.starts_with('-') {
                items.push(Item::File(File {
                    path: word,
                    named_language: language.clone(),
                }));
                continue;
            }
            let takes_value =
                is_among(&word, TAKE_VALUE) || is_among(&word, "-o -x --output --language");
            let value = takes_value.then(|| arguments.next()).flatten();
            let joined = |short: &str, long: &str| match word.strip_prefix(long) {
                Some("") => value.clone(),
                Some(rest) => rest.strip_prefix('=').map(str::to_owned),
                None if word == short => value.clone(),
                None => word.strip_prefix(short).map(str::to_owned),
            };
            // The compiler will say that the value is missing.
            if (takes_value && value.is_none()) || is_among(&word, MAKE_NO_CODE) {
                goal = Goal::NoCode;
            } else if let Some(path) = joined("-o", "--output") {
                output = Some(path);
            } else if let Some(name) = joined("-x", "--language") {
                language = Some(name).filter(|name| name != "none");
            } else {
                match word.as_str() {
                    "-c" | "--compile" => goal = goal.min(Goal::Object),
                    "-S" | "--assemble" => goal = goal.min(Goal::Assembly),
                    "--" => has_options_ended = true,
                    _ => items.push(Item::Option([word].into_iter().chain(value).collect())),
                }
            }
        }
        Line {
            items,
            goal,
            output,
            takes_all_assembly: false,
            defers_code: false,
        }
    }

    pub fn options(&self) -> impl DoubleEndedIterator<Item = &[String]> {
        self.items.iter().filter_map(|item| match item {
            Item::Option(words) => Some(&words[..]),
            Item::File(_) => None,
        })
    }

    /// The arguments of the options that pass a test of their name.
    pub fn options_where(&self, test: impl Fn(&str) -> bool) -> Vec<String> {
        let chosen = self.options().filter(|words| test(&words[0]));
        chosen.flatten().cloned().collect()
    }

    /// The last of the options in a list.
    pub fn last(&self, list: &str) -> Option<&str> {
        let mut names = self.options().map(|words| words[0].as_str());
        names.rfind(|name| is_among(name, list))
    }

    /// What follows `start` in the last option that begins so.
    pub fn value(&self, start: &str) -> Option<&str> {
        self.options()
            .rev()
            .find_map(|words| words[0].strip_prefix(start))
    }

    pub fn files(&self) -> impl Iterator<Item = &File> {
        self.items.iter().filter_map(|item| match item {
            Item::File(file) => Some(file),
            Item::Option(_) => None,
        })
    }

    /// Whether tdopt gets to see the code of this file.
    pub fn is_source(&self, file: &File) -> bool {
        match (file.language(), self.goal) {
            (Language::Other, _) | (_, Goal::NoCode) => false,
            (Language::Compiled, _) => !self.defers_code,
            (_, Goal::Assembly) => false,
            _ if self.takes_all_assembly => file.path == "-" || Path::new(&file.path).is_file(),
            _ => file.asks_for_tdopt(),
        }
    }
}

/// The arguments that these items are.
pub(super) fn words(items: impl IntoIterator<Item = Item>) -> Vec<String> {
    let (mut words, mut language) = (Vec::new(), None);
    for item in items {
        match item {
            Item::Option(option) => words.extend(option),
            Item::File(file) => {
                if file.named_language != language {
                    language = file.named_language;
                    words.extend(["-x", language.as_deref().unwrap_or("none")].map(str::to_owned));
                }
                let is_like_option = file.path != "-" && file.path.starts_with('-');
                words.push(if is_like_option {
                    format!("./{}", file.path)
                } else {
                    file.path
                });
            }
        }
    }
    words
}
