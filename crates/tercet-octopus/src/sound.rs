//! The speaker's sound as a WAV file: one channel of 16-bit samples.

use std::time::Duration;

use tercet_core::{Gauge, Limit};

use crate::devices::TIMER_RATE;

const SAMPLE_RATE: u64 = 44_100;
const AMPLITUDE: i16 = 8192;
const HEADER: usize = 44;

/// A smaller divisor gives a pitch above half the sample rate.
const LOWEST_DIVISOR: u64 = 55;

/// A file that is complete after every change.
#[derive(Clone, Debug)]
pub(crate) struct Recording {
    file: Vec<u8>,
}

impl Recording {
    pub fn new() -> Self {
        Self { file: header(0).to_vec() }
    }

    pub fn file(&self) -> &[u8] {
        &self.file
    }

    /// Adds a square wave, or silence if there is no `divisor`.
    pub fn record(&mut self, time: Duration, divisor: Option<u64>, memory: &mut Gauge) -> Result<(), Limit> {
        let start = (self.file.len() - HEADER) as u64 / 2;
        let count = time.as_micros() * u128::from(SAMPLE_RATE) / 1_000_000;
        // The format counts its bytes in 32 bits.
        let length = u32::try_from(self.file.len() as u128 + 2 * count).map_err(|_| Limit::Memory)?;
        let end = start + count as u64;
        memory.charge(2 * (end - start))?;
        self.file.try_reserve(length as usize - self.file.len()).map_err(|_| Limit::Memory)?;
        self.file.resize(length as usize, 0);
        self.file[..HEADER].copy_from_slice(&header(length - HEADER as u32));

        let Some(divisor) = divisor.filter(|&divisor| divisor >= LOWEST_DIVISOR) else { return Ok(()) };
        let (samples, _) = self.file[HEADER..].as_chunks_mut();
        let mut from = start;
        while from < end {
            let half_wave = from * 2 * TIMER_RATE / (SAMPLE_RATE * divisor);
            let to = ((half_wave + 1) * SAMPLE_RATE * divisor).div_ceil(2 * TIMER_RATE).min(end);
            let level = if half_wave.is_multiple_of(2) { AMPLITUDE } else { -AMPLITUDE };
            samples[from as usize..to as usize].fill(level.to_le_bytes());
            from = to;
        }
        Ok(())
    }
}

fn header(data_bytes: u32) -> [u8; HEADER] {
    let (word, rate) = (u32::to_le_bytes, SAMPLE_RATE as u32);
    let words = [
        *b"RIFF",
        word(data_bytes + HEADER as u32 - 8),
        *b"WAVE",
        *b"fmt ",
        word(16),
        [1, 0, 1, 0], // PCM, one channel.
        word(rate),
        word(2 * rate),
        [2, 0, 16, 0], // The bytes and the bits of a sample.
        *b"data",
        word(data_bytes),
    ];
    std::array::from_fn(|index| words[index / 4][index % 4])
}
