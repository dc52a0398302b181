//! Generates the tables of every description in this folder.

fn main() {
    tdopt_codegen::build(env!("CARGO_MANIFEST_DIR"));
}
