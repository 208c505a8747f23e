//! BUND programs, as source or JSON, in every tier.

#![no_main]

use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target};
use tercet_fuzz::{bund, keep_if_native, mutate};

fuzz_target!(|bytes: &[u8]| -> Corpus { keep_if_native(bund::compare_tiers(bytes)) });

fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    mutate::splice(data, size, most, seed, &[b" \n", b" \n", b"\n"], bund::donor)
});
