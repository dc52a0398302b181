//! `tdopt place` as a user runs it, on the example program and on small broken ones.

use serde_json::Value;
use std::path::Path;
use tempfile::TempDir;

const TABLES: [&str; 3] = ["resources.csv", "variables.csv", "flow.csv"];
const HAIRPIN: &str = "--target hairpin20 --resources resources-hairpin20.csv";

struct Folder(TempDir);

struct Run {
    status: i32,
    out: String,
    err: String,
}

impl Folder {
    fn example() -> Self {
        let folder = Folder(TempDir::new().unwrap());
        let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/switch");
        for name in TABLES.into_iter().chain(["resources-hairpin20.csv"]) {
            folder.write(name, std::fs::read(example.join(name)).unwrap());
        }
        folder
    }

    /// `a` branches to `b` or `c`, which meet in `d`.
    fn diamond() -> Self {
        let folder = Folder(TempDir::new().unwrap());
        let needs = "BLOCK,TCAM,HASH,ALU,QUALIFY\na,0,0,1,1\nb,0,2,1,1\nc,0,2,1,1\nd,1,0,1,1\n";
        folder.write("resources.csv", needs);
        folder.write("variables.csv", "a,W,x\nb,R,x\nc,R,x\nc,W,y\nd,R,y\n");
        folder.write("flow.csv", "a,b,c\nb,d\nc,d\nd\n");
        folder
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.0.path().join(name), contents).unwrap();
    }

    fn edit(&self, name: &str, old: &str, new: &str) {
        let text = self.read(name);
        assert!(text.contains(old), "{name} has no {old:?}");
        self.write(name, text.replace(old, new));
    }

    fn run(&self, options: &str) -> Run {
        let output = crate::tdopt()
            .args(["place", "."])
            .args(options.split_whitespace())
            .current_dir(&self.0)
            .output()
            .unwrap();
        Run {
            status: output.status.code().unwrap(),
            out: String::from_utf8(output.stdout).unwrap(),
            err: String::from_utf8(output.stderr).unwrap(),
        }
    }

    fn succeed(&self, options: &str) -> Run {
        let run = self.run(options);
        assert_eq!(run.status, 0, "{options}: {}", run.err);
        run
    }

    fn json(&self, options: &str) -> Value {
        serde_json::from_str(&self.succeed(&format!("{options} --format json")).out).unwrap()
    }

    /// The exit status and the messages.
    fn complaint(&self, options: &str) -> String {
        let run = self.run(&format!("{options} --format json"));
        format!("status {}\n{}", run.status, run.err)
    }
}

#[test]
fn the_example_is_placed_and_explained() {
    let run = Folder::example().succeed("--sensitivity");
    insta::assert_snapshot!(format!("{}\n{}", run.out, run.err));
}

#[test]
fn every_answer_is_optimal_and_passes_the_check() {
    let folder = Folder::example();
    for chip in ["", HAIRPIN] {
        for rules in ["", "--share-paths", "--control branches"] {
            let options = format!("{chip} {rules}");
            let solved = folder.json(&format!("{options} --exact -o rows.csv"));
            let checked = folder.json(&format!("{options} --check rows.csv"));
            assert_eq!(solved["optimal"], true, "{options}");
            assert_eq!(solved["placement"], checked["placement"], "{options}");
        }
    }
}

#[test]
fn exclusive_paths_share_only_when_asked() {
    let folder = Folder::diamond();
    folder.edit("variables.csv", "c,W,y", "b,W,y\nc,W,y");
    assert_eq!(folder.json("")["stages"], 4);
    assert_eq!(folder.succeed("--share-paths").out, "0,a\n1,b,c\n2,d\n");
}

#[test]
fn the_control_rule_decides_whether_a_plain_block_controls() {
    let folder = Folder::diamond();
    folder.edit("resources.csv", "\na,", "\nstart,0,0,0,0\na,");
    folder.edit("flow.csv", "a,b,c", "start,a\na,b,c");
    let lax = "from,to,kind,variable,distance\na,b,write-read,x,1\na,c,write-read,x,1\nc,d,write-read,y,1\n";
    let strict = lax.replace(
        "distance\n",
        "distance\nstart,b,control,,0\nstart,c,control,,0\n",
    );
    assert_eq!(
        folder.succeed("--dependences - --control branches").out,
        lax
    );
    assert_eq!(folder.succeed("--dependences -").out, strict);
}

#[test]
fn the_model_is_exported() {
    insta::assert_snapshot!(Folder::diamond().succeed("--export-lp -").out);
}

#[test]
fn spreadsheet_files_give_the_clean_result() {
    let clean = Folder::example().succeed("");
    let styles: [fn(&str) -> String; 8] = [
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")),
        |text| text.replace(',', ";"),
        |text| text.replace(',', "\t"),
        |text| text.replace(',', " , "),
        |text| text.replace('\n', ",,,\n,,,\n\n"),
        |text| format!("Switch program, draft 3\n\n{text}"),
        |text| text.replace("BLOCK,TCAM", "Block,tcam").replace(",W", ",w"),
        |text| format!("\"{}\"", text.replace(',', "\",\"").replace('\n', "\"\n\"")),
    ];
    for (index, style) in styles.iter().enumerate() {
        let folder = Folder::example();
        for name in TABLES {
            folder.write(name, style(&folder.read(name)));
        }
        let run = folder.succeed("");
        assert_eq!(
            (&run.out, &run.err),
            (&clean.out, &clean.err),
            "style {index}"
        );
        folder.write("rows.csv", style(&clean.out));
        folder.succeed("--check rows.csv");
    }
}

#[test]
fn mistakes_in_the_tables_name_the_row() {
    let mistakes = [
        ("flow.csv", "\nd\n", "\nd,a\n"),
        ("flow.csv", "b,d", "b,b"),
        ("flow.csv", "b,d", "b,e"),
        ("flow.csv", "c,d", "b,d"),
        ("flow.csv", "a,b,c", "A,B,C"),
        ("flow.csv", "a,b,c", "from,to"),
        ("flow.csv", "c,d", "c,\"d"),
        ("variables.csv", "d,R", "e,R"),
        ("variables.csv", "a,W", ",W"),
        ("variables.csv", "c,W", "c,R"),
        ("variables.csv", "c,W", "c,X"),
        ("variables.csv", "d,R,y", "d,R,Y"),
        ("resources.csv", "c,0", "b,0"),
        ("resources.csv", "0,2,1", "0,3,1"),
        ("resources.csv", "d,1", "d,-1"),
        ("resources.csv", "d,1", "d,1.000"),
        ("resources.csv", "d,1", "d,"),
        ("resources.csv", "HASH", "HASHES"),
        ("resources.csv", "d,1,0,1,1", "d,1,0,1,1,4"),
    ];
    let messages = mistakes.map(|(name, old, new)| {
        let folder = Folder::diamond();
        folder.edit(name, old, new);
        format!("{name}: {old:?} becomes {new:?}: {}", folder.complaint(""))
    });
    insta::assert_snapshot!(messages.join("\n"));
}

#[test]
fn a_wrong_placement_is_refused_with_the_rule() {
    let folder = Folder::diamond();
    let placements = [
        "0,a\n1,b,c\n2,d\n",
        "0,a,b\n1,c,d\n",
        "0,a\n1,b\n17,c\n18,d\n",
        "0,a\n1,b\n2,c\n",
        "first,a\n1,b\n2,c\n3,d\n",
        "0,a\n1,b\n2,c\n3,d,a\n",
        "0,a\n1,b\n1,c\n3,d\n",
        "0,a\n1,b\n2,c\n3,d,e\n",
        "-1,a\n1,b\n2,c\n3,d\n",
    ];
    let messages = placements.map(|rows| {
        folder.write("rows.csv", rows);
        format!("{rows:?}: {}", folder.complaint("--check rows.csv"))
    });
    insta::assert_snapshot!(messages.join("\n"));
}

#[test]
fn a_program_that_does_not_fit_shows_why_and_what_to_buy() {
    let folder = Folder::diamond();
    let rows = |row: fn(usize) -> String| (0..22).map(row).collect::<String>();
    let needs = rows(|block| format!("{block},0,0,0,{}\n", 13 + block / 21));
    folder.write(
        "resources.csv",
        format!("BLOCK,SRAM,METER,CROSSBAR,ACTION\n{needs}"),
    );
    folder.write("variables.csv", rows(|block| format!("{block},R\n")));
    folder.write("flow.csv", rows(|block| format!("{block}\n")));
    folder.write("rows.csv", "kept");
    let options = "--target hairpin20 --sensitivity -o rows.csv --export-lp model.lp";
    insta::assert_snapshot!(folder.complaint(options));
    assert_eq!(folder.read("rows.csv"), "kept");
    assert!(folder.read("model.lp").ends_with("End\n"));
}

#[test]
fn mistakes_in_the_command_are_explained() {
    let folder = Folder::diamond();
    folder.write("utf16.csv", b"\xff\xfea\0");
    folder.write("empty.csv", "");
    let commands = [
        "--target pizza",
        "-o flow.csv",
        "-o rows.csv --report rows.csv",
        "-o - --report -",
        "--flow - --check -",
        "--flow utf16.csv",
        "--flow empty.csv",
    ];
    let mut messages = commands
        .map(|options| format!("{options}: {}", folder.complaint(options)))
        .to_vec();
    folder.write("attachment3.csv", "");
    messages.push(format!("two flow tables: {}", folder.complaint("")));
    insta::assert_snapshot!(messages.join("\n"));
}

#[test]
fn names_stay_text_in_a_page_and_in_a_spreadsheet() {
    let folder = Folder::example();
    for name in TABLES {
        folder.edit(name, "port_lookup", "=<script>");
    }
    folder.succeed("-o rows.csv --report page.html");
    let page = folder.read("page.html");
    assert!(page.contains("=&#60;script&#62;") && !page.contains("<script"));
    assert_eq!(
        page.matches("<tr id=\"stage-").count(),
        folder.read("rows.csv").lines().count()
    );
    assert!(folder.read("rows.csv").contains(",'=<script>"));
    folder.succeed("--check rows.csv");
}
