//! The address space: text, then heap, then stack, with every access checked.

use tercet_core::{Diagnostic, Limit};

use crate::Executable;
use crate::fault::Fault;

/// The low `width` bytes of `bits`, with their sign.
#[inline(always)]
pub fn sign_extend(bits: u64, width: u8) -> u64 {
    let unused = 64 - 8 * u32::from(width);
    ((bits << unused).cast_signed() >> unused).cast_unsigned()
}

/// The signed number in 1, 2, 4 or 8 bytes.
///
/// This and [`encode`] call nothing, even without link-time optimisation: a call in a handler of the
/// threaded interpreter would also turn its last jump into a call.
#[inline(always)]
fn decode(bytes: &[u8]) -> u64 {
    match *bytes {
        [a] => a as i8 as u64,
        [a, b] => i16::from_le_bytes([a, b]) as u64,
        [a, b, c, d] => i32::from_le_bytes([a, b, c, d]) as u64,
        _ => bytes.first_chunk().map_or(0, |&all| u64::from_le_bytes(all)),
    }
}

/// Fills 1, 2, 4 or 8 bytes with the low ones of `value`.
#[inline(always)]
fn encode(value: u64, bytes: &mut [u8]) {
    if let Some(all) = bytes.first_chunk_mut() {
        *all = value.to_le_bytes();
    } else if let Some(all) = bytes.first_chunk_mut() {
        *all = (value as u32).to_le_bytes();
    } else if let Some(all) = bytes.first_chunk_mut() {
        *all = (value as u16).to_le_bytes();
    } else {
        bytes[0] = value as u8;
    }
}

/// The bytes of heap and of stack that a program gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sizes {
    /// Bytes of heap.
    pub heap: u64,
    /// Bytes of stack.
    pub stack: u64,
}

impl Default for Sizes {
    fn default() -> Self {
        Self { heap: 64 << 10, stack: 64 << 10 }
    }
}

/// Where the three parts of the address space lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    heap_start: u64,
    stack_start: u64,
    end: u64,
    /// What the decoded text adds to a machine's memory.
    decoded_bytes: u64,
}

impl Layout {
    /// Lays `executable` out, unless that takes more than `cap` bytes. Heap and stack get a byte at least.
    pub fn new(executable: &Executable, sizes: Sizes, cap: u64) -> Result<Self, Box<Diagnostic>> {
        /// So much decoded text counts as part of the runtime.
        const UNCOUNTED: u64 = 1 << 20;
        let [text, heap, stack] = [executable.bytecode.len() as u64, sizes.heap.max(1), sizes.stack.max(1)];
        let decoded_bytes = crate::program::decoded_bytes(&executable.bytecode).saturating_sub(UNCOUNTED);
        let needed: u128 = [text, heap, stack, decoded_bytes].into_iter().map(u128::from).sum();
        // Instructions are numbered in 32 bits, and no host has 2⁶² bytes.
        let cap = cap.min(1 << 62);
        if needed > cap.into() || text > tercet_core::MAX_PROGRAM_BYTES {
            return Err(Box::new(Diagnostic {
                message: format!(
                    "text, heap and stack need {needed} bytes of memory, but the limit is {cap}"
                ),
                ..Limit::Memory.diagnostic().help("ask for a smaller heap or stack, or raise --memory")
            }));
        }
        Ok(Self { heap_start: text, stack_start: text + heap, end: text + heap + stack, decoded_bytes })
    }

    /// `$HS`, which is also the size of the text.
    pub fn heap_start(&self) -> u64 {
        self.heap_start
    }

    /// `$SS`.
    pub fn stack_start(&self) -> u64 {
        self.stack_start
    }

    /// `$TOP`.
    pub fn top(&self) -> u64 {
        self.end - 1
    }

    /// The size of the address space.
    pub fn end(&self) -> u64 {
        self.end
    }

    /// What a machine with this layout counts against its memory limit.
    pub fn footprint(&self) -> u64 {
        self.end + self.decoded_bytes
    }
}

/// A guest's bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Memory {
    bytes: Box<[u8]>,
    layout: Layout,
}

impl Memory {
    /// Zeroed memory with `text` at its start, if the host has room.
    pub(crate) fn new(layout: Layout, text: &[u8]) -> Option<Self> {
        let mut bytes = bytemuck::try_zeroed_slice_box::<u8>(usize::try_from(layout.end).ok()?).ok()?;
        bytes.get_mut(..text.len())?.copy_from_slice(text);
        Some(Self { bytes, layout })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    #[inline(always)]
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Address 0, for native code, which makes its own checks. [`Layout::end`] bytes follow it.
    pub fn as_mut_ptr(&mut self) -> *mut u8 {
        self.bytes.as_mut_ptr()
    }

    #[inline(always)]
    fn range(&self, address: u64, count: u64) -> Result<std::ops::Range<usize>, Fault> {
        match address.checked_add(count) {
            _ if count == 0 => Ok(0..0),
            Some(end) if end <= self.bytes.len() as u64 => Ok(address as usize..end as usize),
            _ => Err(Fault::Address { address, count }),
        }
    }

    #[inline(always)]
    pub(crate) fn slice(&self, address: u64, count: u64) -> Result<&[u8], Fault> {
        Ok(&self.bytes[self.range(address, count)?])
    }

    #[inline(always)]
    pub(crate) fn slice_mut(&mut self, address: u64, count: u64) -> Result<&mut [u8], Fault> {
        let range = self.range(address, count)?;
        if address < self.layout.heap_start && count > 0 {
            return Err(Fault::Text(address));
        }
        Ok(&mut self.bytes[range])
    }

    /// The `width` bytes at `address`, sign-extended.
    #[inline(always)]
    pub(crate) fn load(&self, address: u64, width: u8) -> Result<u64, Fault> {
        Ok(decode(self.slice(address, width.into())?))
    }

    #[inline(always)]
    pub(crate) fn store(&mut self, address: u64, width: u8, value: u64) -> Result<(), Fault> {
        encode(value, self.slice_mut(address, width.into())?);
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Fault> {
        self.slice_mut(address, bytes.len() as u64)?.copy_from_slice(bytes);
        Ok(())
    }

    /// Lowers `sp` by `count` bytes, and gives those.
    #[inline(always)]
    pub(crate) fn grow(&mut self, sp: &mut u64, count: u64) -> Result<&mut [u8], Fault> {
        let end = *sp;
        *sp = end
            .checked_sub(count)
            .filter(|&start| start >= self.layout.stack_start)
            .ok_or(Fault::Overflow(end))?;
        if end > self.bytes.len() as u64 {
            return Err(Fault::Underflow(end));
        }
        Ok(&mut self.bytes[*sp as usize..end as usize])
    }

    /// Raises `sp` by `count` bytes, and gives those.
    #[inline(always)]
    pub(crate) fn shrink(&self, sp: &mut u64, count: u64) -> Result<&[u8], Fault> {
        let start = *sp;
        if start < self.layout.stack_start {
            return Err(Fault::Overflow(start));
        }
        *sp = start
            .checked_add(count)
            .filter(|&end| end < self.bytes.len() as u64)
            .ok_or(Fault::Underflow(start))?;
        Ok(&self.bytes[start as usize..*sp as usize])
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, sp: &mut u64, width: u8, value: u64) -> Result<(), Fault> {
        encode(value, self.grow(sp, width.into())?);
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn pop(&self, sp: &mut u64, width: u8) -> Result<u64, Fault> {
        Ok(decode(self.shrink(sp, width.into())?))
    }

    /// Pushes 8-byte cells, from left to right: all of them or none.
    #[inline(always)]
    pub(crate) fn push_cells<const N: usize>(&mut self, sp: &mut u64, cells: [u64; N]) -> Result<(), Fault> {
        let bytes = self.grow(sp, 8 * N as u64)?;
        for index in 0..N {
            encode(cells[N - 1 - index], &mut bytes[8 * index..8 * index + 8]);
        }
        Ok(())
    }

    /// Pops 8-byte cells. The one that was on top is last.
    #[inline(always)]
    pub(crate) fn pop_cells<const N: usize>(&self, sp: &mut u64) -> Result<[u64; N], Fault> {
        let (bytes, mut cells) = (self.shrink(sp, 8 * N as u64)?, [0; N]);
        for index in 0..N {
            cells[N - 1 - index] = decode(&bytes[8 * index..8 * index + 8]);
        }
        Ok(cells)
    }

    /// The bytes from `address` up to a 0.
    pub(crate) fn string(&self, address: u64) -> Result<&[u8], Fault> {
        let rest = self.rest(address)?;
        Ok(&rest[..memchr::memchr(0, rest).ok_or(Fault::Unterminated(address))?])
    }

    /// The 16-bit units from `address` up to a 0.
    pub(crate) fn wide_string(&self, address: u64) -> Result<&[[u8; 2]], Fault> {
        let units = self.rest(address)?.as_chunks().0;
        Ok(&units[..units.iter().position(|unit| *unit == [0; 2]).ok_or(Fault::Unterminated(address))?])
    }

    fn rest(&self, address: u64) -> Result<&[u8], Fault> {
        Ok(&self.bytes[self.range(address, 1)?.start..])
    }

    /// Writes `bytes` and a 0.
    pub(crate) fn write_string(&mut self, address: u64, bytes: &[u8]) -> Result<(), Fault> {
        let (text, end) = self.slice_mut(address, bytes.len() as u64 + 1)?.split_at_mut(bytes.len());
        text.copy_from_slice(bytes);
        end.fill(0);
        Ok(())
    }
}
