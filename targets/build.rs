//! Generates the tables of every description in this folder.

fn main() {
    let folder = std::env::var("CARGO_MANIFEST_DIR").expect("Cargo runs this script");
    tdopt_codegen::build(&folder);
    println!("cargo::metadata=descriptions={folder}");
}
