//! `tdopt opt` and `tdopt new` as a user calls them.

use crate::TDOPT;
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Command, Stdio};

const STALLS: &str = "lw t0,0(a0)\nadd t1,t0,t2\nlw t3,4(a0)\n";
const HOISTED: &str = "lw t0,0(a0)\nlw t3,4(a0)\nadd t1,t0,t2\n";

/// A folder that holds `in.s`, which is the standard input too.
struct Scratch(tempfile::TempDir);

struct Outcome {
    status: Option<i32>,
    output: Vec<u8>,
    messages: String,
}

impl Scratch {
    fn new(input: impl AsRef<[u8]>) -> Scratch {
        let scratch = Scratch(tempfile::tempdir().unwrap());
        fs::write(scratch.path("in.s"), input).unwrap();
        scratch
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn run(&self, command: &mut Command) -> Outcome {
        let input = File::open(self.path("in.s")).unwrap();
        let done = command.current_dir(&self.0).stdin(input).output().unwrap();
        let messages = String::from_utf8(done.stderr).unwrap();
        Outcome {
            status: done.status.code(),
            output: done.stdout,
            messages,
        }
    }

    fn tdopt(&self, arguments: &str) -> Outcome {
        self.run(crate::tdopt().args(arguments.split(' ')))
    }

    /// The output of a command that succeeds and has nothing to say.
    fn quietly(&self, arguments: &str) -> Vec<u8> {
        let done = self.tdopt(arguments);
        assert_eq!((done.status, &*done.messages), (Some(0), ""), "{arguments}");
        done.output
    }
}

#[test]
fn input_and_options_come_in_any_order() {
    let scratch = Scratch::new(STALLS);
    for arguments in [
        "opt in.s",
        "opt -O1 -",
        "opt - -o - -O0 -O1",
        "opt --schedule in.s",
    ] {
        assert_eq!(
            scratch.quietly(arguments),
            HOISTED.as_bytes(),
            "{arguments}"
        );
    }
    for arguments in ["opt in.s -O0", "opt --peephole --merge-constants in.s"] {
        assert_eq!(scratch.quietly(arguments), STALLS.as_bytes(), "{arguments}");
    }
    assert_eq!(scratch.quietly("opt in.s -o in.s"), b"");
    assert_eq!(scratch.read("in.s"), HOISTED);
    assert_eq!(Scratch::new("").quietly("opt in.s"), b"");
}

#[test]
fn the_shipped_example_comes_out_as_shown() {
    let scratch = Scratch::new(include_str!("../../examples/scale.s"));
    let shown = include_str!("../../examples/scale-O1.s");
    assert_eq!(
        String::from_utf8(scratch.quietly("opt -O1 in.s")).unwrap(),
        shown
    );
}

#[test]
fn a_json_report_is_all_of_standard_error() {
    let done =
        Scratch::new("lui t0,0x12345\naddi t0,t0,0x800\n").tdopt("opt -O1 in.s --format json");
    let report: serde_json::Value = serde_json::from_str(&done.messages).unwrap();
    assert_eq!(
        String::from_utf8(done.output).unwrap().trim(),
        "li\tt0, 0x12344800"
    );
    assert_eq!(
        report["instructions"],
        serde_json::json!({"before": 2, "after": 2})
    );
    assert_eq!(report["changes"]["pairs merged"], 1);
    assert!(
        report["warnings"][0]
            .as_str()
            .unwrap()
            .starts_with("in.s:2: 0x800")
    );
}

#[test]
fn mistakes_are_explained_and_leave_the_output_alone() {
    let mut transcript = String::new();
    for (status, input, options) in [
        (2, STALLS, "in.s --target cv32e4op"),
        (2, STALLS, "in.s --passes shedule"),
        (2, STALLS, "in.s --reserve q9"),
        (2, STALLS, "in.s -O7"),
        (1, "f:\nnop\nf:\n", "in.s"),
        (1, "nop\n.ascii \"open\n", "-"),
        (1, "nop\n/* open\n", "in.s"),
        (1, "nop\n.macro m\n", "in.s"),
        (1, "#include \"board.h\"\nli a0, BASE\n", "in.s"),
        (1, "\u{feff}nop\n", "in.s"),
        (1, "\x7fELF\x01\0\0", "in.s"),
        (1, "f:\nldr w1, [x0]\nadd w0, w1, w1\nret\n", "in.s"),
        (1, "f:\nld a1, 0(a0)\nadd a0, a1, a1\nret\n", "in.s"),
        (1, "f:\nmovl (%rdi), %eax\naddl %eax, %eax\nret\n", "in.s"),
        (1, STALLS, "in.s --target cortex-a55"),
    ] {
        let scratch = Scratch::new(input);
        fs::write(scratch.path("out.s"), "earlier").unwrap();
        let done = scratch.tdopt(&format!("opt {options} -o out.s"));
        assert_eq!(done.status, Some(status), "{input:?} {options}");
        assert_eq!(scratch.read("out.s"), "earlier");
        assert_eq!(scratch.0.path().read_dir().unwrap().count(), 2);
        transcript += &format!("{input:?} {options}\n{}\n", done.messages);
    }
    insta::assert_snapshot!(transcript);
}

#[test]
fn a_file_that_cannot_be_opened_is_named() {
    for (arguments, start) in [
        ("opt missing.s", "error: cannot read missing.s: "),
        (
            "opt in.s -o missing/out.s",
            "error: cannot write missing/out.s: ",
        ),
    ] {
        let done = Scratch::new(STALLS).tdopt(arguments);
        assert_eq!(done.status, Some(1));
        assert!(done.messages.starts_with(start), "{}", done.messages);
    }
}

#[test]
fn other_spellings_give_the_clean_files_code() {
    let clean = "f:\n\tlw t0, 0(a0) # first\n\tadd t1, t0, t2\n\taddi a1, a1, 1\n\taddi a1, a1, 2\n\tlw t3, 4(a0)\n";
    let optimized = |text: &[u8]| Scratch::new(text).quietly("opt -O1 in.s");
    let expected = String::from_utf8(optimized(clean.as_bytes())).unwrap();
    assert_ne!(expected, clean);

    let crlf = |text: &str| text.replace('\n', "\r\n").into_bytes();
    assert_eq!(optimized(&crlf(clean)), crlf(&expected));
    let unended = optimized(clean.trim_end().as_bytes());
    assert_eq!(unended.trim_ascii_end(), expected.trim_end().as_bytes());
    let upper_case = clean.replace("lw", "LW").replace("addi", "ADDI");
    assert_eq!(
        optimized(upper_case.as_bytes()).to_ascii_lowercase(),
        expected.as_bytes()
    );
    let latin_1 = |text: &str| {
        Vec::from_iter(
            text.replace("first", "d\u{e9}but")
                .chars()
                .map(|each| each as u8),
        )
    };
    assert_eq!(optimized(&latin_1(clean)), latin_1(&expected));
}

#[test]
fn reprinting_keeps_the_spellings_that_show_in_an_object() {
    let text =
        "f:\n\tbeqz\ta0, .L2\n\tmv\ta0, zero\n\tbeqz\ta1, .L1\n\tli\ta0, 0\n.L1:\n.L2:\n\tret\n";
    let reprinted = Scratch::new(text).quietly("opt -O0 --reprint -");
    assert_eq!(String::from_utf8(reprinted).unwrap(), text);
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let scratch = Scratch::new(STALLS);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let done = scratch.run(
        crate::tdopt()
            .args(["opt", "in.s"])
            .stdout(Stdio::from(writer)),
    );
    assert_eq!((done.status, &*done.messages), (Some(0), ""));
}

/// The caps are far above what a refusal takes, and far below what obeying the input would.
#[cfg(target_os = "linux")]
#[test]
fn input_past_a_limit_is_refused_under_a_cap() {
    let capped = |scratch: &Scratch, arguments: &str| {
        let script = format!("ulimit -d 900000 && ulimit -t 30 && exec \"$0\" {arguments}");
        scratch.run(
            Command::new("sh")
                .args(["-c", &script, TDOPT])
                .env("RAYON_NUM_THREADS", "2"),
        )
    };
    let refused = |scratch: &Scratch, arguments: &str, words: &str| {
        let done = capped(scratch, arguments);
        assert_eq!(done.status, Some(1), "{words}: {}", done.messages);
        assert!(done.messages.contains(words), "{words}: {}", done.messages);
    };
    let huge = Scratch::new("");
    File::create(huge.path("in.s"))
        .unwrap()
        .set_len(3 << 30)
        .unwrap();
    refused(&huge, "opt in.s", "larger than the limit of 1024 MiB");

    let nested = format!("li a0, {}1{}\n", "(".repeat(100_000), ")".repeat(100_000));
    let loops = "foreach a = 0...9999 in foreach b = 0...9999 in def R#a#_#b;";
    for (input, arguments, words) in [
        (&*nested, "opt in.s", "nested"),
        (".macro m\nm\n.endm\nm\n", "run in.s", "100"),
        (".include \"in.s\"\n", "run in.s", "100"),
        (
            ".rept 99999\n.rept 99999\nnop\n.endr\n.endr\n",
            "run in.s",
            "32 MiB",
        ),
        (loops, "records in.s", "more than 500000 records"),
        ("include \"in.s\"\n", "records in.s", "include cycle"),
    ] {
        refused(&Scratch::new(input), arguments, words);
    }
}

#[test]
fn new_starts_a_package_like_the_example() {
    let scratch = Scratch::new("");
    assert_eq!(scratch.tdopt("new wren --like ibex").status, Some(0));
    assert_eq!(
        scratch.read("wren/targets/wren.td"),
        include_str!("../ibex.td")
    );
    assert_eq!(
        scratch.read("wren/build.rs"),
        include_str!("../../examples/own-core/build.rs")
    );
    assert_eq!(
        scratch.read("wren/src/main.rs"),
        include_str!("../../examples/own-core/src/main.rs")
    );
    let checkout = PathBuf::from(env!("CARGO_MANIFEST_DIR"))
        .join("..")
        .canonicalize()
        .unwrap();
    assert_eq!(
        scratch
            .read("wren/Cargo.toml")
            .replace(checkout.to_str().unwrap(), "../.."),
        include_str!("../../examples/own-core/Cargo.toml")
    );
    for (status, arguments) in [
        (1, "new wren"),
        (2, "new 9\"lives"),
        (1, "new lark --checkout ."),
    ] {
        assert_eq!(scratch.tdopt(arguments).status, Some(status), "{arguments}");
    }
    assert_eq!(
        scratch.read("wren/targets/wren.td"),
        include_str!("../ibex.td")
    );
    assert_eq!(scratch.0.path().read_dir().unwrap().count(), 2);
}

#[test]
fn print_after_shows_a_pass_and_leaves_the_output_alone() {
    let scratch = Scratch::new(STALLS);
    let done = scratch.tdopt("opt -O1 in.s --print-after peephole --print-after schedule");
    assert_eq!((done.status, done.output), (Some(0), HOISTED.into()));
    let (first, second) = done.messages.split_once("after schedule").unwrap();
    let is_hoisted = |text: &str| text.find("4(a0)").unwrap() < text.find("add").unwrap();
    assert!(first.contains("after peephole"), "{first}");
    assert_eq!((is_hoisted(first), is_hoisted(second)), (false, true));
    for mistake in ["schedul", "schedule --format json"] {
        let done = scratch.tdopt(&format!("opt in.s --print-after {mistake}"));
        assert_eq!(done.status, Some(2), "{}", done.messages);
    }
}
