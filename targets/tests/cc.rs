//! `tdopt cc` before a mock compiler, which logs its commands.
#![cfg(unix)]

use std::process::Stdio;

const MOCK: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cc/mock.sh");

/// The first load stalls its reader, and the `li` can go between them.
const SLOW: &str = "# tdopt: abi\nf:\n\tlw a0, 0(a0)\n\taddi a0, a0, 1\n\tli a1, 5\n\tret\n";
const FAST: &str = "\tlw a0, 0(a0)\n\tli a1, 5\n";

struct Project {
    folder: tempfile::TempDir,
    variables: Vec<(&'static str, &'static str)>,
}

#[derive(Debug)]
struct Run {
    status: i32,
    out: String,
    said: String,
    commands: Vec<String>,
}

impl Project {
    fn new() -> Project {
        let project = Project {
            folder: tempfile::tempdir().unwrap(),
            variables: Vec::new(),
        };
        for name in ["a.c", "b.c", "k.s", "p.S"] {
            project.write(name, SLOW);
        }
        project.write("bad.c", "broken\n");
        project
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.folder.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.folder.path().join(name)).unwrap_or_default()
    }

    fn is_optimized(&self, name: &str) -> bool {
        self.read(name).contains(FAST)
    }

    fn cc(&self, options: &str, arguments: &str) -> Run {
        self.write("log", "");
        let done = crate::tdopt()
            .current_dir(&self.folder)
            .envs(self.variables.iter().copied())
            .stdin(Stdio::null())
            .arg("cc")
            .args(options.split_whitespace())
            .args(["--", MOCK])
            .args(arguments.split_whitespace())
            .output()
            .unwrap();
        Run {
            status: done.status.code().unwrap(),
            out: String::from_utf8(done.stdout).unwrap(),
            said: String::from_utf8(done.stderr).unwrap(),
            commands: self.read("log").lines().map(str::to_owned).collect(),
        }
    }
}

#[test]
fn a_source_is_compiled_optimized_and_assembled() {
    let project = Project::new();
    let run = project.cc("-O1", "-O2 -MD -Wall -Wa,-al -include b.c -c a.c -o out.o");
    assert_eq!((run.status, run.said.as_str()), (0, ""));
    let expected = [
        "-O2 -MD -Wall -Wa,-al -include b.c -S a.c -o out.o -dp -fdump-tree-optimized=stdout -fdump-rtl-final=stdout",
        "-O2 -Wa,-al -include b.c -c -x assembler - -o out.o",
    ];
    assert_eq!(run.commands, expected);
    assert!(project.is_optimized("out.o"));
}

#[test]
fn every_kind_of_source_and_product_is_optimized() {
    for (arguments, products) in [
        ("-c a.c b.c k.s p.S", "a.o b.o k.o p.o"),
        ("-S a.c b.c", "a.s b.s"),
        ("-c -S a.c -oout", "out"),
        ("-c -x c text -x none k.s", "text.o k.o"),
        ("-c -xassembler text --output=out", "out"),
        ("@outer", "out"),
        ("a.c -o out", "out"),
    ] {
        let project = Project::new();
        project.write("text", SLOW);
        project.write("outer", "-c @inner");
        project.write("inner", "'a.c'\n-o \"out\"");
        let run = project.cc("-O1", arguments);
        assert_eq!((run.status, run.said.as_str()), (0, ""), "{arguments}");
        let mut products = products.split(' ');
        assert!(products.all(|name| project.is_optimized(name)), "{run:?}");
    }
    assert!(Project::new().cc("-O1", "-S a.c -o -").out.contains(FAST));
}

#[test]
fn a_link_keeps_the_order_of_its_inputs_and_names_its_dependencies() {
    let project = Project::new();
    project.write("lib.o", "library\n");
    let run = project.cc("-O1", "-MMD a.c lib.o -lm k.s -o app");
    assert!(run.commands[0].contains("-MF app.d -MQ app"), "{run:?}");
    let link = run.commands.last().unwrap().split(' ');
    let names: Vec<_> = link.map(|word| word.rsplit('/').next().unwrap()).collect();
    assert_eq!(
        names,
        ["-MMD", "1-a.o", "lib.o", "-lm", "4-k.o", "-o", "app"]
    );
    assert_eq!(project.read("app").matches(FAST).count(), 2);
}

#[test]
fn commands_that_make_no_code_run_as_they_are() {
    let project = Project::new();
    project.write("a.o", "");
    project.write("a.h", "");
    for arguments in [
        "-E a.c",
        "-MM a.c",
        "--version",
        "-print-search-dirs a.c",
        "-fsyntax-only a.c",
        "-flto a.o -o app",
        "-c a.h -o a.gch",
        "-c a.c -o /dev/null",
        "-c a.c b.c -o both.o",
        "-c k.s -o ./k.s",
    ] {
        let run = project.cc("", arguments);
        assert_eq!(run.commands, [arguments]);
        assert!(!run.said.contains("tdopt:"), "{run:?}");
    }
    assert_eq!(project.cc("-O0", "-c a.c").commands, ["-c a.c"]);
}

#[test]
fn a_failure_keeps_its_message_and_status_and_stops_the_link() {
    let project = Project::new();
    let run = project.cc("-O1", "-c bad.c a.c");
    assert_eq!(
        (run.status, run.said.as_str()),
        (7, "mock: broken source\n")
    );
    assert!(project.is_optimized("a.o"));
    assert_eq!(project.cc("-O1", "bad.c a.c -o app").status, 7);
    assert_eq!(project.read("app"), "");
}

#[test]
fn code_that_the_assembler_refuses_is_replaced_by_the_compilers() {
    let mut project = Project::new();
    project.variables.push(("MOCK_REFUSE", FAST));
    let run = project.cc("-O1", "-c a.c");
    assert!(run.said.contains("bug in tdopt:\nmock: refused"), "{run:?}");
    assert_eq!((run.status, project.read("a.o").as_str()), (0, SLOW));
}

#[test]
fn a_compiler_whose_assembler_refuses_its_text_makes_the_object_itself() {
    let mut project = Project::new();
    project.variables.push(("MOCK_NO_ASSEMBLER", "yes"));
    let run = project.cc("-O1", "-c a.c");
    assert!(run.said.contains("the compiler's own assembly"), "{run:?}");
    assert_eq!((run.status, project.read("a.o").as_str()), (0, SLOW));
}

#[test]
fn the_target_follows_the_compilers_options() {
    let project = Project::new();
    for (arguments, target) in [
        ("", "rv32im"),
        ("-march=rv64gc", "sifive-u74"),
        ("-mtune=sifive-7-series", "sifive-e76"),
        ("-march=rv64gc -mtune=sifive-7-series", "sifive-u74"),
        ("-mcpu=sifive-e76 -mtune=ibex", "ibex"),
        ("-march=rv32im_xcvalu_xcvmem", "cv32e40p-xpulp"),
    ] {
        let run = project.cc("--format json", &format!("-c a.c {arguments}"));
        let report: serde_json::Value = serde_json::from_str(&run.said).unwrap();
        assert_eq!(report["target"], target, "{arguments}");
    }
}

#[test]
fn what_is_left_alone_or_gets_less_is_explained() {
    let mut project = Project::new();
    project.write("loop", "@loop");
    project.write("plain.s", SLOW.split_once('\n').unwrap().1);
    project.write("lost.S", &format!("// tdopt: off\n{SLOW}"));
    project.write("wrong.s", &format!("\n# tdopt: reserve r99\n{SLOW}"));
    let mut text = String::new();
    let mut show = |project: &Project, options: &str, arguments: &str| {
        project.write("out", "");
        let run = project.cc(options, &format!("-c {arguments} -o out"));
        let (status, is_optimized) = (run.status, project.is_optimized("out"));
        let said = run.said.replace(MOCK, "mock");
        text += &format!(
            "[{options}] {arguments}: status {status}, optimized {is_optimized}\n{said}\n"
        );
    };
    for arguments in [
        "a.c -flto=auto",
        "a.c -flto -fno-lto",
        "a.c -fno-omit-frame-pointer",
        "a.c -fno-omit-frame-pointer -fomit-frame-pointer",
        "a.c -pg -fnon-call-exceptions",
        "a.c -fsanitize=undefined,shadow-call-stack",
        "a.c -fpatchable-function-entry=2",
        "a.c -fcall-saved-t0",
        "a.c -fcall-used-s1",
        "a.c -ffixed-99",
        "a.c -mtune=rocket",
        "a.c -mbig-endian",
        "a.c -fpromise-of-tomorrow",
        "a.c -O0",
        "a.c -Og",
        "a.c -fstack-clash-protection",
        "plain.s",
        "lost.S",
        "wrong.s",
        "@loop",
    ] {
        show(&project, "", arguments);
    }
    show(&project, "--quiet", "a.c -flto");
    show(&project, "--target vliw4", "a.c -flto");
    show(&project, "--target cortex-a55", "a.c");
    show(&project, "--functions f,elsewhere", "a.c");
    project.variables.push(("MOCK_TRIPLE", "x86_64-linux-gnu"));
    show(&project, "", "a.c -march=x86-64");
    insta::assert_snapshot!(text);
}

#[test]
fn a_fixed_register_keeps_its_value() {
    let project = Project::new();
    project.write("a.c", "f:\n\tli t3, 77\n\tli t3, 78\n\tret\n");
    let is_kept = |arguments| project.cc("-O1", arguments).out.contains("77");
    assert!(!is_kept("-S a.c -o -"));
    assert!(is_kept("-S a.c -o - -ffixed-t3"));
}

#[test]
fn line_markers_follow_the_instructions_of_a_hand_written_file() {
    let project = Project::new();
    project.cc("-O1", "-g -c k.s");
    let object = project.read("k.o");
    let moved = "# 5 \"k.s\"\n\tli a1, 5\n# 4 \"k.s\"\n\taddi";
    assert!(object.contains(moved), "{object}");
}

#[test]
fn macros_are_expanded_on_request_and_keep_their_lines() {
    let project = Project::new();
    std::fs::create_dir(project.folder.path().join("inc")).unwrap();
    project.write("inc/m.inc", &format!(".macro body\n{SLOW}.endm\n"));
    project.write("k.s", "# tdopt: abi\n.include \"m.inc\"\nbody\n");
    project.cc("-O1", "-Iinc -c k.s");
    assert!(project.read("k.o").ends_with("\nbody\n"));
    project.cc("-O1 --expand-macros", "-Iinc -c k.s");
    assert!(project.is_optimized("k.o"), "{}", project.read("k.o"));
    project.cc("-O1 --expand-macros", "-g -Iinc -c k.s");
    assert!(
        project.read("k.o").contains("# 6 \"m.inc\"\n\tli a1, 5"),
        "{}",
        project.read("k.o")
    );
}
