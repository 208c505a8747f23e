//! All the data that `isolate` hides: the ring of stacks, the workbench, the queues and the call stack.

use super::Ring;
use crate::meter::Metered;
use crate::signal::{Kind, Result, abridged};
use crate::term::At;
use crate::value::{Map, Role, Text, Value, View};
use crate::words::Queues;

/// A place in the ring of stacks.
struct Node {
    name: Text,
    /// While the stack is current, its values and vars are in the [`World`] instead.
    values: Ring,
    vars: Option<Map>,
    previous: usize,
    next: usize,
}

impl Node {
    fn new(name: Text, previous: usize, next: usize) -> Self {
        Self { name, values: Ring::default(), vars: None, previous, next }
    }
}

/// A call that waits for `done`.
#[derive(Clone)]
pub struct Delayed {
    pub name: Text,
    pub at: At,
}

/// A `(` that is not closed yet.
#[derive(Clone)]
struct OpenContext {
    own: Text,
    outer: Text,
}

pub struct World {
    /// The current stack.
    pub stack: Ring,
    name: Text,
    vars: Option<Map>,
    pub bench: Ring,
    pub calls: Metered<Delayed>,
    pub queues: Option<Queues>,
    /// Whether a debugger wants to look after each step that may change a var.
    pub is_watched: bool,
    /// Empty, as is `by_name`, until there is a second stack.
    nodes: Metered<Node>,
    current: usize,
    /// The first node that is out of the ring; each names the next.
    spare: Option<usize>,
    /// The node of each stack.
    by_name: Option<Map>,
    contexts: Metered<OpenContext>,
    anonymous: u64,
}

#[inline]
fn main_name() -> Text {
    Text::short("main").unwrap_or(Text::EMPTY)
}

impl World {
    #[inline]
    pub fn new(stack: Ring) -> Self {
        let (bench, calls, nodes, contexts) = Default::default();
        Self {
            stack,
            name: main_name(),
            vars: None,
            bench,
            calls,
            queues: None,
            is_watched: false,
            nodes,
            current: 0,
            spare: None,
            by_name: None,
            contexts,
            anonymous: 0,
        }
    }

    /// A world with the same content, for no fuel.
    pub fn copy(&self) -> Result<Self> {
        let (mut nodes, mut calls, mut contexts) =
            (Metered::default(), Metered::default(), Metered::default());
        for node in self.nodes.iter() {
            nodes.push(Node {
                name: node.name.clone(),
                values: node.values.copy()?,
                vars: node.vars.clone(),
                ..*node
            })?;
        }
        calls.extend(self.calls.iter().cloned())?;
        contexts.extend(self.contexts.iter().cloned())?;
        let (stack, bench) = (self.stack.copy()?, self.bench.copy()?);
        let (by_name, queues) = (self.by_name.clone(), self.queues.clone());
        let (name, vars) = (self.name.clone(), self.vars.clone());
        Ok(Self { stack, name, vars, bench, calls, queues, nodes, by_name, contexts, ..*self })
    }

    /// The stack or the workbench.
    #[inline]
    pub fn pile(&mut self, bench: bool) -> &mut Ring {
        if bench { &mut self.bench } else { &mut self.stack }
    }

    /// The name of the current stack.
    #[inline]
    pub fn name(&self) -> &Text {
        &self.name
    }

    /// The vars of the current stack.
    #[inline]
    pub fn vars(&self) -> &Option<Map> {
        &self.vars
    }

    /// The same, to set or remove one.
    #[inline]
    pub fn vars_to_change(&mut self) -> &mut Option<Map> {
        if self.is_watched {
            crate::meter::end_slice();
        }
        &mut self.vars
    }

    pub fn stack_count(&self) -> usize {
        self.by_name.as_ref().map_or(1, Map::len)
    }

    /// Every stack with its name and vars, ending with the current one.
    pub fn stacks(&self) -> impl Iterator<Item = (&Text, &Ring, Option<&Map>)> {
        let nodes = std::iter::successors(self.nodes.get(self.current), |node| self.nodes.get(node.next));
        let others = nodes.skip(1).take(self.stack_count() - 1);
        let others = others.map(|node| (&node.name, &node.values, node.vars.as_ref()));
        others.chain([(&self.name, &self.stack, self.vars.as_ref())])
    }

    #[inline(always)]
    fn find(&self, name: &Text) -> Option<usize> {
        if self.name() == name {
            return Some(self.current);
        }
        match self.by_name.as_ref()?.get(name.as_key())?.view() {
            View::Integer(node) => Some(node as usize),
            _ => None,
        }
    }

    fn ring(&mut self, node: usize) -> &mut Ring {
        if node == self.current { &mut self.stack } else { &mut self.nodes[node].values }
    }

    pub fn has_stack(&self, name: &Text) -> bool {
        self.find(name).is_some()
    }

    /// The stack of that name, which must exist.
    pub fn stack_named(&mut self, name: &Text) -> Result<&mut Ring> {
        name.as_key().pay()?;
        let missing = || Kind::Undefined.fault(format!("there is no stack `{}`", abridged(name)));
        Ok(self.ring(self.find(name).ok_or_else(missing)?))
    }

    /// The stack of that name, which is created, but not entered, if it is missing.
    pub fn stack_or_new(&mut self, name: &Text) -> Result<&mut Ring> {
        let node = self.find_or_add(name)?;
        Ok(self.ring(node))
    }

    fn find_or_add(&mut self, name: &Text) -> Result<usize> {
        name.as_key().pay()?;
        self.find(name).map_or_else(|| self.add(name), Ok)
    }

    /// Puts a stack with a new name after the current one.
    fn add(&mut self, name: &Text) -> Result<usize> {
        self.nodes.reserve(if self.nodes.is_empty() { 2 } else { 1 })?;
        let by_name = match &mut self.by_name {
            Some(by_name) => by_name,
            absent => {
                let mut by_name = Map::new(Role::Plain)?;
                by_name.insert(self.name.clone().into(), 0.into())?;
                self.nodes.push(Node::new(self.name.clone(), 0, 0))?;
                absent.insert(by_name)
            }
        };
        let index = self.spare.unwrap_or(self.nodes.len());
        by_name.insert(name.clone().into(), (index as i64).into())?;
        let (previous, next) = (self.current, self.nodes[self.current].next);
        let name = name.clone();
        match self.nodes.get_mut(index) {
            Some(spare) => {
                self.spare = Some(spare.next).filter(|&next| next != index);
                (spare.name, spare.previous, spare.next) = (name, previous, next);
            }
            None => self.nodes.push(Node::new(name, previous, next))?,
        }
        (self.nodes[previous].next, self.nodes[next].previous) = (index, index);
        Ok(index)
    }

    #[inline]
    fn switch(&mut self, node: usize) {
        let Ok([left, entered]) = self.nodes.get_disjoint_mut([self.current, node]) else { return };
        let values = std::mem::take(&mut entered.values);
        left.values = std::mem::replace(&mut self.stack, values);
        left.vars = std::mem::replace(&mut self.vars, entered.vars.take());
        (self.name, self.current) = (entered.name.clone(), node);
    }

    /// Makes a stack current, and creates it if need be.
    pub fn enter(&mut self, name: &Text) -> Result {
        self.find_or_add(name).map(|node| self.switch(node))
    }

    /// Makes a stack current, if it still exists.
    pub fn return_to(&mut self, name: &Text) {
        self.switch(self.find(name).unwrap_or(self.current));
    }

    pub fn enter_next(&mut self) {
        self.switch(self.nodes.get(self.current).map_or(0, |node| node.next));
    }

    pub fn enter_previous(&mut self) {
        self.switch(self.nodes.get(self.current).map_or(0, |node| node.previous));
    }

    /// Makes a new stack with a generated name current.
    pub fn enter_anonymous(&mut self) -> Result {
        loop {
            self.anonymous += 1;
            let mut name = Text::new("#")?;
            name.push_str(itoa::Buffer::new().format(self.anonymous))?;
            if !self.has_stack(&name) {
                return self.add(&name).map(|node| self.switch(node));
            }
        }
    }

    /// Drops the current stack and its vars, and enters the previous one or a new `main`.
    pub fn drop_current(&mut self) {
        self.stack.reset();
        if self.vars.take().is_some() && self.is_watched {
            crate::meter::end_slice();
        }
        let dropped = self.current;
        let Some(node) = self.nodes.get_mut(dropped).filter(|node| node.next != dropped) else {
            self.nodes.truncate(0);
            (self.name, self.current, self.spare, self.by_name) = (main_name(), 0, None, None);
            return;
        };
        let (name, previous, next) =
            (std::mem::replace(&mut node.name, Text::EMPTY), node.previous, node.next);
        node.next = self.spare.replace(dropped).unwrap_or(dropped);
        (self.nodes[previous].next, self.nodes[next].previous) = (next, previous);
        self.switch(previous);
        if let Some(by_name) = &mut self.by_name {
            // This Map has one owner, so all that can fail is its tidying up, which can wait.
            drop(by_name.remove(name.as_key()));
        }
    }

    #[inline]
    pub fn open_contexts(&self) -> usize {
        self.contexts.len()
    }

    pub fn open_context(&mut self) -> Result {
        let outer = self.name().clone();
        // For the lookup that comes back here.
        outer.as_key().pay()?;
        self.enter_anonymous()?;
        self.contexts.push(OpenContext { own: self.name().clone(), outer })
    }

    /// Drops the innermost context's stack, and gives the value that was on top of it.
    pub fn close_context(&mut self) -> Option<Value> {
        let OpenContext { own, outer } = self.contexts.pop()?;
        let top = self.find(&own).and_then(|node| {
            let (current, top) = (self.current, self.ring(node).pop());
            self.switch(node);
            self.drop_current();
            if current != node {
                self.switch(current);
            }
            top
        });
        self.return_to(&outer);
        top
    }
}

crate::value::replicate!(Node { name, values, vars } and { previous, next });
crate::value::replicate!(Delayed { name } and { at });
crate::value::replicate!(OpenContext { own, outer });
crate::value::replicate!(World { stack, name, vars, bench, calls, queues, nodes, by_name, contexts } and { current, spare, anonymous, is_watched });
