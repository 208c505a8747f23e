//! Laying values out as text.

use super::declare::{Number, words};
use crate::meter;
use crate::signal::{Kind, Result, Signal, abridged};
use crate::strides;
use crate::value::{Builder, Map, Role, Text, Value};
use crate::vm::Run;

/// How many keys of a template are remembered without allocating.
const FEW: usize = 4;

#[cold]
fn malformed(problem: &str) -> Signal {
    Kind::Value
        .fault(format!("the template has {problem}"))
        .help(r"write a placeholder as {name}, and a brace itself as \{ or \}")
}

/// The offset of the first brace in `text`, or of a backslash if those count, or else the length.
#[inline(always)]
fn next_special(text: &str, backslashes: bool) -> Result<usize> {
    const NEAR: usize = 16;
    let (bytes, third) = (text.as_bytes(), if backslashes { b'\\' } else { b'{' });
    let near = bytes.iter().take(NEAR).position(|&byte| byte == b'{' || byte == b'}' || byte == third);
    let at = match near {
        Some(at) => at,
        None if bytes.len() <= NEAR => bytes.len(),
        None => strides::seek(text, |part| memchr::memchr3(b'{', b'}', third, part.as_bytes()))?,
    };
    meter::work_on_text(at).map(|()| at)
}

/// Fills a template in. `value_of` is asked once for each distinct key, in order of first appearance.
#[inline]
pub fn expand(template: &str, mut value_of: impl FnMut(&str) -> Result<Value>) -> Result<Text> {
    let (mut few, mut many) = ([const { None::<(&str, Value)> }; FEW], None);
    let (mut text, mut rest) = (Builder::new(), template);
    loop {
        let plain;
        (plain, rest) = rest.split_at(next_special(rest, true)?);
        text.push_str(plain)?;
        let length = match rest.as_bytes() {
            [] => return text.finish(),
            [b'\\', b'{' | b'}' | b'\\', ..] => text.push_str(&rest[1..2]).map(|()| 2)?,
            [b'\\', ..] => text.push_str("\\").map(|()| 1)?,
            [b'}', ..] => return Err(malformed("a `}` that closes nothing")),
            _ => {
                let end = 1 + next_special(&rest[1..], false)?;
                let key = strides::trim_ascii(&rest[1..end])?;
                if rest.as_bytes().get(end) != Some(&b'}') {
                    return Err(malformed("a `{` that is never closed"));
                } else if key.is_empty() {
                    return Err(malformed("a placeholder with no name"));
                }
                match few.iter_mut().find(|known| known.as_ref().is_none_or(|known| known.0 == key)) {
                    Some(Some((_, value))) => text.push_printed(value),
                    Some(vacant) => text.push_printed(&vacant.insert((key, value_of(key)?)).1),
                    None => text.push_printed(&remembered(&mut many, key, &mut value_of)?),
                }?;
                end + 1
            }
        };
        meter::work(1)?;
        rest = &rest[length..];
    }
}

/// The value of a key beyond the first few.
fn remembered(
    known: &mut Option<Map>,
    key: &str,
    value_of: impl FnOnce(&str) -> Result<Value>,
) -> Result<Value> {
    let known = match known {
        Some(known) => known,
        absent => absent.insert(Map::new(Role::Plain)?),
    };
    if let Some(value) = known.slot(key) {
        return Ok(value.clone());
    }
    let value = value_of(key)?;
    known.set_slot(key, value.clone()).map(|()| value)
}

/// The top of the stack, for a placeholder.
#[inline(always)]
pub fn pop_for(vm: &mut Run<'_>, key: &str) -> Result<Value> {
    vm.world.stack.pop().ok_or_else(|| {
        Kind::Underflow
            .fault(format!("the stack has no value left for `{{{}}}`", abridged(key)))
            .help("push a value for each name before the template; the first name gets the top")
    })
}

words! {
    /// Each distinct `{key}`, in order of first appearance, pops one value and stands for it as printed. `\{`,
    /// `\}` and `\\` give the second character.
    ["format"] "values template -- s" .bench(S)
    example r#"2 :x "{name}={value}, \{{ name }\}" format"# => "x=2, {x}";
    fn format(&mut vm, template: Text) -> Result<Text> {
        expand(&template, #[inline(always)] |key| pop_for(vm, key))
    }

    /// A number with exactly so many decimals, from 0 to 100. Ties round to even.
    ["format.fixed"] "digits x -- s"
    example "2 π format.fixed 0 2.5 format.fixed 1 7 format.fixed" => "3.14 2 7.0";
    fn format_fixed(digits: i64, number: Number) -> Result<Text> {
        let Ok(digits @ ..=100) = usize::try_from(digits) else {
            let message = format!("needs 0 to 100 decimals, but got {digits}");
            return Err(Kind::Value.fault(message).help("the number goes on top: `2 π format.fixed`"));
        };
        Text::new(&match number {
            Number::Float(number) => format!("{number:.digits$}"),
            Number::Integer(number) if digits == 0 => number.to_string(),
            Number::Integer(number) => format!("{number}.{:0>digits$}", ""),
        })
    }

    /// x as printed, with spaces before it up to width, or after it up to −width.
    ["string.pad"] "width x -- s"
    example r#"4 42 string.pad "[{s}]" format -3 :é string.pad "[{s}]" format"# => "[  42] [é  ]";
    fn pad(width: i64, value: Value) -> Result<Text> {
        let text = value.printed()?;
        let spaces = Text::new(" ")?.repeat((width.unsigned_abs() as usize).saturating_sub(text.char_count()))?;
        let (mut first, second) = if width < 0 { (text, spaces) } else { (spaces, text) };
        first.push_str(&second).map(|()| first)
    }

    /// s, a space unless s is empty, and x as printed.
    ["concat_with_space", "sp"] "s x -- s"
    example "text :answer sp 42 sp" => "answer 42";
    fn with_space(text: Text, value: Value) -> Result<Text> {
        let space = if text.is_empty() { "" } else { " " };
        let mut text = Builder::after(text);
        text.push_str(space)?;
        text.push_printed(&value)?;
        text.finish()
    }
}
