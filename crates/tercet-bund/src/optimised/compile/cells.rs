//! Where the parts of a container lie, and how each is read and written.

use super::Compiler;
use super::state::{ANY_INTEGER, Fact, Hold, Val};
use crate::optimised::exit::Reason;
use crate::optimised::ir::{Arithmetic, IntegerOp, Kind, Reg, Region, Register, Width};
use crate::value::{Tag, Tags, layout};

/// Where an item or an entry's value lies, and the one tag that it can have if it is stored bare.
#[derive(Clone, Copy)]
pub struct Cell {
    pub address: Reg,
    pub offset: i32,
    pub bare: Option<Tag>,
}

impl Cell {
    fn of_item(list: Reg, tag: Tag, index: i32) -> Self {
        Self { address: list, offset: layout::ITEMS + (index << shift(tag)), bare: tag.item() }
    }
}

/// The logarithm of the size of an item of a List.
pub fn shift(list: Tag) -> u8 {
    match list.item() {
        Some(Tag::Bool) => 0,
        Some(_) => 3,
        None => 4,
    }
}

/// How a List stores its items, if that is known.
pub fn storage(list: Val) -> Option<Tag> {
    list.fact.tag().filter(|&tag| Tags::LISTS.has(tag) && tag != Tag::Empty)
}

/// How much room a bare item takes.
fn width(item: Tag) -> Width {
    if item == Tag::Bool { Width::Byte } else { Width::Word }
}

impl Compiler<'_> {
    /// The item at a position, which is checked.
    pub(super) fn item(&mut self, list: Val, position: Val) -> Option<Cell> {
        let tag = storage(list).filter(|_| position.fact.is(Tag::Integer))?;
        let address =
            self.attempt(Kind::Item { shift: shift(tag) }, &[list.bits, position.bits], Register::Word);
        Some(Cell { address, offset: 0, bare: tag.item() })
    }

    /// The value at a position of a Map.
    pub(super) fn entry(&mut self, map: Val, position: Val) -> Cell {
        let entry_size = 2 * layout::VALUE;
        let (address, offset) = match self.known_word(position.bits) {
            Some(position) => (map.bits, position as i32 * entry_size),
            None => {
                let shift = self.constant(entry_size.ilog2().into());
                let distance = self.integer(IntegerOp::ShiftLeft, [position.bits, shift], ANY_INTEGER).bits;
                let add = IntegerOp::Arithmetic(Arithmetic::Add);
                // The Map must be the first operand, which `refine` takes for the root of the sum.
                (self.integer(add, [map.bits, distance], ANY_INTEGER).bits, 0)
            }
        };
        Cell { address, offset: offset + layout::ENTRIES + layout::VALUE, bare: None }
    }

    pub(super) fn replace_cell(&mut self, cell: Cell, value: Val) {
        if cell.bare.is_none() {
            let replaced = self.load_value(cell.address, cell.offset, Hold::Owned);
            self.count(Kind::Release, replaced);
        }
        self.store_cell(cell, value);
    }

    /// An item, from 0, of a List whose storage and length are known.
    pub(super) fn borrow_item(&mut self, list: Val, index: i32) -> Val {
        match Cell::of_item(list.bits, storage(list).expect("the storage is known"), index) {
            Cell { address, offset, bare: None } => self.load_value(address, offset, list.lend()),
            bare => self.fetch_cell(bare, Hold::Free, false),
        }
    }

    pub(super) fn store_item(&mut self, list: Reg, tag: Tag, index: i32, item: Val) {
        self.store_cell(Cell::of_item(list, tag, index), item);
    }

    pub(super) fn store(&mut self, width: Width, region: Region, address: Reg, offset: i32, word: Reg) {
        self.push_op(Kind::Store(width, region, offset), &[address, word], &[], &[]);
    }

    pub(super) fn store_value(&mut self, region: Region, address: Reg, offset: i32, [head, bits]: [Reg; 2]) {
        self.store(Width::Word, region, address, offset, head);
        self.store(Width::Word, region, address, offset + layout::BITS, bits);
    }

    pub(super) fn store_cell(&mut self, Cell { address, offset, bare }: Cell, value: Val) {
        let words = self.words(value);
        match bare {
            Some(tag) => self.store(width(tag), Region::Items, address, offset, value.bits),
            None => self.store_value(Region::Items, address, offset, words),
        }
    }

    pub(super) fn fetch_cell(
        &mut self,
        Cell { address, offset, bare }: Cell,
        hold: Hold,
        to_bench: bool,
    ) -> Val {
        let Some(tag) = bare else { return self.read(address, offset, hold, to_bench) };
        let (value, registers) = self.fresh(Fact::of(tag), false);
        self.push_op(Kind::Load(width(tag), Region::Items, offset), &[address], &registers, &[]);
        value
    }

    /// The value at an address, guarded to have the one tag that the next instruction has seen, if any.
    pub(super) fn read(&mut self, address: Reg, offset: i32, hold: Hold, to_bench: bool) -> Val {
        let seen = self.site(1).map_or(Tags::ANY, |site| site.seen(to_bench, 0));
        let Some(tag) = Self::likely(seen).filter(|&tag| seen == tag.into()) else {
            return self.load_value(address, offset, hold);
        };
        let ((value, registers), head) = (self.fresh(Fact::of(tag), false), self.constant(tag as u64));
        let exit = self.snapshot(Reason::Guard);
        self.push_op(Kind::Read(offset), &[address, head], &registers, &[exit]);
        if value.hold == Hold::Owned { Val { hold, ..value } } else { value }
    }

    pub(super) fn load_value(&mut self, address: Reg, offset: i32, hold: Hold) -> Val {
        let [head, bits] =
            [offset, offset + layout::BITS].map(|offset| self.load(Region::Items, address, offset));
        Val { hold, ..self.value(Some(head), bits, Fact::among(Tags::ANY)) }
    }
}
