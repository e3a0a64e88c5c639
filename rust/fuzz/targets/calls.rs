#![no_main]

#[path = "../../core/tests/invariants/mod.rs"]
#[allow(dead_code)]
mod invariants;

libfuzzer_sys::fuzz_target!(|input: &str| invariants::calls::check(input));
