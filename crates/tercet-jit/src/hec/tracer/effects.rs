//! What each instruction does to the symbols. Wherever it could fault, the interpreter takes over.

use tercet_hec::Instruction;
use tercet_hec::opcode::{Effect, IntegerOp, RealOp};
use tercet_hec::register::{FP, File, MASKED, SP, d, r};

use super::super::trace::{Expr, Math, Route, Test, Value};
use super::{End, Tracer};

impl Tracer<'_> {
    pub(super) fn execute(&mut self, instruction: &Instruction) -> Result<(), End> {
        let [a, b, c, e] = instruction.slots;
        let (immediate, width) = (Value::constant(instruction.immediate), instruction.immediate as u8);
        let result = match instruction.opcode.effect() {
            Effect::Constant => immediate,
            Effect::Offset => {
                let address = self.read(b).plus(immediate.offset);
                self.check(address, 1, 0..self.guide.program.layout().end())?;
                address
            }
            Effect::Load(width) => {
                let address = self.read(b);
                self.load(address, width, File::of(a))?
            }
            Effect::Store(width) => {
                let [value, address] = [a, b].map(|slot| self.read(slot));
                return self.store(address, width, value);
            }
            Effect::Push(width) => return self.push_with(width, |tracer| tracer.read(a)),
            Effect::Pop(width) if a == SP => {
                let value = self.pop(width, File::Integer)?;
                return self.pop_to(value.plus(width.into()));
            }
            Effect::Pop(width) => self.pop(width, File::of(a))?,
            Effect::Move => self.read(b),
            Effect::Jump => {
                let target = self.read(a);
                return self.jump(target);
            }
            Effect::JumpIfEqual(equal) => {
                let [x, y, target] = [a, b, c].map(|slot| self.read(slot));
                return self.branch(Test::Equal(equal, x, y), target);
            }
            Effect::Interrupt => return self.interrupt(instruction.immediate as u8),
            Effect::Mask(masked) => {
                self.write(MASKED, Value::constant(masked.into()));
                return Ok(());
            }
            Effect::Halt => return Err(self.give_up()),
            Effect::Nothing => return Ok(()),
            Effect::Compute(operation) => {
                let [x, y] = [b, c].map(|slot| self.read(slot));
                self.integer(operation, x, y)
            }
            Effect::Not => {
                let x = self.read(b);
                self.integer(IntegerOp::Xor, x, Value::constant(u64::MAX))
            }
            Effect::BitTest => {
                let [x, bit] = [b, c].map(|slot| self.read(slot));
                self.give_up_if(Test::Above(bit, 63))?;
                let shifted = self.integer(IntegerOp::ShiftRight, x, bit);
                self.integer(IntegerOp::And, shifted, Value::constant(1))
            }
            Effect::BitSet => {
                let [x, bit] = [a, b].map(|slot| self.read(slot));
                self.give_up_if(Test::Above(bit, 63))?;
                let mask = self.integer(IntegerOp::ShiftLeft, Value::constant(1), bit);
                self.integer(IntegerOp::Or, x, mask)
            }
            Effect::Divide => {
                let operands = [c, e].map(|slot| self.read(slot));
                let [quotient, remainder] = self.divide(operands)?;
                self.write(a, quotient);
                self.write(b, remainder);
                return Ok(());
            }
            Effect::Cast(to, from) => {
                let x = self.read(b);
                self.cast(to, from, x)
            }
            Effect::ComputeReal(file, operation) => {
                let [x, y] = [b, c].map(|slot| self.read(slot));
                let result = self.real(file, operation, x, y);
                if operation == RealOp::Less { self.pure(Expr::Flag(file, result)) } else { result }
            }
            Effect::CellPush => return self.push_cells([immediate]),
            Effect::CellDup => return self.cells(|_, [x]| Ok([x, x])),
            Effect::CellDrop => return self.pop_cells::<1>().map(drop),
            Effect::CellSwap => return self.cells(|_, [x, y]| Ok([y, x])),
            Effect::CellOver => return self.cells(|_, [x, y]| Ok([x, y, x])),
            Effect::CellCompute(operation) => {
                return self.cells(|tracer, [x, y]| Ok([tracer.integer(operation, x, y)]));
            }
            Effect::CellDivide => return self.cells(Self::divide),
            Effect::CellComputeReal(operation) => {
                return self.cells(|tracer, [x, y]| Ok([tracer.real(File::Double, operation, x, y)]));
            }
            Effect::CellLoad => {
                return self.cells(|tracer, [address]| Ok([tracer.load(address, width, File::Integer)?]));
            }
            Effect::CellStore => {
                return self.pop_cells().and_then(|[x, address]| self.store(address, width, x));
            }
            Effect::FrameGet => {
                let address = self.read(FP).plus(immediate.offset);
                return self.cells(|tracer, []| Ok([tracer.load(address, 8, File::Integer)?]));
            }
            Effect::FrameSet => {
                let [x] = self.pop_cells()?;
                let address = self.read(FP).plus(immediate.offset);
                return self.store(address, 8, x);
            }
            Effect::Goto => return self.jump(immediate),
            Effect::GotoIfZero => {
                let [x] = self.pop_cells()?;
                return self.branch(Test::Equal(true, x, Value::constant(0)), immediate);
            }
            Effect::Call => {
                let cells = [Value::constant(self.guide.program.address(self.state.pc)), self.read(FP)];
                self.push_cells(cells)?;
                let sp = self.read(SP);
                self.write(FP, sp);
                return self.jump(immediate);
            }
            Effect::Return => {
                let [result] = self.pop_cells()?;
                let frame = self.read(FP);
                self.write(SP, frame);
                let [target, outer] = self.pop_cells()?;
                self.write(FP, outer);
                let sp = self.read(SP).plus(8 * immediate.offset);
                self.pop_to(sp)?;
                self.push_cells([result])?;
                return self.jump(target);
            }
        };
        self.write(a, result);
        Ok(())
    }

    /// The one that was on top is last.
    fn pop_cells<const N: usize>(&mut self) -> Result<[Value; N], End> {
        let mut cells = [Value::constant(0); N];
        for cell in cells.iter_mut().rev() {
            *cell = self.pop(8, File::Integer)?;
        }
        Ok(cells)
    }

    fn push_cells<const N: usize>(&mut self, cells: [Value; N]) -> Result<(), End> {
        cells.into_iter().try_for_each(|cell| self.push_with(8, |_| cell))
    }

    fn cells<const POPPED: usize, const PUSHED: usize>(
        &mut self,
        work: impl FnOnce(&mut Self, [Value; POPPED]) -> Result<[Value; PUSHED], End>,
    ) -> Result<(), End> {
        let popped = self.pop_cells()?;
        let pushed = work(self, popped)?;
        self.push_cells(pushed)
    }

    /// Quotient and remainder.
    fn divide(&mut self, [dividend, divisor]: [Value; 2]) -> Result<[Value; 2], End> {
        let quotient = if divisor.known() == Some(u64::MAX) {
            self.integer(IntegerOp::Sub, Value::constant(0), dividend)
        } else {
            // One test for 0 and for −1, with which the host's division may overflow.
            self.give_up_if(Test::AtMost(divisor.plus(1), 1))?;
            self.pinned(Expr::Quotient(dividend, divisor))
        };
        let product = self.integer(IntegerOp::Mul, quotient, divisor);
        Ok([quotient, self.integer(IntegerOp::Sub, dividend, product)])
    }

    fn interrupt(&mut self, vector: u8) -> Result<(), End> {
        let [masked, function] = [MASKED, r(1)].map(|slot| self.read(slot).known());
        let math = match (masked, vector, function.map(|function| function as u8)) {
            (Some(1), ..) => return Ok(()),
            (Some(0), 8, Some(6)) => Math::Abs,
            (Some(0), 8, Some(7)) => Math::Ceiling,
            (Some(0), 8, Some(8)) => Math::Floor,
            (Some(0), 8, Some(13)) => Math::SquareRoot,
            _ => {
                self.touched = self.touched | tercet_hec::INTERRUPT_RESULTS.into_iter().collect();
                return Err(End(self.edge(&self.before, Route::Interrupt(vector), self.probability)));
            }
        };
        let x = self.read(d(1));
        let result = self.pure(Expr::Math(math, x));
        self.write(d(2), result);
        Ok(())
    }
}
