//! The breakpoints that the client wants. They may come before the program, and they outlast a restart.

use serde::Deserialize;
use serde_json::{Value, json};

use super::inspect::{Dialect, address};
use super::{Reply, parse};
use crate::Debugger;

/// One of any kind, as the client sends it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Asked {
    line: Option<usize>,
    name: Option<String>,
    data_id: Option<String>,
    instruction_reference: Option<String>,
    #[serde(default)]
    offset: i64,
}

struct Wish {
    id: usize,
    /// The request and the file that it came with. The next such request replaces it.
    group: String,
    /// What `break` or `watch` would be given.
    place: String,
    is_watch: bool,
    /// Its number in the debugger, if it could be set.
    point: Option<usize>,
}

#[derive(Default)]
pub struct Wanted {
    wishes: Vec<Wish>,
    last_id: usize,
}

impl Wish {
    /// Tries to set it, and describes the outcome.
    fn set(&mut self, debugger: Option<&mut Debugger>, dialect: Dialect) -> Value {
        let set =
            debugger.ok_or_else(|| "the program has not been launched yet".to_owned()).and_then(|debugger| {
                debugger.edit(|points, target| match self.is_watch {
                    true => points.add_watch(target, &self.place).map(|watch| (watch.id, None)),
                    false => points
                        .add_breakpoint(target, &self.place)
                        .map(|breakpoint| (breakpoint.id, breakpoint.line)),
                })
            });
        self.point = set.as_ref().ok().map(|&(point, _)| point);
        match set {
            Ok((_, Some(line))) => json!({ "id": self.id, "verified": true, "line": dialect.line(line) }),
            Ok((_, None)) => json!({ "id": self.id, "verified": true }),
            Err(message) => {
                json!({ "id": self.id, "verified": false, "message": tercet::printable(&message) })
            }
        }
    }
}

impl Wanted {
    /// Answers any of the requests that set breakpoints.
    pub fn replace(
        &mut self,
        command: &str,
        arguments: &Value,
        mut debugger: Option<&mut Debugger>,
        dialect: Dialect,
    ) -> Reply {
        let file = arguments["source"]["path"].as_str();
        let asked: Vec<Asked> = match (arguments.get("breakpoints"), arguments["lines"].as_array()) {
            (Some(breakpoints), _) => parse(breakpoints)?,
            (None, lines) => {
                parse(&lines.into_iter().flatten().map(|line| json!({ "line": line })).collect())?
            }
        };
        let place = |asked: Asked| match asked {
            Asked { line: Some(line), .. } => {
                let line = line.saturating_add(1 - dialect.line(1));
                Ok((file.map_or(line.to_string(), |file| format!("{file}:{line}")), false))
            }
            Asked { instruction_reference: Some(reference), offset, .. } => {
                Ok((format!("*{}", address(&reference, offset)?), false))
            }
            Asked { name: Some(name), .. } => Ok((name, false)),
            Asked { data_id, .. } => Ok((data_id.ok_or("a breakpoint has no place")?, true)),
        };
        let places = asked.into_iter().map(place).collect::<Result<Vec<_>, String>>()?;
        let group = format!("{command} {}", file.unwrap_or_default());
        let earlier: Vec<_> =
            self.wishes.extract_if(.., |wish| wish.group == group).filter_map(|wish| wish.point).collect();
        if let Some(debugger) = &mut debugger {
            debugger.edit(|points, _| points.delete(|id| earlier.contains(&id)));
        }
        let wish = |(place, is_watch)| {
            self.last_id += 1;
            let wish = Wish { id: self.last_id, group: group.clone(), place, is_watch, point: None };
            self.wishes.push_mut(wish).set(debugger.as_deref_mut(), dialect)
        };
        Ok(json!({ "breakpoints": Vec::from_iter(places.into_iter().map(wish)) }))
    }

    /// Sets them in a new run.
    pub fn set_all(&mut self, debugger: &mut Debugger, dialect: Dialect) -> Vec<Value> {
        self.wishes.iter_mut().map(|wish| wish.set(Some(debugger), dialect)).collect()
    }

    /// The client's number for one of the debugger's.
    pub fn id_of(&self, point: usize) -> Option<usize> {
        self.wishes.iter().find(|wish| wish.point == Some(point)).map(|wish| wish.id)
    }
}
