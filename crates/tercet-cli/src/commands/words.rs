//! `tercet words`

use clap::Args;
use tercet::Diagnostic;
use tercet::bund::{Article, nearest};

use crate::console::Console;
use crate::exit::Exit;

const PREFACE: &str = "\
# BUND words

<!-- Written by `tercet words --markdown` from the declarations in crates/tercet-bund/src/words. -->

`tercet words` lists these words, and `tercet words NAME` explains one. [The language](bund.md) has a page of its own.

An effect shows the operands, `--`, and the results, each with the top of the stack last. `…` stands for \
every value down to the nearest marker, and `λ` for a lambda. An example is followed by the stack that it \
leaves, bottom first. A control word cannot be redefined, and a lambda written directly before it is a block.
";

const EXAMPLES: &str = "\
Examples:
  tercet words
  tercet words stdin.json
  tercet words statistics";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Words {
    /// The word to explain, or a family or prefix to list; without one, all are listed
    #[arg(allow_hyphen_values = true)]
    name: Option<String>,
    /// Write the whole reference as a Markdown page
    #[arg(long, conflicts_with = "name")]
    markdown: bool,
}

impl Words {
    pub fn execute(self, console: &mut Console) -> Result<Exit, Exit> {
        let text = match &self.name {
            Some(name) => explain(name).map_err(|error| console.misuse(&error))?,
            None if self.markdown => page(),
            None => list(&Article::all()),
        };
        console.print(&text).map(|()| Exit::FINISHED)
    }
}

fn explain(name: &str) -> Result<String, Box<Diagnostic>> {
    let named = Some(Article::named(name)).filter(|articles| !articles.is_empty());
    let articles = named.or_else(|| Some(Article::named(name.strip_prefix('$')?))).unwrap_or_default();
    if !articles.is_empty() {
        return Ok(articles.iter().map(explanation).collect::<Vec<_>>().join("\n"));
    }
    let prefix = format!("{}.", name.trim_end_matches('.'));
    let mut kin = Article::all();
    kin.retain(|article| {
        article.family == name || article.names.iter().any(|name| name.starts_with(&prefix))
    });
    if kin.is_empty() {
        let help = match &nearest(name, std::iter::empty())[..] {
            [] => "`tercet words` lists them all, a line each, for `grep`".into(),
            near => format!("did you mean `{}`?", near.join("`, `")),
        };
        return Err(Diagnostic::error("undefined", format!("there is no word `{name}`")).help(help).into());
    }
    Ok(list(&kin))
}

fn explanation(article: &Article) -> String {
    let mut text = format!("{}  ( {} )\n  {}\n", article.names[0], article.effect, meaning(article));
    if article.names.len() > 1 {
        text += &format!("  aliases: {}\n", article.names[1..].join(" "));
    }
    if let Some(meaning) = &article.dotted_meaning {
        text += &format!("  . form:  {}  {meaning}\n", article.dotted_names.join(" "));
    }
    for (program, stack) in article.examples {
        let stack = if stack.is_empty() { "nothing" } else { stack };
        text += &format!("  example: {}  →  {}\n", one_line(program), one_line(stack));
    }
    text
}

fn meaning(article: &Article) -> String {
    [article.meaning].into_iter().chain(article.remark).collect::<Vec<_>>().join(" ")
}

fn one_line(text: &str) -> String {
    tercet::printable(text).into_owned()
}

/// Each family's `heading`, with a `row` for each of its words.
fn by_family(articles: &[Article], heading: fn(&str) -> String, row: fn(&Article) -> String) -> String {
    let section =
        |family: &[Article]| heading(&family[0].family) + &family.iter().map(row).collect::<String>();
    articles.chunk_by(|left, right| left.family == right.family).map(section).collect::<Vec<_>>().join("\n")
}

fn list(articles: &[Article]) -> String {
    by_family(
        articles,
        |family| format!("{family}\n"),
        |article| {
            let mut row = format!("  {:28} {:20} {}", article.names[0], article.effect, meaning(article));
            row.extend(
                (article.names.len() > 1).then(|| format!(" Also `{}`.", article.names[1..].join("`, `"))),
            );
            row + "\n"
        },
    )
}

fn page() -> String {
    let heading = |family: &str| {
        format!(
            "## {family}\n\n| word | effect | meaning | `.` form | example |\n| --- | --- | --- | --- | --- |\n"
        )
    };
    format!("{PREFACE}\n{}", by_family(&Article::all(), heading, table_row))
}

fn table_row(article: &Article) -> String {
    let names = |names: &[&str]| names.iter().copied().map(code).collect::<Vec<_>>().join(" ");
    let dotted = article.dotted_meaning.as_ref().map(|meaning| names(&article.dotted_names) + " " + meaning);
    let examples = article.examples.iter().map(|&(program, stack)| {
        format!("{} → {}", code(program), if stack.is_empty() { "nothing".into() } else { code(stack) })
    });
    let cells = [
        names(article.names),
        code(article.effect),
        meaning(article),
        dotted.unwrap_or_default(),
        examples.collect::<Vec<_>>().join("<br>"),
    ];
    format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|")).join(" | "))
}

/// A Markdown code span.
fn code(text: &str) -> String {
    let text = one_line(text);
    if text.contains('`') { format!("`` {text} ``") } else { format!("`{text}`") }
}
