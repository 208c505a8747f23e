//! BUND instructions as JSON.

#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use tercet_bund::bundc::Dialect;
use tercet_fuzz::{bund, mutate};

fuzz_target!(|bytes: &[u8]| {
    bund::text(bytes, Dialect::Instructions);
});

fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    mutate::splice(data, size, most, seed, &[b"\n"], |rng| match rng.u8(..4) {
        0 => bund::generate::instructions(rng.u64(..)),
        _ => format!(r#"{{"type": "CALL", "value": "{}"}}"#, bund::any_name(rng)),
    })
});
