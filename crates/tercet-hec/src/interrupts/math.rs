//! `INT 8`: conversion and mathematics.

use std::convert::Infallible;
use std::num::FpCategory;

use super::{Call, D1, D2, D3, R2, R3, Trap, numerals};

impl Call<'_> {
    pub(super) fn math(&mut self, function: u8) -> Result<(), Trap> {
        let (integer, x) = (self.cpu[R2].cast_signed(), f64::from_bits(self.cpu[D1]));
        match function {
            0 | 1 => {
                let length = self.measure(R2)?;
                let text = self.cpu.memory.slice(self.cpu[R2], length)?;
                let text = &text[text.iter().take_while(|&&byte| numerals::is_space(byte)).count()..];
                let mut peek = |index: usize| Ok::<_, Infallible>(text.get(index).copied());
                if function == 0 {
                    let Ok(length) = numerals::integer_length(&mut peek);
                    self.cpu[R3] = numerals::integer(&text[..length], false);
                } else {
                    let Ok(length) = numerals::double_length(&mut peek);
                    self.cpu[D1] = numerals::double(&text[..length]).to_bits();
                }
            }
            2 => self.put_string(R3, itoa::Buffer::new().format(integer).as_bytes())?,
            3 => self.put_string(R3, numerals::scientific(x).as_bytes())?,
            4 => self.cpu[R2] = class(x),
            5 => self.cpu[R3] = integer.unsigned_abs(),
            12 => self.cpu[D3] = x.powf(f64::from_bits(self.cpu[D2])).to_bits(),
            _ => match unary(function, x) {
                Some(result) => self.cpu[D2] = result.to_bits(),
                None => return self.unknown(),
            },
        }
        Ok(())
    }
}

fn unary(function: u8, x: f64) -> Option<f64> {
    Some(match function {
        6 => x.abs(),
        7 => x.ceil(),
        8 => x.floor(),
        9 => x.exp(),
        10 => x.ln(),
        11 => x.log10(),
        13 => x.sqrt(),
        14 => x.cos(),
        15 => x.sin(),
        16 => x.tan(),
        17 => x.acos(),
        18 => x.asin(),
        19 => x.atan(),
        20 => x.cosh(),
        21 => x.sinh(),
        22 => x.tanh(),
        _ => return None,
    })
}

/// From 0 for −∞ up to 7 for +∞; then 8 for NaN.
fn class(x: f64) -> u64 {
    let from_zero = match x.classify() {
        FpCategory::Nan => return 8,
        FpCategory::Zero => 0,
        FpCategory::Subnormal => 1,
        FpCategory::Normal => 2,
        FpCategory::Infinite => 3,
    };
    if x.is_sign_negative() { 3 - from_zero } else { 4 + from_zero }
}
