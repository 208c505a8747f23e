//! Putting a String together from many small parts.

use std::mem::MaybeUninit;

use super::{Tag, Text};
use crate::signal::Result;

const BUFFER: usize = 1024;

/// Gathers parts on the host's stack, so that most results are allocated once, at their final size.
pub struct Builder {
    text: Text,
    /// The first `len` bytes are whole characters that follow `text`.
    buffer: [MaybeUninit<u8>; BUFFER],
    len: usize,
}

impl Builder {
    #[inline]
    pub fn new() -> Self {
        Self::after(Text::EMPTY)
    }

    /// Goes on from `text`, in place if nothing else refers to it.
    #[inline]
    pub fn after(text: Text) -> Self {
        Self { text, buffer: [MaybeUninit::uninit(); BUFFER], len: 0 }
    }

    #[inline(always)]
    pub fn push_str(&mut self, part: &str) -> Result {
        let Some(room) = self.buffer.get_mut(self.len..self.len + part.len()) else {
            return self.overflow(part);
        };
        match part.as_bytes() {
            [] => {}
            &[byte] => room[0] = MaybeUninit::new(byte),
            bytes => drop(room.write_copy_of_slice(bytes)),
        }
        self.len += part.len();
        Ok(())
    }

    /// As [`Builder::push_str`], but a short String takes one store.
    #[inline]
    pub fn push_text(&mut self, part: &Text) -> Result {
        match self.buffer.get_mut(self.len..self.len + size_of::<u128>()) {
            Some(room) if part.as_ref().tag() == Tag::Short => {
                room.write_copy_of_slice(&part.packed().to_le_bytes());
                self.len += part.len();
                Ok(())
            }
            _ => self.push_str(part),
        }
    }

    #[inline(always)]
    pub fn push(&mut self, character: char) -> Result {
        let Some(room) = self.buffer.get_mut(self.len..self.len + 4) else {
            return self.push_str(character.encode_utf8(&mut [0; 4]));
        };
        let room = room.write_copy_of_slice(&[0; 4]);
        self.len += character.encode_utf8(room).len();
        Ok(())
    }

    #[cold]
    fn overflow(&mut self, part: &str) -> Result {
        self.flush().and_then(|()| self.text.push_str(part))
    }

    #[inline(never)]
    fn flush(&mut self) -> Result {
        let len = std::mem::take(&mut self.len);
        // SAFETY: these bytes were written, and only ever as whole characters.
        let gathered = unsafe { str::from_utf8_unchecked(self.buffer[..len].assume_init_ref()) };
        if self.text.is_empty() {
            self.text = Text::new(gathered)?;
            Ok(())
        } else {
            self.text.push_str(gathered)
        }
    }

    /// Takes the result out. By reference, since moving the builder would copy its buffer.
    #[inline]
    pub fn finish(&mut self) -> Result<Text> {
        self.flush()?;
        Ok(std::mem::replace(&mut self.text, Text::EMPTY))
    }
}
