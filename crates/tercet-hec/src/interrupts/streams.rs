//! `INT 0`, the functions on the standard streams.

use tercet_core::host::print;
use tercet_core::{Host, HostError, Limit, Request, Stream};

use super::numerals::{self, is_space};
use super::{Call, D1, R2, R3, R4, R5, R6, Trap, c_status, charge, gathered, heed, outcome, print_pieces};
use crate::fault::Fault;

/// Hands over the UTF-16 of a text, with U+FFFD for what is not UTF-8.
fn widen(host: &mut dyn Host, mut text: &[u8], mut take: impl FnMut(u16)) -> Result<(), Limit> {
    const PIECE: usize = 1 << 20;
    loop {
        // No character goes on past a byte that starts one, or past three that do not.
        let starts = |at: &usize| text.get(*at).is_none_or(|byte| byte >> 6 != 0b10);
        let piece;
        (piece, text) = text.split_at((PIECE..PIECE + 3).find(starts).unwrap_or(PIECE + 3).min(text.len()));
        String::from_utf8_lossy(piece).encode_utf16().for_each(&mut take);
        if text.is_empty() {
            return Ok(());
        }
        heed(host)?;
    }
}

impl Call<'_> {
    #[inline]
    pub(super) fn stream(&mut self, function: u8) -> Result<(), Trap> {
        let value = self.cpu[R2];
        match function {
            3 => self.cpu[R3] = 0,
            4 | 5 => {
                let stream = if function == 4 { Stream::Output } else { Stream::Error };
                self.cpu[R3] = c_status(outcome(self.host.call(Request::Flush(stream)))?.is_some());
            }
            13 => self.read_bytes()?,
            14 | 15 => {
                let stream = if function == 14 { Stream::Output } else { Stream::Error };
                let written = self.print_memory(stream, self.cpu[R4], self.cpu[R3])?;
                self.give(R5, R6, written);
            }
            16 => self.print(&[value as u8], 1)?,
            17 => self.print(String::from_utf16_lossy(&[value as u16]).as_bytes(), 1)?,
            18 => {
                let length = self.cpu.memory.string(value)?.len() as u64;
                let written = self.print_memory(Stream::Output, value, length)?;
                self.give(R3, R4, written);
            }
            19 => {
                let units = self.cpu.memory.wide_string(value)?;
                charge(self.meter, 2 * units.len() as u64)?;
                let characters = char::decode_utf16(units.iter().map(|&unit| u16::from_le_bytes(unit)));
                let pieces = gathered(characters.map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER)));
                let printed = print_pieces(self.host, self.meter, &mut self.devices.pieces_printed, pieces)?;
                self.give(R3, R4, printed.map(|()| units.len() as u64));
            }
            20 => {
                let mut buffer = itoa::Buffer::new();
                let text =
                    if self.cpu[R3] == 1 { buffer.format(value) } else { buffer.format(value.cast_signed()) };
                self.print(text.as_bytes(), text.len())?;
            }
            21 => {
                let text = numerals::scientific(f64::from_bits(self.cpu[D1]));
                self.print(text.as_bytes(), text.len())?;
            }
            22..=25 => self.cpu[R3] = self.read_item(function)?.into(),
            _ => return self.unknown(),
        }
        Ok(())
    }

    /// Prints `bytes`, which are `units` to the guest.
    #[inline]
    fn print(&mut self, bytes: &[u8], units: usize) -> Result<(), Trap> {
        let printed = outcome(print(self.host, &mut self.meter.output, Stream::Output, bytes))?;
        self.give(R3, R4, printed.map(|()| units as u64));
        Ok(())
    }

    fn print_memory(&mut self, stream: Stream, address: u64, count: u64) -> Result<Option<u64>, Trap> {
        let bytes = self.cpu.memory.slice(address, count)?;
        charge(self.meter, count)?;
        Ok(outcome(print(self.host, &mut self.meter.output, stream, bytes))?.map(|()| count))
    }

    fn read_bytes(&mut self) -> Result<(), Trap> {
        let count = self.cpu[R3];
        self.check_buffer(R4, count)?;
        let input = &mut self.devices.input;
        let mut more = Ok(true);
        while more == Ok(true) && (input.buffered().len() as u64) < count {
            more = input.fill(self.host, count);
        }
        let succeeded = outcome(more)?.is_some();
        let moved = input.buffered().len().min(count as usize);
        self.cpu.memory.write(self.cpu[R4], &input.buffered()[..moved])?;
        input.consume(moved);
        self.devices.has_read |= moved > 0;
        (self.cpu[R5], self.cpu[R6]) = (moved as u64, super::status(succeeded));
        Ok(())
    }

    /// Reads a word or a number, and tells whether there was one.
    fn read_item(&mut self, function: u8) -> Result<bool, Trap> {
        if !self.devices.has_read {
            self.pass_byte_order_mark()?;
        }
        let Some(length @ 1..) = outcome(self.find_item(function))? else { return Ok(false) };
        let (item, address) = (&self.devices.input.buffered()[..length], self.cpu[R2]);
        charge(self.meter, length as u64)?;
        match function {
            22 => self.cpu.memory.write_string(address, item)?,
            23 => {
                let mut units = 1;
                widen(self.host, item, |_| units += 1)?;
                let mut room = self.cpu.memory.slice_mut(address, 2 * units)?.as_chunks_mut().0.iter_mut();
                let mut write = |unit: u16| room.next().map_or((), |place| *place = unit.to_le_bytes());
                widen(self.host, item, &mut write)?;
                write(0);
            }
            24 => self.cpu[R2] = numerals::integer(item, self.cpu[R3] == 1),
            _ => self.cpu[D1] = numerals::double(item).to_bits(),
        }
        self.devices.input.consume(length);
        Ok(true)
    }

    /// Editors put one before a text, where it would hide the first number or join the first word.
    #[cold]
    fn pass_byte_order_mark(&mut self) -> Result<(), Trap> {
        let input = &mut self.devices.input;
        while matches!(input.buffered(), [] | [0xEF | 0xFE | 0xFF, ..])
            && input.buffered().len() < 4
            && outcome(input.fill(self.host, u64::MAX))? == Some(true)
        {}
        match input.buffered() {
            [0xEF, 0xBB, 0xBF, ..] => input.consume(3),
            [0xFF, 0xFE, _, 0, ..] | [0xFE, 0xFF, 0, _, ..] => return Err(Fault::Utf16.into()),
            _ => {}
        }
        self.devices.has_read = true;
        Ok(())
    }

    /// Skips white space, and gives the length of the item that the input then starts with.
    fn find_item(&mut self, function: u8) -> Result<usize, HostError> {
        let input = &mut self.devices.input;
        // A word that fills all guest memory is a fault already, however it goes on.
        let longest = self.cpu.memory.layout().end() * 2;
        let room = self.meter.memory.room().max(longest);
        loop {
            input.consume(input.buffered().iter().take_while(|&&byte| is_space(byte)).count());
            if !input.buffered().is_empty() || !input.fill(self.host, room)? {
                break;
            }
        }
        let mut peek = |index: usize| {
            while input.buffered().len() <= index && input.fill(self.host, room)? {}
            Ok(input.buffered().get(index).copied())
        };
        match function {
            24 => numerals::integer_length(&mut peek),
            25 => numerals::double_length(&mut peek),
            _ => {
                let mut length = 0;
                while (length as u64) < longest && peek(length)?.is_some_and(|byte| !is_space(byte)) {
                    length += 1;
                }
                Ok(length)
            }
        }
    }
}
