#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| tdopt_fuzz::assembly(bytes));
