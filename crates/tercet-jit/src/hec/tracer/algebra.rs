//! Makes nodes, and simplifies as it goes.

use tercet_hec::opcode::{IntegerOp, RealOp};
use tercet_hec::register::File;
use tercet_hec::sign_extend;

use super::super::trace::{Expr, Node, Step, Test, Value, ZERO};
use super::{State, Tracer};

impl Tracer<'_> {
    /// The node for `expr`, which has no effect and depends on its operands alone.
    pub(super) fn pure(&mut self, expr: Expr) -> Value {
        let nodes = &mut self.nodes;
        Value::of(*self.numbering.entry(expr).or_insert_with(|| {
            nodes.push(expr);
            nodes.len() as Node - 1
        }))
    }

    /// A new node that is computed at this point of the trace.
    pub(super) fn pinned(&mut self, expr: Expr) -> Value {
        let node = self.nodes.len() as Node;
        self.nodes.push(expr);
        self.steps.push(Step::Pin(node));
        Value::of(node)
    }

    /// How `value` is computed, if it has no offset.
    fn expr(&self, value: Value) -> Option<Expr> {
        (value.offset == 0).then(|| self.nodes[value.node as usize])
    }

    /// Sums and multiples keep their constant parts outside the node.
    pub(super) fn integer(&mut self, operation: IntegerOp, x: Value, y: Value) -> Value {
        use IntegerOp::{Add, Mul, ShiftLeft, Sub};
        let offset = operation.apply(x.offset, y.offset);
        match (operation, x.known(), y.known()) {
            (_, Some(_), Some(_)) => Value::constant(offset),
            (Add | Mul, Some(_), None) => self.integer(operation, y, x),
            (Add | Sub, _, Some(_)) => Value { offset, ..x },
            (Sub, ..) if x.node == y.node => Value::constant(offset),
            (Add | Sub, ..) => self.pure(Expr::Integer(operation, x.base(), y.base())).plus(offset),
            (Mul | ShiftLeft, _, Some(_)) => self.pure(Expr::Integer(operation, x.base(), y)).plus(offset),
            _ => self.pure(Expr::Integer(operation, x, y)),
        }
    }

    pub(super) fn extend(&mut self, value: Value, width: u8) -> Value {
        match (value.known(), self.expr(value)) {
            _ if width == 8 => value,
            (Some(bits), _) => Value::constant(sign_extend(bits, width)),
            (_, Some(Expr::Load { width: narrow, file: File::Integer, .. })) if narrow <= width => value,
            _ => self.pure(Expr::Extend(value, width)),
        }
    }

    pub(super) fn real(&mut self, file: File, operation: RealOp, x: Value, y: Value) -> Value {
        // A stack cell has no type until it is used.
        for operand in [x, y] {
            if let Expr::Load { width: 8, file: loaded, .. } = &mut self.nodes[operand.node as usize] {
                *loaded = File::Double;
            }
        }
        self.pure(Expr::Real(file, operation, x, y))
    }

    pub(super) fn cast(&mut self, to: File, from: File, value: Value) -> Value {
        match self.expr(value) {
            // The only way to branch on a comparison of reals.
            Some(Expr::Flag(file, truth)) if to == File::Integer && file == from => truth,
            _ => self.pure(Expr::Cast(to, from, value)),
        }
    }

    /// The most that `node` can be, if that is easy to see.
    pub(super) fn upper_bound(&self, node: Node) -> Option<u64> {
        let of = |value: Value| self.upper_bound(value.node)?.checked_add(value.offset);
        match self.nodes[node as usize] {
            Expr::Zero => Some(0),
            expr if expr.is_truth() => Some(1),
            Expr::Integer(IntegerOp::And, x, y) => x.known().or(y.known()),
            Expr::Integer(IntegerOp::ShiftRight, _, y) => Some(u64::MAX >> (y.known()? % 64)),
            Expr::Integer(IntegerOp::ShiftLeft, x, y) => (1_u64 << (y.known()? % 64)).checked_mul(of(x)?),
            Expr::Integer(IntegerOp::Mul, x, y) => y.known()?.checked_mul(of(x)?),
            _ => None,
        }
    }

    /// Whether `test` holds, if that is known already.
    pub(super) fn decide(&self, test: Test) -> Option<bool> {
        match test {
            Test::Equal(equal, x, y) => (x.node == y.node).then_some((x == y) == equal),
            Test::AtMost(..) => self.decide(!test).map(|holds| !holds),
            Test::Above(value, limit) if value.node == ZERO => Some(value.offset > limit),
            Test::Above(value, limit) => {
                (self.upper_bound(value.node)?.checked_add(value.offset)? <= limit).then_some(false)
            }
        }
    }

    /// The state, with what follows from `test` holding.
    pub(super) fn assuming(&self, test: Test) -> State {
        let mut state = self.state.clone();
        if let Test::Equal(equal, x, y) = test {
            let (variable, other) = if x.node == ZERO { (y, x) } else { (x, y) };
            let is_truth = self.nodes[variable.node as usize].is_truth();
            let known = match other.minus(variable.offset).known() {
                Some(bit @ (0 | 1)) if is_truth => Some(if equal { bit } else { 1 - bit }),
                bits => bits.filter(|_| equal && !is_truth),
            };
            if let Some(known) = known.filter(|_| variable.node != ZERO) {
                self.substitute(&mut state, variable.node, Value::constant(known));
            }
        }
        state
    }

    /// Puts `replacement`, which is equal to `node`, wherever `state` has that.
    pub(super) fn substitute(&self, state: &mut State, node: Node, replacement: Value) {
        let cells = state.cells.iter_mut().flat_map(|cell| [&mut cell.store.address, &mut cell.store.value]);
        for value in state.registers.iter_mut().chain(cells) {
            if value.node == node {
                *value = replacement.plus(value.offset);
            } else if let Some(Expr::Flag(file, truth)) = self.expr(*value)
                && let Some(bit) = replacement.known().filter(|_| truth == Value::of(node))
            {
                *value = Value::constant(if file == File::Float {
                    (bit as f32).to_bits().into()
                } else {
                    (bit as f64).to_bits()
                });
            }
        }
    }
}
