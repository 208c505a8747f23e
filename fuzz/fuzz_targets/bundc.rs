//! `.bundc` files, with the length and checksum put right so that the records are reached.

#![no_main]

use libfuzzer_sys::fuzz_target;
use tercet_bund::bundc::Dialect;
use tercet_fuzz::bund;

const HEADER: usize = 16;

fuzz_target!(|bytes: &[u8]| {
    let mut file = bytes.to_vec();
    if let Some(length) = file.len().checked_sub(HEADER + 4) {
        file.truncate(HEADER + length);
        file[HEADER - 4..HEADER].copy_from_slice(&(length as u32).to_le_bytes());
        file.extend(crc32fast::hash(&file).to_le_bytes());
    }
    bund::binary(&file, if file.get(7) == Some(&0) { Dialect::Source } else { Dialect::Instructions });
});
