//! The built-in words as a reader looks them up.

use super::declare::Reach;
use super::{Entry, entries};

const ONLY_FOR_JSON: &str = "Only JSON instructions call this one.";

/// All that the declaration of one word tells its users.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Article {
    /// The group that it belongs to, such as `named stacks`.
    pub family: String,
    /// Its name, then its aliases.
    pub names: &'static [&'static str],
    /// Its operands and results, deepest first.
    pub effect: &'static str,
    /// What it does.
    pub meaning: &'static str,
    /// The names of its `.` form, if it has one.
    pub dotted_names: Vec<&'static str>,
    /// What that form does differently, in words that follow its name.
    pub dotted_meaning: Option<String>,
    /// What sets it apart from ordinary words.
    pub remark: Option<&'static str>,
    /// Programs, each with the stack that it leaves, bottom first.
    pub examples: &'static [(&'static str, &'static str)],
}

impl Article {
    /// Every word that has a name, family by family.
    pub fn all() -> Vec<Self> {
        let words = entries().chunk_by(|left, right| std::ptr::eq(left.word, right.word));
        let mut articles: Vec<_> = words.filter(|word| !word[0].name.is_empty()).map(Self::new).collect();
        articles.sort_by(|left, right| left.family.cmp(&right.family));
        articles
    }

    /// The words that go by this name. Source text may have one, which comes first, and JSON another.
    pub fn named(name: &str) -> Vec<Self> {
        let mut articles = Self::all();
        articles.retain(|article| article.names.contains(&name) || article.dotted_names.contains(&name));
        articles.sort_by_key(|article| article.remark == Some(ONLY_FOR_JSON));
        articles
    }

    fn new(spellings: &'static [Entry]) -> Self {
        let word = spellings[0].word;
        let dotted = || spellings.iter().filter(|entry| entry.dotted);
        let module = word.manual.module.rsplit("::").next().unwrap_or_default();
        Self {
            family: module.replace('_', " "),
            names: word.names,
            effect: word.manual.effect,
            meaning: word.manual.meaning.trim(),
            dotted_names: dotted().map(|entry| &*entry.name).collect(),
            dotted_meaning: dotted().next().map(dotted_meaning),
            remark: match word.reach {
                Reach::OnlyApplicative => Some(ONLY_FOR_JSON),
                _ => word.control.then_some("A control word."),
            },
            examples: word.manual.examples,
        }
    }
}

fn dotted_meaning(entry: &Entry) -> String {
    let (operands, results) = entry.word.manual.effect.split_once("--").unwrap_or_default();
    let [operands, results] = [operands, results].map(|side| side.split_whitespace().collect::<Vec<_>>());
    // Deeper names stand for values that the word pops by itself, always from the stack.
    let operands = &operands[operands.len().saturating_sub(entry.word.takes.len())..];
    let chosen = |names: &[&str], is_chosen: fn(&Entry, usize) -> bool| {
        let names: Vec<_> =
            (0..names.len()).filter(|&index| is_chosen(entry, index)).map(|index| names[index]).collect();
        (!names.is_empty()).then(|| format!("`{}`", names.join(" ")))
    };
    match (chosen(operands, Entry::takes_from_bench), chosen(&results, Entry::gives_to_bench)) {
        (Some(taken), Some(given)) => format!("takes {taken} from the workbench and leaves {given} there"),
        (Some(taken), None) => format!("takes {taken} from the workbench"),
        (None, Some(given)) => format!("leaves {given} on the workbench"),
        (None, None) => "uses the workbench in place of the stack".into(),
    }
}

/// The names nearest to an `unknown` one, among the built-in words and those `defined`.
pub fn nearest<'a>(unknown: &str, defined: impl Iterator<Item = &'a str>) -> Vec<String> {
    let dotted = unknown.ends_with('.');
    let built_in = entries().iter().filter(|entry| dotted || !entry.dotted).map(|entry| &*entry.name);
    let (unknown, reach) = (unknown.to_lowercase(), ((unknown.chars().count() + 1) / 3).min(3));
    // Whoever writes `upper` has left out the family of `string.upper`.
    let distance = |name: &str| match name.rsplit_once('.') {
        Some((_, last)) if last == unknown => 0,
        _ if name.is_empty() || name.len().abs_diff(unknown.len()) > 4 * reach => usize::MAX,
        _ => strsim::osa_distance(&name.to_lowercase(), &unknown),
    };
    let known = defined.take(10_000).chain(built_in).map(|name| (distance(name), name));
    let mut near: Vec<_> = known.filter(|&(distance, _)| distance <= reach).collect();
    near.sort_unstable();
    near.dedup();
    let nearest = near.chunk_by(|left, right| left.0 == right.0).next().unwrap_or_default();
    nearest.iter().take(3).map(|&(_, name)| name.to_owned()).collect()
}
