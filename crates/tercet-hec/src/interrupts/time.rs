//! `INT 4`: clocks and calendars.

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime, date};
use tercet_core::Request;
use tercet_core::host::Power;

use super::{Call, R2, R3, R4, R5, R6, R7, R8, Trap};
use crate::fault::Fault;

const EPOCH: DateTime = date(1970, 1, 1).at(0, 0, 0, 0);

impl Call<'_> {
    pub(super) fn time(&mut self, function: u8) -> Result<(), Trap> {
        let time = self.cpu[R2].cast_signed();
        match function {
            0 => {
                self.cpu[R2] =
                    self.host.call(Request::Now)?.number()?.div_euclid(1_000_000_000).cast_unsigned()
            }
            1 | 2 => {
                let at = calendar(time, if function == 2 { self.zone_offset(time, false)? } else { 0 })?;
                let small = [at.second(), at.minute(), at.hour(), at.day(), at.month() - 1];
                let fields = small.into_iter().map(i64::from).chain([i64::from(at.year()) - 1900]);
                for (slot, field) in (R3..=R8).zip(fields) {
                    self.cpu[slot] = field.cast_unsigned();
                }
            }
            3 => {
                let local = seconds_of([R2, R3, R4, R5, R6, R7].map(|slot| (self.cpu[slot] as i32).into()));
                calendar(local, 0)?;
                self.cpu[R8] = local.wrapping_sub(self.zone_offset(local, true)?).cast_unsigned();
            }
            4 => {
                let at = calendar(time, self.zone_offset(time, false)?)?;
                self.put_string(R3, at.strftime("%a %b %e %H:%M:%S %Y").to_string().as_bytes())?;
            }
            5 => self.cpu[R4] = self.cpu[R3].wrapping_sub(self.cpu[R2]),
            6 => {
                let now = self.host.call(Request::Now)?.number()?;
                let (start, latest) = self.devices.clock.get_or_insert((now, now));
                // The host's clock may be set back; this one never runs backwards.
                *latest = now.max(*latest);
                self.cpu[R2] = latest.abs_diff(*start) / 1000;
            }
            _ => return self.unknown(),
        }
        Ok(())
    }

    fn zone_offset(&mut self, seconds: i64, local: bool) -> Result<i64, Trap> {
        Ok(self.host.call(Request::Power(Power::ZoneOffset { seconds, local }))?.number()?)
    }
}

/// What a clock that is `offset` ahead of UTC shows at `time`.
fn calendar(time: i64, offset: i64) -> Result<DateTime, Fault> {
    let at = EPOCH.checked_add(SignedDuration::from_secs(time.saturating_add(offset)));
    at.ok().filter(|at| at.year() >= 1000).ok_or(Fault::Time(time))
}

/// The seconds since 1970 of fields that may each be far out of range.
fn seconds_of([second, minute, hour, day, month, year]: [i64; 6]) -> i64 {
    /// The calendar repeats after 400 years, which have this many days.
    const CYCLE: i64 = 146_097;
    let year = 1900 + year + month.div_euclid(12);
    let first: Date = date(year.rem_euclid(400) as i16, month.rem_euclid(12) as i8 + 1, 1);
    let days = year.div_euclid(400) * CYCLE + day - 1;
    first.duration_since(EPOCH.date()).as_secs() + ((days * 24 + hour) * 60 + minute) * 60 + second
}
