//! The command line around `analyze` and the reports, and what every command has in common.

use serde_json::Value;
use std::process::{Command, Output, Stdio};
use tempfile::TempDir;

const INPUT: &str = ".globl f, g
f:	lw a1, 0(a0)
	mul a1, a1, a1	# </script>\x1b[2J
	lw a2, 4(a0)
	add a0, a1, a2
	ret
g:	frobnicate
	ret
";

struct Folder(TempDir);

impl Folder {
    fn new() -> Folder {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("in.s"), INPUT).unwrap();
        Folder(folder)
    }

    fn command(&self, line: &str) -> Command {
        let mut command = crate::tdopt();
        command.current_dir(&self.0).args(line.split(' '));
        command.env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR");
        command
    }

    /// The standard output and standard error of a command that must exit with `status`.
    fn run(&self, line: &str, status: i32) -> (String, String) {
        let done = self.command(line).output().unwrap();
        assert_eq!(done.status.code(), Some(status), "{line}: {done:?}");
        texts(done)
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }
}

fn texts(done: Output) -> (String, String) {
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (text(done.stdout), text(done.stderr))
}

#[test]
fn analyze_counts_the_cycles_that_opt_starts_from() {
    let folder = Folder::new();
    let parse = |text: String| serde_json::from_str::<Value>(&text).unwrap();
    let analysis = parse(folder.run("analyze in.s --format json", 0).0);
    let report = parse(folder.run("opt in.s --format json", 0).1);
    assert_eq!(analysis["cycles"], report["cycles"]["before"]);
    assert_eq!(analysis["warnings"], report["warnings"]);
    let chosen = parse(folder.run("analyze in.s --format json --functions g", 0).0);
    assert_eq!(chosen["functions"].as_array().unwrap().len(), 1);
    assert_eq!(chosen["functions"][0], analysis["functions"][1]);
}

#[test]
fn a_files_name_chooses_the_format() {
    let folder = Folder::new();
    for (line, start) in [
        ("analyze in.s -o a.html", "<!doctype"),
        ("analyze in.s -o a.dot", "digraph"),
        ("analyze in.s -o a.json", "{"),
        ("analyze in.s -o a.txt", "f (line 2)"),
        ("analyze in.s --format text -o b.html", "f (line 2)"),
        ("analyze in.s --graph dependence -o b.txt", "digraph"),
        ("opt in.s -o out.s --report-file r.html", "<!doctype"),
        ("opt in.s -o out.s --report-file r.json", "{"),
        ("opt in.s -o out.s --report-file r.txt", "target"),
    ] {
        let (output, errors) = folder.run(line, 0);
        assert!(output.is_empty() && errors.starts_with("warning: in.s:7"));
        let written = folder.read(line.rsplit(' ').next().unwrap());
        assert!(written.starts_with(start), "{line}");
    }
    assert_eq!(folder.read("r.html").matches("</script>").count(), 2);
    assert_eq!(
        folder.run("opt in.s --format html", 0).1,
        folder.read("r.html")
    );
}

#[test]
fn mistakes_are_explained_and_spoil_no_file() {
    let folder = Folder::new();
    std::fs::write(folder.0.path().join("out.s"), "old").unwrap();
    for (line, status, message) in [
        ("analyze in.s -o ./in.s", 2, "will not write ./in.s"),
        ("opt in.s --report-file in.s", 2, "will not write in.s"),
        ("opt in.s -o out.s --report-file out.s", 2, "will not write"),
        (
            "opt in.s -o out.s --report-file no/r.html",
            1,
            "cannot write",
        ),
        ("analyze in.s --functions h", 2, "no function called `h`"),
        ("analyze in.s --target ibx", 2, "did you mean `ibex`?"),
        ("analyze in.s --graph control --format json", 2, "--graph"),
        ("manual analyse", 2, "did you mean `analyze`?"),
    ] {
        assert!(folder.run(line, status).1.contains(message), "{line}");
    }
    assert_eq!(folder.read("in.s"), INPUT);
    assert_eq!(folder.read("out.s"), "old");
}

#[test]
fn a_pipe_gets_colour_only_on_request() {
    let folder = Folder::new();
    let (output, errors) = folder.run("analyze in.s", 0);
    assert!(!output.contains('\x1b') && !errors.contains('\x1b'));
    let mut forced = folder.command("analyze in.s");
    let (output, errors) = texts(forced.env("CLICOLOR_FORCE", "1").output().unwrap());
    assert!(output.contains("\x1b[31m") && errors.starts_with("\x1b[1;33mwarning:"));
}

#[test]
fn every_command_has_examples_a_manual_page_and_completions() {
    let folder = Folder::new();
    let overview = folder.run("--help", 0).0;
    let rows = overview.lines().skip_while(|line| *line != "Commands:");
    let names = rows.skip(1).map_while(|row| row.split_whitespace().next());
    let names = Vec::from_iter(names.filter(|name| *name != "help"));
    assert!(names.contains(&"analyze"));
    folder.run("manual --dir man", 0);
    let scripts =
        ["bash", "zsh", "fish"].map(|shell| folder.run(&format!("completions {shell}"), 0).0);
    for name in names {
        let help = folder.run(&format!("{name} --help"), 0).0;
        let examples = help.split_once("\nExample").map_or("", |split| split.1);
        assert!(examples.contains(&format!("tdopt {name}")), "{help}");
        let page = folder.run(&format!("manual {name}"), 0).0;
        assert!(page.contains(&format!(".TH tdopt-{name} 1")), "{page}");
        assert_eq!(page, folder.read(&format!("man/tdopt-{name}.1")));
        assert!(scripts.iter().all(|script| script.contains(name)));
    }
    assert!(scripts.iter().all(|script| script.contains("cortex-a55")));
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let folder = Folder::new();
    std::fs::write(folder.0.path().join("in.s"), "f: ret\n").unwrap();
    for line in [
        "opt in.s",
        "analyze in.s",
        "completions bash",
        "manual",
        "targets",
        "--help",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = folder.command(line);
        let done = command
            .stdout(writer)
            .stderr(Stdio::piped())
            .output()
            .unwrap();
        assert_eq!(
            (done.status.code(), &done.stderr[..]),
            (Some(0), &[][..]),
            "{line}"
        );
    }
}
