#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| allot::fuzz::commands(text));
