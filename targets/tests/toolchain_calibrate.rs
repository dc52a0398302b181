//! `tdopt calibrate` on Verilog, and through a compiler.

use crate::TDOPT;
use crate::calibrate::calibrate;

const EXACT: &str = "it is off by 0.00% in the mean, and 0.00% at most";

/// The records of a description that give timing, on a line each and in order.
fn timing(path: &std::path::Path) -> Vec<String> {
    let records = crate::tdopt()
        .arg("records")
        .arg(path)
        .args(["-I", env!("CARGO_MANIFEST_DIR")])
        .output()
        .unwrap();
    let records: serde_json::Value = serde_json::from_slice(&records.stdout).unwrap();
    let names = records["!instanceof"]["WriteRes"]
        .as_array()
        .unwrap()
        .iter();
    let mut lines = Vec::from_iter(names.map(|name| {
        let mut fields = records[name.as_str().unwrap()].as_object().unwrap().clone();
        fields.retain(|field, _| !field.starts_with('!'));
        serde_json::Value::from(fields).to_string()
    }));
    lines.sort();
    lines
}

#[test]
#[ignore = "needs Verilator"]
fn picorv32_has_the_timing_of_its_verilog() {
    let (folder, root) = (tempfile::tempdir().unwrap(), env!("CARGO_MANIFEST_DIR"));
    let mut which = std::process::Command::new(format!("{root}/../tests/bench/rtl/rtl-run"));
    let simulator = which.args(["picorv32", "--which"]).output().unwrap().stdout;
    let command = format!(
        "'{}' {{}} 1000000",
        String::from_utf8(simulator).unwrap().trim_end()
    );
    let (status, said) = calibrate(folder.path(), &command, &["--programs", "5"]);
    assert!(
        status == Some(0) && said.contains(EXACT) && !said.contains("Not explained"),
        "{said}"
    );
    let shipped = std::path::Path::new(root).join("picorv32.td");
    assert_eq!(timing(&folder.path().join("core.td")), timing(&shipped));
}

#[test]
#[ignore = "needs riscv64-unknown-elf-gcc"]
fn a_compiler_can_link_the_programs() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(
        folder.path().join("start.s"),
        ".globl _start\n_start: call main; li a7, 93; ecall\n",
    )
    .unwrap();
    let assembled = std::process::Command::new("riscv64-unknown-elf-as")
        .current_dir(&folder)
        .args(["-march=rv32im", "start.s", "-o", "start.o"])
        .status();
    assert!(assembled.unwrap().success());
    let compiler = "riscv64-unknown-elf-gcc -march=rv32imc -mabi=ilp32 -nostdlib start.o";
    let arguments = ["--cc", compiler, "--extensions", "c", "--programs", "5"];
    let (status, said) = calibrate(
        folder.path(),
        &format!("'{TDOPT}' run {{}} --target ibex"),
        &arguments,
    );
    assert!(
        status == Some(0) && said.contains(EXACT) && !said.contains("Not explained"),
        "{said}"
    );
    let written = std::fs::read_to_string(folder.path().join("core.td")).unwrap();
    assert!(written.contains("let StraddlePenalty = 1;"), "{written}");
}
