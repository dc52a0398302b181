//! Builds C with and without `tdopt cc`, and compares what it prints.

use super::{Examination, Verdict, some_of};
use crate::command::quote;
use crate::tools::TO_ASSEMBLY;
use crate::{cc, output};
use std::collections::BTreeSet;
use std::path::PathBuf;
use tdopt_probe::Toolchain;
use tdopt_probe::programs::{self, Program};

#[derive(Clone, Copy)]
struct Build {
    compiler_level: &'static str,
    /// That of `tdopt cc`. Without one, the assembly goes to `tdopt opt`, which has no facts from the
    /// compiler, and so relies more on the description.
    level: Option<&'static str>,
}

const BUILDS: [Build; 4] = [
    Build {
        compiler_level: "-O2",
        level: Some("-O3"),
    },
    Build {
        compiler_level: "-O2",
        level: Some("-O1"),
    },
    Build {
        compiler_level: "-Os",
        level: Some("-Os"),
    },
    Build {
        compiler_level: "-O2",
        level: None,
    },
];
const MOST_ERRORS: usize = 3;

struct Trial<'a> {
    examination: &'a Examination,
    driver: &'a [u8],
    program: &'a Program,
}

/// What tdopt made of a program.
struct Optimized {
    text: String,
    report: serde_json::Value,
}

impl Optimized {
    fn functions(&self) -> impl Iterator<Item = &serde_json::Value> {
        self.report["functions"].as_array().into_iter().flatten()
    }
}

#[derive(Default)]
struct Tally {
    builds: usize,
    changed: usize,
    functions: usize,
    whole: usize,
    unknown: BTreeSet<String>,
}

pub(super) fn check(examination: &Examination, random: u32) -> Result<Verdict, String> {
    let tools = &examination.tools;
    let driver = &tools.assemble(&tools.compile(programs::DRIVER, &["-O0", "-funwind-tables"])?)?;
    let (mut verdict, mut tally) = (Verdict::default(), Tally::default());
    for program in programs::all(random) {
        let trial = Trial {
            examination,
            driver,
            program: &program,
        };
        match trial.run(&mut tally) {
            Ok(error) => verdict.errors.extend(error),
            Err(_) if program.is_optional => verdict.warnings.push(format!(
                "the toolchain cannot build and run the test of {}",
                program.features
            )),
            Err(why) => {
                return Err(format!(
                    "{why}\nthe program `{}` fails without tdopt",
                    program.name
                ));
            }
        }
        if verdict.errors.len() == MOST_ERRORS {
            break;
        }
    }
    if tally.changed == 0 && verdict.errors.is_empty() {
        // Once more, so that `tdopt cc` says why.
        for program in programs::all(0).take(1) {
            Trial {
                examination,
                driver,
                program: &program,
            }
            .optimize(BUILDS[0], None, false)?;
        }
        verdict
            .errors
            .push("tdopt changed no program, so nothing was tested".to_owned());
    }
    if !tally.unknown.is_empty() {
        let names = some_of(tally.unknown.iter().map(String::as_str));
        verdict.warnings.push(format!(
            "the compiler writes instructions that are not described: {names}"
        ));
    }
    verdict.summary = format!(
        "{} builds, in which {} of {} functions get the whole treatment",
        tally.builds, tally.whole, tally.functions
    );
    Ok(verdict)
}

impl Trial<'_> {
    /// Gives the first thing that tdopt gets wrong. Fails if the compiler's own build does.
    fn run(&self, tally: &mut Tally) -> Result<Option<String>, String> {
        let target = &self.examination.target;
        let compiled = self.compile(BUILDS[0])?;
        let expected = self.outcome(&compiled)?;
        if let Ok(source) = tdopt_asm::read(target, compiled.as_bytes()) {
            let bodies = source
                .unknown_instructions()
                .map(|at| String::from_utf8_lossy(source.body(at)));
            tally
                .unknown
                .extend(bodies.filter_map(|body| Some(body.split_whitespace().next()?.to_owned())));
        }
        for build in BUILDS {
            let optimized = match self.optimize(build, None, true) {
                Ok(optimized) => optimized,
                Err(why) => {
                    return self
                        .complain(build, &format!("tdopt fails:{}", quote(&why)), None)
                        .map(Some);
                }
            };
            tally.builds += 1;
            tally.changed += usize::from(
                optimized.report["changes"]
                    .as_object()
                    .is_some_and(|each| !each.is_empty()),
            );
            if build.level.is_some_and(|level| level != "-O1") {
                tally.functions += optimized.functions().count();
                tally.whole += optimized
                    .functions()
                    .filter(|each| each["treatment"] == "whole")
                    .count();
            }
            let problem = match self.outcome(&optimized.text) {
                Ok(printed) if printed == expected => continue,
                Ok(_) => "it prints other results".to_owned(),
                Err(why) => format!("it fails:{}", quote(&why)),
            };
            let alone = self.culprit(build, &optimized, &expected);
            let (problem, shown) = match &alone {
                Some((name, alone)) => (format!("with only `{name}` changed, {problem}"), alone),
                None => (problem, &optimized),
            };
            return self.complain(build, &problem, Some(&shown.text)).map(Some);
        }
        Ok(None)
    }

    /// The results that a build prints.
    fn outcome(&self, assembly: &str) -> Result<Vec<String>, String> {
        let tools = &self.examination.tools;
        let ran = tools.run(&[self.driver, &tools.assemble(assembly)?])?;
        let (results, rest): (Vec<_>, Vec<_>) =
            ran.output.lines().partition(|line| line.starts_with("@ "));
        match ran.failure {
            Some(failure) => Err(format!("{}\n{failure}", rest.join("\n"))),
            None if results.is_empty() => Err("it printed nothing".to_owned()),
            None => Ok(results.into_iter().map(str::to_owned).collect()),
        }
    }

    fn optimize(
        &self,
        build: Build,
        only: Option<&str>,
        is_quiet: bool,
    ) -> Result<Optimized, String> {
        let Examination { tools, machine, .. } = self.examination;
        let Some(own) = build.level else {
            return self.optimize_without_facts(build, only);
        };
        let source = tools.write("test.c", self.program.source.as_bytes())?;
        let [report, product] = ["report.json", "optimized.s"].map(|name| tools.write(name, b""));
        let [source, report, product] =
            [source, report?, product?].map(|path| path.to_string_lossy().into_owned());
        let compiler = Vec::from_iter(tools.compiler.words.iter().map(String::as_str));
        let arguments = [
            &[own, "--target", machine.name(), "--report-file", &report][..],
            &["--quiet"][..usize::from(is_quiet)],
            &Vec::from_iter(only.into_iter().flat_map(|name| ["--functions", name])),
            &["--"],
            &compiler,
            &[build.compiler_level],
            self.program.options,
            &TO_ASSEMBLY,
            &[&source, "-o", &product],
        ];
        cc::run_line(&arguments.concat(), machine).map_err(|failure| failure.message)?;
        Ok(Optimized {
            text: String::from_utf8_lossy(&tools.read("optimized.s")?).into_owned(),
            report: serde_json::from_slice(&tools.read("report.json")?).unwrap_or_default(),
        })
    }

    fn compile(&self, build: Build) -> Result<String, String> {
        let options = [&[build.compiler_level], self.program.options].concat();
        self.examination
            .tools
            .compile(&self.program.source, &options)
    }

    fn optimize_without_facts(
        &self,
        build: Build,
        only: Option<&str>,
    ) -> Result<Optimized, String> {
        let mut options = tdopt_opt::Options::default();
        options.functions = only.map(|name| vec![name.to_owned()]);
        let done = tdopt_opt::optimize(
            self.examination.machine,
            self.compile(build)?.as_bytes(),
            &options,
        );
        let done = done.map_err(|error| error.to_string())?;
        Ok(Optimized {
            text: String::from_utf8_lossy(&done.text).into_owned(),
            report: serde_json::to_value(&done.report).unwrap_or_default(),
        })
    }

    /// A function whose change alone spoils the program.
    fn culprit(
        &self,
        build: Build,
        all: &Optimized,
        expected: &[String],
    ) -> Option<(String, Optimized)> {
        all.functions()
            .filter_map(|each| each["name"].as_str())
            .find_map(|name| {
                let alone = self.optimize(build, Some(name), true).ok()?;
                let is_right = self
                    .outcome(&alone.text)
                    .is_ok_and(|printed| printed == expected);
                (!is_right).then(|| (name.to_owned(), alone))
            })
    }

    /// Keeps the files, and words the error.
    fn complain(&self, build: Build, problem: &str, after: Option<&str>) -> Result<String, String> {
        let Program {
            name,
            source,
            features,
            ..
        } = self.program;
        let before = self.compile(build)?;
        let folder = tempfile::Builder::new()
            .prefix(&format!("tdopt-{name}-"))
            .tempdir();
        let folder: PathBuf = folder.map_err(|error| error.to_string())?.keep();
        let files = [
            ("driver.c", Some(programs::DRIVER)),
            ("program.c", Some(source)),
            ("before.s", Some(&before)),
            ("after.s", after),
        ];
        for (file, text) in files
            .into_iter()
            .filter_map(|(file, text)| Some((file, text?)))
        {
            output::write(Some(&folder.join(file)), text.as_bytes())
                .map_err(|failure| failure.message)?;
        }
        let (compilers, own) = (
            build.compiler_level,
            build
                .level
                .map_or("opt -O2".to_owned(), |level| format!("cc {level}")),
        );
        let mut message = format!(
            "the program `{name}`, through `tdopt {own}` after the compiler's {compilers}: {problem}"
        );
        if !features.is_empty() {
            message += &format!("\n  It tests {features}.");
        }
        Ok(message + &format!("\n  Its files are in {}", folder.display()))
    }
}
