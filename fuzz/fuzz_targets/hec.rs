//! HEC assembly and `.RUN` files.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    tercet_fuzz::hec::file(bytes);
});
