//! Running a lambda that is only known as a value: it is tested against those that were run here before.

use std::sync::Arc;

use super::calls::Taken;
use super::cells::Cell;
use super::flow::Edge;
use super::state::{Fact, Val};
use super::words::Operand;
use super::{Compiler, Step};
use crate::optimised::exit::Reason;
use crate::optimised::ir::{Kind, Reg, Region, Register, Width};
use crate::optimised::runtime::Runtime;
use crate::plain::Code;
use crate::value::{Binding, Role, Tag, Tags, View, layout};
use crate::vm::Callee;
use crate::words::Entry;
use crate::words::declare::Reach;

/// The members that an object runs; it pushes any other.
const RUNNABLE: Tags = Tags::of(&[Tag::Lambda, Tag::Ptr]);

impl Compiler<'_> {
    pub(super) fn callees(&self) -> (Vec<Arc<Code>>, bool) {
        self.site(0).map_or((Vec::new(), false), |site| site.callees())
    }

    /// Forks on the identity of some code, does `run` for each of `callees` with its index, and joins the paths.
    fn choose(
        &mut self,
        identity: Reg,
        (callees, complete): (Vec<Arc<Code>>, bool),
        mut returned: Vec<Edge>,
        mut run: impl FnMut(&mut Self, Option<usize>) -> Step,
    ) -> Step {
        for (index, callee) in callees.iter().enumerate() {
            let test = self.equals(identity, Arc::as_ptr(callee).addr() as u64);
            let is_only_one_left = complete && index + 1 == callees.len();
            let other =
                if is_only_one_left { self.guard(test).map(|()| None)? } else { Some(self.fork(test)) };
            let code = self.know(callee);
            let ran = run(self, code);
            returned.extend(self.suspend_after(ran));
            let Some(other) = other else { return self.merge(returned) };
            self.resume(other);
        }
        self.exit(Reason::Unsupported);
        self.merge(returned)
    }

    fn run_unknown(&mut self, lambda: Val, taken: Taken) -> Step {
        let identity = self.load(Region::Shape, lambda.bits, layout::EXTRA);
        self.choose(identity, self.callees(), Vec::new(), |this, code| {
            this.state.update(lambda.id, |lambda| lambda.fact.code = code);
            this.run(Val { fact: Fact { code, ..lambda.fact }, ..lambda }, taken)
        })
    }

    /// Pops a Lambda and runs it.
    pub(super) fn run_top(&mut self, bench: bool) -> Step {
        self.need(bench, 1)?;
        let lambda = self.require(self.state.peek(bench, 0), Tag::Lambda.into())?;
        match lambda.fact.code {
            Some(_) => self.run(lambda, Taken::Top(bench)),
            // A constant without plain form has never run, so it is none of the callees. To take it for one would
            // give that code the wrong captures, and let its constants seem to live as long as this one does.
            None if self.known_word(lambda.bits).is_some() => Err(self.exit(Reason::Unreached)),
            None => self.run_unknown(lambda, Taken::Top(bench)),
        }
    }

    pub(super) fn execute(&mut self, entry: &'static Entry, operand: Operand) -> Step {
        let bench = entry.takes_from_bench(0);
        if operand.seen == Tag::Lambda.into() {
            return self.run_top(bench);
        }
        // Both words that execute values call what a Ptr names. A long name would cost fuel.
        if let Some(View::Ptr(name)) = self.known_value(operand.value).as_deref().map(|value| value.view())
            && name.binding() == Binding::Late
            && name.text().as_ref().tag() == Tag::Short
            && let Some(Callee::Lambda(lambda)) = self.vm.dictionary.assume(name.text())
        {
            return self.run_pinned(&lambda, Taken::Top(bench));
        }
        let may_send = operand.seen == Tag::Map.into() && !bench && entry.word.reach == Reach::Functor;
        let members = self.site(0).filter(|site| may_send && !site.slow.get()).map(|site| site.members());
        match members.filter(|&tags| tags != Tags::default()) {
            Some(tags) if tags == Tag::Lambda.into() || !tags.meets(RUNNABLE) => self.send(tags),
            _ => self.call_word(entry),
        }
    }

    /// `key object !`, where the members that were found had these tags.
    fn send(&mut self, members: Tags) -> Step {
        self.need(false, 2)?;
        self.realise_top(false, 1)?;
        let object = self.require(self.state.peek(false, 0), Tag::Map.into())?;
        let key = self.require(self.state.peek(false, 1), Tag::Short.into())?;
        let (address, offset) = if self.site(0).and_then(|site| site.position()).is_some() {
            let load = Kind::Load(Width::Byte, Region::Shape, layout::ROLE);
            let role = self.compute(load, &[object.bits], Register::Word);
            let is_object = self.equals(role, Role::Object as u64);
            self.guard(is_object)?;
            let position = self.locate(object, key);
            let Cell { address, offset, .. } = self.entry(object, position);
            (address, offset)
        } else {
            let address = self.runtime(Runtime::Member, &[object.bits, key.head, key.bits]);
            let found = self.nonzero(address);
            self.guard(found)?;
            (address, 0)
        };
        let member = self.load_value(address, offset, object.lend());
        if members == Tag::Lambda.into() {
            let method = self.require(member, members)?;
            return self.run_unknown(method, Taken::Key);
        }
        let field = self.require(member, Tags::ANY.without(RUNNABLE))?;
        self.take(Taken::Key);
        self.state.push(false, field);
        self.commit();
        Ok(())
    }

    /// Goes on after a word that may have asked for one of `callees` to be run. An exit leaves that to plain form.
    pub(super) fn follow_up(&mut self, callees: Vec<Arc<Code>>) -> Step {
        let identity = self.runtime(Runtime::Wanted, &[]);
        let wants_none = self.nonzero(identity).not();
        let wanting = self.fork(wants_none);
        let finished = self.suspend();
        self.resume(wanting);
        self.choose(identity, (callees, false), vec![finished], |this, code| {
            let code =
                code.filter(|&code| this.can_nest(code)).ok_or_else(|| this.exit(Reason::Unsupported))?;
            let bits = this.runtime(Runtime::TakeWanted, &[]);
            let lambda = this.value(None, bits, Fact { code: Some(code), ..Fact::of(Tag::Lambda) });
            this.enter(lambda, code)
        })
    }

    pub(super) fn done(&mut self, entry: &'static Entry) -> Step {
        let newest = self.state.delayed.last().copied().filter(|_| !self.state.runs_delayed);
        let Some(name) = newest.and_then(|(name, _)| self.known_value(name)) else {
            return self.call_word(entry);
        };
        let View::Text(name) = name.view() else { return self.call_word(entry) };
        self.state.runs_delayed = true;
        self.surcharge(crate::meter::text_cost(name.len()) as u32);
        self.call_named(name)
    }
}
