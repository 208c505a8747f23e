//! The control words. Each writes itself out once, for blocks and for lambdas on the stack alike.

use super::declare::Breaks::{Caught, PassThrough, Refused};
use super::declare::routines;
use super::table::part;
use crate::plain::{Expansion, Slot};
use crate::signal::Result;
use crate::value::{Key, Lambda, List, Map, Text, Value};

type Code<'a, 'b, 'c> = &'a mut Expansion<'b, 'c>;

/// Pops `from to`, and does `turn` for each Integer from the one up to the other, which is in its local.
fn count(code: Code, turn: impl FnOnce(Code, Slot) -> Result) -> Result {
    let (to, counter) = (code.bind()?, code.bind()?);
    code.repeat(|code, end| {
        code.read(&[to, counter])?;
        code.word("<")?;
        code.branch(false, end)?;
        turn(code, counter)?;
        code.read(&[counter])?;
        code.push(1)?;
        code.word("wrapping.add")?;
        code.assign(counter)
    })
}

/// Does `turn` with each item of the List in a local pushed.
pub fn each(code: Code, list: Slot, turn: impl FnOnce(Code) -> Result) -> Result {
    code.push(1)?;
    code.read(&[list])?;
    code.word("len")?;
    code.word("nip")?;
    code.push(1)?;
    code.word("wrapping.add")?;
    count(code, |code, position| {
        code.read(&[position, list])?;
        code.word("at")?;
        turn(code)
    })
}

/// Pops into the List in a local.
fn gather(code: Code, list: Slot) -> Result {
    let item = code.bind()?;
    code.read(&[list, item])?;
    code.word("append")?;
    code.assign(list)
}

/// Pushes what `turn` makes of each item of the List in a local.
pub fn transform(code: Code, list: Slot, turn: impl FnOnce(Code) -> Result) -> Result {
    code.push(List::default())?;
    let results = code.bind()?;
    each(code, list, |code| turn(code).and_then(|()| gather(code, results)))?;
    code.read(&[results])
}

/// Pops what `lift` leaves, runs the lambda on the entry, and puts the result in its place.
fn change_entry(code: Code) -> Result {
    let (entry, position, container) = (code.bind()?, code.bind()?, code.bind()?);
    code.read(&[entry])?;
    code.run(0)?;
    let changed = code.bind()?;
    code.read(&[container, position, changed])?;
    code.call(part!(restore))
}

/// Runs the lambda on each line that `read` pushes beneath `true`.
pub fn each_line(code: Code, read: impl FnOnce(Code) -> Result) -> Result {
    code.repeat(|code, end| {
        read(code)?;
        let (more, line) = (code.bind()?, code.bind()?);
        code.read(&[more])?;
        code.branch(false, end)?;
        code.read(&[line])?;
        code.run(0)
    })
}

routines! {
    /// Runs λ if b is true.
    ["if", "?true"] "b λ --" .control(PassThrough).bench(S).bench_alias("if.in_workbench")
    example "true { 1 } if false { 2 } if" => "1";
    fn when(code, bool, Lambda) {
        code.only_if(true, |code| code.run(0))
    }

    /// Runs λ if b is false.
    ["if.false", "?false"] "b λ --" .control(PassThrough).bench(S).bench_alias("if.false.in_workbench")
    example "true { 1 } if.false false { 2 } if.false" => "2";
    fn unless(code, bool, Lambda) {
        code.only_if(false, |code| code.run(0))
    }

    /// Runs the top lambda if b is true, else the other.
    ["ifthenelse", "?true*"] "b else then --" .control(PassThrough).bench(S)
    example "true { :no } { :yes } ifthenelse" => "yes";
    fn top_if_true(code, bool, Lambda, Lambda) {
        code.either(false, |code| code.run(0), |code| code.run(1))
    }

    /// Runs the first lambda if b is true, else the top one.
    ["if.else", "notifthenelse", "?false*"] "b then else --" .control(PassThrough).bench(S)
    example "true { :yes } { :no } if.else" => "yes";
    fn top_if_false(code, bool, Lambda, Lambda) {
        code.either(true, |code| code.run(0), |code| code.run(1))
    }

    /// Runs λ if the stack of that name is current.
    ["if.stack", "?stack"] "name λ --" .control(PassThrough)
    example ":main { 1 } if.stack" => "1";
    fn when_on_stack(code, Text, Lambda) {
        code.word("current")?;
        code.word("==")?;
        code.only_if(true, |code| code.run(0))
    }

    /// Pushes each of 0 to n−1 and runs λ.
    ["times"] "n λ --" .control(Caught).bench(S)
    example "3 { } times" => "0 1 2";
    fn times(code, i64, Lambda) {
        code.push(0)?;
        code.word("swap")?;
        count(code, |code, counter| code.read(&[counter]).and_then(|()| code.run(0)))
    }

    /// Pushes each Integer from `from` up to but without `to`, and runs λ.
    ["for.range"] "from to λ --" .control(Caught)
    example "2 5 { } for.range" => "2 3 4";
    fn for_range(code, i64, i64, Lambda) {
        count(code, |code, counter| code.read(&[counter]).and_then(|()| code.run(0)))
    }

    /// Pushes each item and runs λ.
    ["loop"] "l λ --" .control(Caught).bench(S)
    example "[ 1 2 ] { 10 * } loop" => "10 20";
    fn for_each(code, List, Lambda) {
        let list = code.bind()?;
        each(code, list, |code| code.run(0))
    }

    /// Pops a Bool; if it is true, runs λ and repeats. So λ ends by leaving the next Bool.
    ["while"] "b λ --" .control(Caught).bench(S)
    example "1 true { 2 * dup 10 > } while" => "16";
    fn while_true(code, bool, Lambda) {
        code.repeat(|code, end| {
            code.branch(false, end)?;
            code.run(0)?;
            code.fetch(code.is_dotted())
        })
    }

    /// Runs test and pops a Bool; if it is true, runs body and repeats.
    ["while.do"] "test body --" .control(Caught)
    example "1 { dup 10 > } { 2 * } while.do" => "16";
    fn while_do(code, Lambda, Lambda) {
        code.repeat(|code, end| {
            code.run(0)?;
            code.branch(false, end)?;
            code.run(1)
        })
    }

    /// Runs λ, pops a Bool, and repeats if it is true.
    ["for"] "λ --" .control(Caught).bench(S.taking(0))
    example "1 { 2 * dup 10 > } for" => "16";
    fn repeat_while(code, Lambda) {
        code.repeat(|code, end| {
            code.run(0)?;
            code.fetch(code.is_dotted())?;
            code.branch(false, end)
        })
    }

    /// Runs λ, and repeats until the stack is empty.
    ["do"] "λ --" .control(Caught).bench(S)
    example "1 2 { . } do take take" => "1 2";
    fn until_empty(code, Lambda) {
        code.repeat(|code, end| {
            code.run(0)?;
            code.call(part!(is_empty))?;
            code.branch(true, end)
        })
    }

    /// Runs λ until the stack is empty or a marker, which is removed, is on top. It tests first.
    ["*loop"] "… λ --" .control(Caught).bench(S)
    example "0 | 1 2 { drop } *loop" => "0";
    fn until_marker(code, Lambda) {
        code.repeat(|code, end| {
            code.call(part!(reaches_marker))?;
            code.branch(true, end)?;
            code.run(0)
        })
    }

    /// Pushes each item, runs λ, and pops the new item.
    ["map"] "l λ -- l" .control(Refused).bench(W)
    example "[ 1 2 ] { 10 * } map" => "[ 10 ::  20 :: ]";
    fn map(code, List, Lambda) {
        let list = code.bind()?;
        transform(code, list, |code| code.run(0))
    }

    /// Pushes each item, runs λ, pops a Bool, and keeps the item if that is true.
    ["filter"] "l λ -- l" .control(Refused)
    example "[ 1 5 ] { 2 < } filter" => "[ 5 :: ]";
    fn filter(code, List, Lambda) {
        let list = code.bind()?;
        code.push(List::default())?;
        let kept = code.bind()?;
        each(code, list, |code| {
            let item = code.bind()?;
            code.read(&[item])?;
            code.run(0)?;
            code.only_if(true, |code| code.read(&[item]).and_then(|()| gather(code, kept)))
        })?;
        code.read(&[kept])
    }

    /// Pushes x, then for each item pushes it and runs λ.
    ["reduce"] "l x λ -- x" .control(Refused)
    example "[ 1 2 3 ] 0 { + } reduce" => "6";
    fn reduce(code, List, Value, Lambda) {
        code.word("swap")?;
        let list = code.bind()?;
        each(code, list, |code| code.run(0))
    }

    /// λ maps each item to a key, once and in order; the items are then sorted by key, as `sort` does.
    ["sort.by"] "l λ -- l" .control(Refused)
    example "[ 1 3 2 ] { neg } sort.by" => "[ 3 ::  2 ::  1 :: ]";
    fn sort_by(code, List, Lambda) {
        let list = code.bind()?;
        transform(code, list, |code| code.run(0))?;
        code.read(&[list])?;
        code.call(part!(sort_by_keys))
    }

    /// Takes an entry out of the List or Map c, pushes it, runs λ, and pops the new entry into its place.
    ["update"] "c key λ -- c" .control(Refused)
    example "[ 1 2 ] 2 { 10 * } update" => "[ 1 ::  20 :: ]";
    fn update(code, Value, Key, Lambda) {
        code.call(part!(lift))?;
        change_entry(code)
    }

    /// As `update` on a Map, starting from default if the key is missing.
    ["update.or"] "m key default λ -- m" .control(Refused)
    example "dict :n 0 { 1 + } update.or" => "{ n=1 :: }";
    fn update_or(code, Map, Key, Value, Lambda) {
        code.call(part!(lift_or))?;
        change_entry(code)
    }

    /// Runs λ, pops a Bool and pops a value, which goes to the workbench if the Bool is true.
    ["?."] "x λ --" .control(PassThrough)
    example "5 { dup 3 < } ?. take" => "5";
    fn return_if(code, Value, Lambda) {
        code.run(0)?;
        code.either(true, |code| code.word("return"), |code| code.word("drop"))
    }

    /// Runs λ, pops a Bool and pops a value, which goes to the named stack if the Bool is true.
    ["?move"] "name x λ --" .control(PassThrough)
    example ":big 5 { dup 3 < } ?move @big" => "5";
    fn move_if(code, Text, Value, Lambda) {
        code.word("swap")?;
        let name = code.bind()?;
        code.run(0)?;
        code.either(true, |code| code.read(&[name]).and_then(|()| code.call(part!(push_to))), |code| code.word("drop"))
    }
}
