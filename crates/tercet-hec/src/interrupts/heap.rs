//! `INT 7`: the first-fit allocator. Its whole state is a chain of blocks in guest memory, which the guest
//! may read and damage, so every link is checked before it is followed.
//!
//! ```text
//! ┌─────────────┬─────────┬──────────┬─────────────────────────────────────────┐
//! │ previous: 8 │ next: 8 │ state: 1 │ payload, up to the next block or to $HE │
//! └─────────────┴─────────┴──────────┴─────────────────────────────────────────┘
//! ```

use super::{Call, R2, R3, Trap, charge, gathered, heed, print_pieces};
use crate::Memory;
use crate::fault::Fault;

const NEXT: u64 = 8;
const STATE: u64 = 16;
const HEADER: u64 = 17;

/// A step along the chain takes as long as copying this many bytes.
const STEP: u64 = 64;

/// A block is split if this much of its payload would be left over.
const WORTH_SPLITTING: u64 = HEADER + 8;

/// A header whose link to the next has been checked.
#[derive(Clone, Copy)]
struct Block {
    address: u64,
    previous: u64,
    /// 0 for none.
    next: u64,
    is_free: bool,
}

impl Block {
    /// The header at `address`, which lies inside the heap.
    #[inline(always)]
    fn read(memory: &Memory, address: u64) -> Result<Self, Fault> {
        let header = memory.slice(address, HEADER)?;
        let [previous, next] = [0, 1].map(|field| u64::from_le_bytes(header.as_chunks().0[field]));
        let lies_after = address + HEADER <= next && next <= memory.layout().stack_start() - HEADER;
        if next != 0 && !(lies_after && memory.load(next, 8)? == address) {
            return Err(Fault::DamagedHeap(address));
        }
        Ok(Self { address, previous, next, is_free: header[STATE as usize] == 0 })
    }

    /// Writes the header, and the link back to it.
    fn write(self, memory: &mut Memory) -> Result<(), Fault> {
        memory.store(self.address, 8, self.previous)?;
        memory.store(self.address + NEXT, 8, self.next)?;
        memory.store(self.address + STATE, 1, (!self.is_free).into())?;
        if self.next != 0 { memory.store(self.next, 8, self.address) } else { Ok(()) }
    }

    #[inline(always)]
    fn payload_bytes(self, memory: &Memory) -> u64 {
        let end = if self.next == 0 { memory.layout().stack_start() } else { self.next };
        end - self.address - HEADER
    }
}

impl Call<'_> {
    pub(super) fn heap(&mut self, function: u8) -> Result<(), Trap> {
        if function > 3 {
            return self.unknown();
        }
        if function == 3 || !self.devices.heap_is_ready {
            if let Some(address) = self.first_block() {
                Block { address, previous: 0, next: 0, is_free: true }.write(&mut self.cpu.memory)?;
            }
            self.devices.heap_is_ready = true;
        }
        match function {
            0 => self.cpu[R3] = self.allocate(self.cpu[R2])?,
            1 => self.free(self.cpu[R2])?,
            2 => self.print_heap()?,
            _ => {}
        }
        Ok(())
    }

    /// None in a heap too small for a header.
    fn first_block(&self) -> Option<u64> {
        let layout = self.cpu.memory.layout();
        Some(layout.heap_start()).filter(|start| start + HEADER <= layout.stack_start())
    }

    /// The first block that is `wanted`, and pays for the walk there.
    #[inline(always)]
    fn find(&mut self, mut wanted: impl FnMut(Block, &Memory) -> bool) -> Result<Option<Block>, Trap> {
        /// Steps between two chances for the host to end the run.
        const LONG_WALK: u64 = 1 << 20;
        let (mut address, mut steps, mut found) = (self.first_block().unwrap_or(0), 0, None);
        while address != 0 {
            let block = Block::read(&self.cpu.memory, address)?;
            if wanted(block, &self.cpu.memory) {
                found = Some(block);
                break;
            }
            (address, steps) = (block.next, steps + 1);
            if steps % LONG_WALK == 0 {
                heed(self.host)?;
            }
        }
        charge(self.meter, steps * STEP)?;
        Ok(found)
    }

    fn allocate(&mut self, bytes: u64) -> Result<u64, Trap> {
        let fits = |block: Block, memory: &Memory| block.is_free && block.payload_bytes(memory) >= bytes;
        let Some(mut block) = self.find(fits)? else { return Ok(0) };
        let memory = &mut self.cpu.memory;
        if block.payload_bytes(memory) - bytes >= WORTH_SPLITTING {
            let rest = Block { address: block.address + HEADER + bytes, previous: block.address, ..block };
            rest.write(memory)?;
            block.next = rest.address;
        }
        Block { is_free: false, ..block }.write(memory)?;
        Ok(block.address + HEADER)
    }

    fn free(&mut self, payload: u64) -> Result<(), Trap> {
        // Only a walk from the start tells a header from bytes that look like one.
        let found = self.find(|block, _| block.address + HEADER >= payload)?;
        let found = found.filter(|block| block.address + HEADER == payload && !block.is_free);
        let block = found.ok_or(Fault::NotAllocated(payload))?;
        let is_first = Some(block.address) == self.first_block();
        let memory = &mut self.cpu.memory;
        let neighbour = |exists: bool, address| exists.then(|| Block::read(memory, address)).transpose();
        let before = neighbour(!is_first, block.previous)?.filter(|before| before.is_free);
        let after = neighbour(block.next != 0, block.next)?.filter(|after| after.is_free);
        memory.store(block.address + STATE, 1, 0)?;
        Ok(Block { next: after.unwrap_or(block).next, is_free: true, ..before.unwrap_or(block) }
            .write(memory)?)
    }

    fn print_heap(&mut self) -> Result<(), Trap> {
        // The first walk finds any damage, and pays, before the text is built.
        let mut lines = 0;
        self.find(|_, _| {
            lines += 1;
            false
        })?;
        self.meter.fuel.charge(lines)?;
        charge(self.meter, lines * STEP)?;
        let read = |address| Block::read(&self.cpu.memory, address).ok().filter(|_| address != 0);
        let blocks = std::iter::successors(self.first_block().and_then(read), |block| read(block.next));
        let lines = blocks.map(|Block { address, previous, next, is_free }| {
            format!("[{previous},{address},{next},{}]\n", if is_free { "FREE" } else { "RESERVED" })
        });
        let pieces = gathered(std::iter::once("--HEAP--\n".to_owned()).chain(lines));
        print_pieces(self.host, self.meter, &mut self.devices.pieces_printed, pieces).map(drop)
    }
}
