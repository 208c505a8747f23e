//! Reading and changing blocks, and their counts.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, Value, types};
use tercet_bund::native::{self, Context, ExitId, Op, Reg, Region, Runtime, layout};

use super::WORD;
use super::function::Lowering;

impl Lowering<'_> {
    fn load(&mut self, region: Region, address: Value, offset: i32) -> Value {
        let flags = self.flags(region);
        self.builder.ins().load(WORD, flags, address, offset)
    }

    fn store(&mut self, region: Region, value: Value, address: Value, offset: i32) {
        let flags = self.flags(region);
        self.builder.ins().store(flags, value, address, offset);
    }

    fn expect_word(&mut self, region: Region, address: Value, offset: i32, expected: Reg, exit: ExitId) {
        let (found, expected) = (self.load(region, address, offset), self.word(expected));
        let same = self.builder.ins().icmp(IntCC::Equal, found, expected);
        self.exit_if(same, false, exit);
    }

    pub fn read(&mut self, Op { inputs, outputs, exits, .. }: &Op, offset: i32) -> Value {
        let (address, flags, wanted) =
            (self.word(inputs[0]), self.flags(Region::Items), self.type_of(outputs[0]));
        self.expect_word(Region::Items, address, offset, inputs[1], exits[0]);
        self.builder.ins().load(wanted, flags, address, offset + layout::BITS)
    }

    pub fn item(&mut self, op: &Op, shift: u8) -> Value {
        let [list, position] = self.two_words(&op.inputs);
        if let [exit] = op.exits[..] {
            let length = self.load(Region::Shape, list, layout::LEN);
            let index = self.builder.ins().iadd_imm_s(position, -1);
            let inside = self.builder.ins().icmp(IntCC::UnsignedLessThan, index, length);
            self.exit_if(inside, false, exit);
        }
        self.item_address(list, position, shift)
    }

    fn item_address(&mut self, list: Value, position: Value, shift: u8) -> Value {
        let distance = self.builder.ins().ishl_imm_u(position, i64::from(shift));
        let address = self.builder.ins().iadd(list, distance);
        self.builder.ins().iadd_imm_s(address, i64::from(layout::ITEMS - (1 << shift)))
    }

    pub fn field(&mut self, inputs: &[Reg], position: u32, known_to_exist: bool, exit: ExitId) {
        let (map, key) = (self.word(inputs[0]), layout::ENTRIES + position as i32 * 2 * layout::VALUE);
        if !known_to_exist {
            let length = self.load(Region::Shape, map, layout::LEN);
            let exists =
                self.builder.ins().icmp_imm_u(IntCC::UnsignedGreaterThan, length, i64::from(position));
            self.exit_if(exists, false, exit);
        }
        self.expect_word(Region::Shape, map, key, inputs[1], exit);
        if !self.function.constant(inputs[1]).is_some_and(native::head_is_whole_key) {
            self.expect_word(Region::Shape, map, key + layout::BITS, inputs[2], exit);
        }
    }

    pub fn append(&mut self, inputs: &[Reg], shift: u8, exit: ExitId) -> Option<Vec<Value>> {
        let (list, grow, ready) = (self.word(inputs[0]), self.cold_block(), self.builder.create_block());
        let roomy = self.builder.append_block_param(ready, WORD);
        let count = self.load(Region::Count, list, layout::COUNT);
        let [length, capacity] =
            [layout::LEN, layout::CAPACITY].map(|offset| self.load(Region::Shape, list, offset));
        let unique = self.builder.ins().icmp_imm_u(IntCC::Equal, count, 1);
        self.leave_if(unique, false, grow);
        let full = self.builder.ins().icmp(IntCC::Equal, length, capacity);
        self.builder.ins().brif(full, grow, &[], ready, &[list.into()]);

        self.builder.switch_to_block(grow);
        let (stub, head) = (self.module.stub(Runtime::Grow, self.builder.func)?, self.word(inputs[1]));
        self.builder.ins().call(stub, &[self.context, list, head]);
        let (grown, exit) = (self.load_context(WORD, Context::SPILL), self.exit(exit));
        self.builder.ins().brif(grown, ready, &[grown.into()], exit, &[]);

        self.builder.switch_to_block(ready);
        let longer = self.builder.ins().iadd_imm_s(length, 1);
        self.store(Region::Shape, longer, roomy, layout::LEN);
        Some(vec![roomy, self.item_address(roomy, longer, shift)])
    }

    /// Adds a count to a value or takes one away. A count of 0 stays as it is.
    pub fn count(&mut self, inputs: &[Reg], has_block: bool, more: bool) -> Option<()> {
        let ([head, block], done) = (self.two_words(inputs), self.builder.create_block());
        if !has_block {
            let tag = self.builder.ins().ireduce(types::I8, head);
            let is_bare = self.builder.ins().icmp_imm_u(
                IntCC::UnsignedLessThan,
                tag,
                i64::from(native::FIRST_BLOCK_TAG),
            );
            self.leave_if(is_bare, true, done);
        }
        let count = self.load(Region::Count, block, layout::COUNT);
        self.leave_if(count, false, done);
        let changed = self.builder.ins().iadd_imm_s(count, if more { 1 } else { -1 });
        let free = (!more).then(|| self.cold_block());
        free.into_iter().for_each(|free| self.leave_if(changed, false, free));
        self.store(Region::Count, changed, block, layout::COUNT);
        self.builder.ins().jump(done, &[]);
        if let Some(free) = free {
            self.builder.switch_to_block(free);
            let stub = self.module.stub(Runtime::Free, self.builder.func)?;
            self.builder.ins().call(stub, &[self.context, head, block]);
            self.builder.ins().jump(done, &[]);
        }
        self.builder.switch_to_block(done);
        Some(())
    }
}
