fn main() {
    tdopt_codegen::build("targets");
}
