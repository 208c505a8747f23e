//! Queries as in RFC 9535. A library reads them, but they run here, where each node is paid for.

use std::cmp::Ordering;
use std::sync::Arc;

use foldhash::HashMap;
use jsonpath_rust::parser::errors::JsonPathError;
use jsonpath_rust::parser::model::{
    Comparable, Comparison, Filter, FilterAtom, FnArg, Literal, Segment, Selector, SingularQuery,
    SingularQuerySegment, Test, TestFunction,
};
use jsonpath_rust::parser::parse_json_path;
use tercet_core::MAX_NESTING;

use super::Patterns;
use super::declare::{Number, words};
use crate::meter::{self, Metered};
use crate::signal::{Cause, Kind, Result, Signal, abridged, wrong_type};
use crate::term::nested;
use crate::value::{Items, Json, List, Tag, Text, Value, View};

const LONGEST_PATH: usize = 4 << 10;

/// The parser reads the arguments of a function several times, and so takes time exponential in this.
const DEEPEST_FUNCTION: usize = 4;

type Nodes = Metered<Value>;

#[cold]
fn bad_path(problem: &str) -> Signal {
    Kind::Value
        .fault(format!("bad path: {problem}"))
        .help("a path looks like `$.items[0].id` or `$..[?@.n > 1]`")
}

fn function_depth(path: &str) -> usize {
    let (mut open, mut quote, mut previous, mut deepest) = (Vec::new(), None, ' ', 0);
    let mut rest = path.chars();
    while let Some(next) = rest.next() {
        match (quote, next) {
            (Some(_), '\\') => drop(rest.next()),
            (Some(end), _) if end == next => quote = None,
            (None, '\'' | '"') => quote = Some(next),
            (None, '(') => open.push(open.last().unwrap_or(&0) + usize::from(previous.is_alphabetic())),
            (None, ')') => drop(open.pop()),
            _ => {}
        }
        deepest = deepest.max(open.last().copied().unwrap_or(0));
        previous = if next.is_whitespace() { previous } else { next };
    }
    deepest
}

/// The paths that a machine has read lately. Like its patterns, they lie outside the guest's memory.
#[derive(Default)]
pub struct Paths(HashMap<Box<str>, Arc<[Segment]>>);

impl Paths {
    const MOST: usize = 32;

    /// The price is the same whether or not it was read already.
    fn get(&mut self, path: &str) -> Result<Arc<[Segment]>> {
        if path.len() > LONGEST_PATH {
            return Err(bad_path(&format!("it is longer than {} KiB", LONGEST_PATH >> 10)));
        }
        meter::work(path.len())?;
        if let Some(segments) = self.0.get(path) {
            return Ok(segments.clone());
        } else if self.0.len() == Self::MOST {
            self.0.clear();
        }
        Ok(self.0.entry(path.into()).or_insert(parse(path)?.into()).clone())
    }
}

fn parse(path: &str) -> Result<Vec<Segment>> {
    if function_depth(path) > DEEPEST_FUNCTION {
        return Err(bad_path(&format!("the nesting of its functions is deeper than {DEEPEST_FUNCTION}")));
    }
    meter::poll()?;
    match stacker::maybe_grow(1 << 20, 4 << 20, || parse_json_path(path)) {
        Ok(query) => Ok(query.segments),
        Err(JsonPathError::PestError(_)) => {
            Err(bad_path(&format!("`{}` is no RFC 9535 query", abridged(path))))
        }
        Err(error) => Err(bad_path(&abridged(&error.to_string()))),
    }
}

fn unwrapped(value: &Value) -> &Value {
    if let View::Json(content) = value.view() { content } else { value }
}

fn children(node: &Value) -> impl Iterator<Item = Value> {
    let (items, entries) = match unwrapped(node).view() {
        View::List(list) => (Some(list.iter()), None),
        View::Map(map) => (None, Some(map.iter().map(|(_, value)| value.clone()))),
        _ => (None, None),
    };
    items.into_iter().flatten().chain(entries.into_iter().flatten())
}

/// Visits a List or Map and all those inside it, each before its children.
fn descend(node: &Value, depth: usize, visit: &mut impl FnMut(&Value) -> Result) -> Result {
    let (items, entries) = match unwrapped(node).view() {
        View::List(list) => (meter::work(list.len()).map(|()| list.items())?, None),
        View::Map(map) => (Items::Values(&[]), meter::work(map.len()).map(|()| Some(map))?),
        _ => return Ok(()),
    };
    if depth == MAX_NESTING {
        return Err(Kind::Value.fault(format!("the nesting of the value is deeper than {MAX_NESTING}")));
    }
    visit(node)?;
    let items = if let Items::Values(items) = items { items } else { &[] };
    let entries = entries.into_iter().flat_map(|map| map.iter().map(|(_, value)| value));
    items.iter().chain(entries).try_for_each(|child| match unwrapped(child).view() {
        View::List(_) | View::Map(_) => nested(|| descend(child, depth + 1, visit)),
        _ => meter::tick(1),
    })
}

/// The entry under a name. An Integer key has the name that `json.dump` gives it.
fn named(node: &Value, name: &str) -> Result<Option<Value>> {
    meter::work_on_text(name.len())?;
    let View::Map(map) = unwrapped(node).view() else { return Ok(None) };
    let number = || name.parse::<i64>().ok().filter(|number| number.to_string() == name);
    Ok(map.slot(name).or_else(|| map.get(&number()?.into())).cloned())
}

fn indexed(node: &Value, index: i64) -> Option<Value> {
    let list = unwrapped(node).get::<List>()?;
    list.get(usize::try_from(if index < 0 { index + list.len() as i64 } else { index }).ok()?)
}

fn slice(len: i64, start: Option<i64>, end: Option<i64>, step: i64) -> impl Iterator<Item = i64> {
    let (lowest, highest) = if step < 0 { (-1, len - 1) } else { (0, len) };
    let bound = |index: i64| if index < 0 { index + len } else { index }.clamp(lowest, highest);
    let (first, last) = if step < 0 { (highest, lowest) } else { (lowest, highest) };
    let (start, end) = (start.map_or(first, bound), end.map_or(last, bound));
    std::iter::successors(Some(start), move |index| Some(index + step))
        .take_while(move |index| (end - index).signum() * step.signum() > 0)
}

fn literal(literal: &Literal) -> Result<Value> {
    Ok(match literal {
        Literal::Int(number) => (*number).into(),
        Literal::Float(number) => (*number).into(),
        Literal::String(text) => Text::new(text)?.into(),
        Literal::Bool(truth) => (*truth).into(),
        Literal::Null => Value::NONE,
    })
}

/// Only numbers and Strings have an order, and a missing value equals only another.
fn compare(left: Option<Value>, right: Option<Value>) -> Result<Option<Ordering>> {
    let (Some(left), Some(right)) = (left.as_ref().map(unwrapped), right.as_ref().map(unwrapped)) else {
        return Ok((left.is_none() && right.is_none()).then_some(Ordering::Equal));
    };
    if Number::of(left).and(Number::of(right)).is_some()
        || left.get::<Text>().and(right.get::<Text>()).is_some()
    {
        return left.order(right);
    }
    Ok(left.equals(right)?.then_some(Ordering::Equal))
}

struct Query<'a> {
    root: &'a Value,
    patterns: &'a mut Patterns,
    /// Whether each filter is only tried once, to find a misused function whatever the data.
    checking: bool,
}

impl Query<'_> {
    fn follow(&mut self, segments: &[Segment], start: &Value) -> Result<Nodes> {
        let mut nodes = Nodes::default();
        nodes.push(start.clone())?;
        for segment in segments {
            let mut found = Nodes::default();
            meter::work(1)?;
            nodes.iter().try_for_each(|node| nested(|| self.segment(segment, node, &mut found)))?;
            if !self.checking {
                nodes = found;
            }
        }
        Ok(nodes)
    }

    fn segment(&mut self, segment: &Segment, node: &Value, found: &mut Nodes) -> Result {
        match segment {
            Segment::Descendant(inner) if self.checking => self.segment(inner, node, found),
            Segment::Descendant(inner) => descend(node, 0, &mut |node| self.segment(inner, node, found)),
            Segment::Selector(selector) => self.select(selector, node, found),
            Segment::Selectors(all) => all.iter().try_for_each(|selector| self.select(selector, node, found)),
        }
    }

    fn select(&mut self, selector: &Selector, node: &Value, found: &mut Nodes) -> Result {
        let mut add =
            |node: Option<Value>| meter::work(1).and_then(|()| node.map_or(Ok(()), |node| found.push(node)));
        add(None)?;
        match *selector {
            Selector::Name(ref name) => add(named(node, name)?),
            Selector::Index(index) => add(indexed(node, index)),
            Selector::Wildcard => children(node).map(Some).try_for_each(add),
            Selector::Slice(start, end, step) => {
                let len = unwrapped(node).get().map_or(0, List::len) as i64;
                slice(len, start, end, step.unwrap_or(1)).try_for_each(|index| add(indexed(node, index)))
            }
            Selector::Filter(ref filter) if self.checking => self.holds(filter, node).map(drop),
            Selector::Filter(ref filter) => {
                children(node).try_for_each(|child| add(self.holds(filter, &child)?.then_some(child)))
            }
        }
    }

    fn holds(&mut self, filter: &Filter, node: &Value) -> Result<bool> {
        meter::work(1)?;
        nested(|| match filter {
            Filter::Or(all) => all.iter().try_fold(false, |any, one| Ok(any | self.holds(one, node)?)),
            Filter::And(all) => all.iter().try_fold(true, |every, one| Ok(every & self.holds(one, node)?)),
            Filter::Atom(FilterAtom::Filter { expr, not }) => Ok(self.holds(expr, node)? != *not),
            Filter::Atom(FilterAtom::Test { expr, not }) => Ok(self.test(expr, node)? != *not),
            Filter::Atom(FilterAtom::Comparison(comparison)) => {
                use Comparison::{Eq, Gt, Gte, Lt, Lte, Ne};
                let (Eq(x, y) | Ne(x, y) | Gt(x, y) | Gte(x, y) | Lt(x, y) | Lte(x, y)) = &**comparison;
                let order = compare(self.comparable(x, node)?, self.comparable(y, node)?)?;
                Ok(match **comparison {
                    Eq(..) => order.is_some_and(Ordering::is_eq),
                    Ne(..) => order.is_none_or(Ordering::is_ne),
                    Gt(..) => order.is_some_and(Ordering::is_gt),
                    Gte(..) => order.is_some_and(Ordering::is_ge),
                    Lt(..) => order.is_some_and(Ordering::is_lt),
                    Lte(..) => order.is_some_and(Ordering::is_le),
                })
            }
        })
    }

    fn test(&mut self, test: &Test, node: &Value) -> Result<bool> {
        let Test::Function(function) = test else { return Ok(!self.nodes(test, node)?.is_empty()) };
        let (text, pattern, [before, after]) = match &**function {
            TestFunction::Match(text, pattern) => (text, pattern, [r"\A", r"\z"]),
            TestFunction::Search(text, pattern) => (text, pattern, ["", ""]),
            _ => return Err(bad_path("the only functions that are tests are `match` and `search`")),
        };
        let operands = [self.argument(text, node)?, self.argument(pattern, node)?];
        let [Some(text), Some(pattern)] =
            operands.each_ref().map(|value| unwrapped(value.as_ref()?).get::<Text>())
        else {
            return Ok(false);
        };
        meter::work_on_text(pattern.len())?;
        // A bad pattern matches nothing.
        if pattern.len() > super::patterns::LONGEST_PATTERN {
            return Ok(false);
        }
        self.patterns
            .finds(&format!("{before}(?R:{pattern}){after}"), text)
            .or_else(|signal| if matches!(*signal.0, Cause::Fault(_)) { Ok(false) } else { Err(signal) })
    }

    fn nodes(&mut self, query: &Test, node: &Value) -> Result<Nodes> {
        match query {
            Test::RelQuery(segments) => self.follow(segments, node),
            Test::AbsQuery(query) => self.follow(&query.segments, self.root),
            Test::Function(_) => Err(bad_path("`count` and `value` need a query")),
        }
    }

    fn comparable(&mut self, comparable: &Comparable, node: &Value) -> Result<Option<Value>> {
        let (start, steps) = match comparable {
            Comparable::Literal(constant) => return literal(constant).map(Some),
            Comparable::Function(function) => return self.function(function, node),
            Comparable::SingularQuery(SingularQuery::Current(steps)) => (node, steps),
            Comparable::SingularQuery(SingularQuery::Root(steps)) => (self.root, steps),
        };
        meter::work(steps.len())?;
        steps.iter().try_fold(Some(start.clone()), |node, step| match (node, step) {
            (Some(node), SingularQuerySegment::Name(name)) => named(&node, name),
            (Some(node), SingularQuerySegment::Index(index)) => Ok(indexed(&node, *index)),
            (None, _) => Ok(None),
        })
    }

    fn function(&mut self, function: &TestFunction, node: &Value) -> Result<Option<Value>> {
        let length = |value: Value| match unwrapped(&value).view() {
            View::Text(text) => Some(text.char_count()),
            View::List(list) => Some(list.len()),
            View::Map(map) => Some(map.len()),
            _ => None,
        };
        let count = match function {
            TestFunction::Length(value) => self.argument(value, node)?.and_then(length),
            TestFunction::Count(FnArg::Test(query)) => Some(self.nodes(query, node)?.len()),
            TestFunction::Value(FnArg::Test(query)) => {
                let mut nodes = self.nodes(query, node)?;
                return Ok(nodes.pop().filter(|_| nodes.is_empty()));
            }
            _ => return Err(bad_path("a function gives no value where one is needed")),
        };
        Ok(count.map(|count| Value::from(count as i64)))
    }

    /// An argument that must be one value at most.
    fn argument(&mut self, argument: &FnArg, node: &Value) -> Result<Option<Value>> {
        let is_singular = |segments: &[Segment]| {
            segments
                .iter()
                .all(|step| matches!(step, Segment::Selector(Selector::Name(_) | Selector::Index(_))))
        };
        match argument {
            FnArg::Literal(constant) => return literal(constant).map(Some),
            FnArg::Test(test) => match &**test {
                Test::Function(function) => return self.function(function, node),
                Test::RelQuery(steps) if is_singular(steps) => return Ok(self.nodes(test, node)?.pop()),
                Test::AbsQuery(query) if is_singular(&query.segments) => {
                    return Ok(self.nodes(test, node)?.pop());
                }
                _ => {}
            },
            FnArg::Filter(_) => {}
        }
        Err(bad_path("a function needs a single value as its argument"))
    }
}

words! {
    /// The matches of an RFC 9535 query, which counts from 0: a JSON array if x is JSON, and a List if x is a
    /// Map or List.
    ["json.path"] "path x -- r" .closed()
    example r#"'$.a[?@.n > 1].n' '{"a": [{"n": 1}, {"n": 2}]}' json json.path"# => "[2]";
    fn query(&mut vm, path: Text, root: Value) -> Result<Value> {
        if !matches!(root.view(), View::Json(_) | View::List(_) | View::Map(_)) {
            return Err(wrong_type("JSON, a Map or a List", &root));
        }
        let (segments, patterns) = (vm.patterns.paths.get(&path)?, &mut vm.patterns);
        Query { root: &Value::NONE, patterns, checking: true }.follow(&segments, &Value::NONE)?;
        descend(&root, 0, &mut |_| Ok(()))?;
        let nodes = Query { root: &root, patterns, checking: false }.follow(&segments, unwrapped(&root))?;
        let found = List::collect(nodes.iter().cloned().map(Ok))?.into();
        if root.tag() == Tag::Json { Json::new(found).map(Value::from) } else { Ok(found) }
    }
}
