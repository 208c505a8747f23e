//! Reading a pattern. The library cannot be interrupted, so what would keep it busy is refused first.

use regex_syntax::ast::{self, Ast, ClassPerl, ClassPerlKind, ClassSetBinaryOp, ClassSetItem, Flag};
use regex_syntax::hir::translate::Translator;
use regex_syntax::hir::{Hir, HirKind};

use crate::meter;
use crate::signal::{Kind, Result, Signal, abridged};

pub const LONGEST_PATTERN: usize = 32 << 10;

/// The most classes such as `\w` and `\pL`, each of which is a table of some KiB.
const MOST_TABLES: usize = 500;

/// The most code points whose other cases are looked up, one by one.
const MOST_FOLDED: usize = 12 * UNICODE;
const UNICODE: usize = 0x11_0000;

/// What looking up the cases of a table costs. It skips the ranges that have none.
const TABLE: usize = UNICODE / 32;

#[cold]
pub fn bad_pattern(pattern: &str, problem: impl std::fmt::Display) -> Signal {
    Kind::Value.fault(format!("bad pattern `{}`: {problem}", abridged(pattern)))
}

/// The pattern's tree, and the fuel that making it is worth.
pub fn parse(source: &str) -> Result<(Hir, usize)> {
    let ast = ast::parse::Parser::new().parse(source).map_err(|error| bad_pattern(source, error.kind()))?;
    let Ok(Classes { tables, folded, .. }) = ast::visit(&ast, Classes::default());
    if tables > MOST_TABLES || folded > MOST_FOLDED {
        return Err(bad_pattern(source, "it has too many large classes"));
    }
    let price = 16 * tables + (folded >> 8);
    meter::poll()?;
    match Translator::new().translate(source, &ast) {
        Ok(hir) => Ok((hir, price)),
        Err(error) => meter::work(price).and(Err(bad_pattern(source, error.kind()))),
    }
}

/// About the most places in the pattern that a search can be at together. The parser bounds the recursion.
pub fn places(hir: &Hir) -> usize {
    match hir.kind() {
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Repetition(repeated) => {
            places(&repeated.sub).saturating_mul(repeated.max.unwrap_or(repeated.min).max(1) as usize)
        }
        kind => kind.subs().iter().map(places).fold(1, usize::saturating_add),
    }
}

/// An estimate from above of the work that a pattern's classes make.
#[derive(Default)]
struct Classes {
    tables: usize,
    folded: usize,
    /// Whether any part so far ignores case.
    ignores_case: bool,
    /// How many code points the outermost bracket holds so far. Each one that closes folds them again.
    width: usize,
}

impl Classes {
    fn fold(&mut self, width: usize) {
        self.folded += if self.ignores_case { width.min(UNICODE) } else { 0 };
    }

    fn perl(&mut self, class: &ClassPerl) -> usize {
        self.tables += usize::from(class.kind == ClassPerlKind::Word);
        if class.negated { UNICODE } else { TABLE }
    }

    fn unicode(&mut self, class: &ast::ClassUnicode) -> usize {
        self.tables += 1;
        let is_letters = match &class.kind {
            ast::ClassUnicodeKind::OneLetter(name) => *name == 'L',
            ast::ClassUnicodeKind::Named(name) => name.starts_with('L'),
            ast::ClassUnicodeKind::NamedValue { .. } => false,
        };
        let width = if is_letters { TABLE } else { UNICODE };
        self.fold(width);
        if class.is_negated() { UNICODE } else { width }
    }
}

type Visited<T = ()> = std::result::Result<T, std::convert::Infallible>;

impl ast::Visitor for Classes {
    type Output = Self;
    type Err = std::convert::Infallible;

    fn finish(self) -> Visited<Self> {
        Ok(self)
    }

    fn visit_pre(&mut self, ast: &Ast) -> Visited {
        let flags = match ast {
            Ast::Flags(set) => Some(&set.flags),
            Ast::Group(group) => group.flags(),
            _ => None,
        };
        self.ignores_case |= flags.and_then(|flags| flags.flag_state(Flag::CaseInsensitive)) == Some(true);
        Ok(())
    }

    fn visit_post(&mut self, ast: &Ast) -> Visited {
        let width = std::mem::take(&mut self.width);
        match ast {
            Ast::ClassPerl(class) => drop(self.perl(class)),
            Ast::ClassUnicode(class) => drop(self.unicode(class)),
            _ => self.fold(width),
        }
        Ok(())
    }

    fn visit_class_set_item_post(&mut self, item: &ClassSetItem) -> Visited {
        self.width += match item {
            ClassSetItem::Range(range) => range.end.c as usize - range.start.c as usize,
            ClassSetItem::Perl(class) => self.perl(class),
            ClassSetItem::Unicode(class) => self.unicode(class),
            ClassSetItem::Ascii(class) if class.negated => UNICODE,
            ClassSetItem::Bracketed(inner) => {
                self.fold(self.width);
                if inner.negated { UNICODE } else { 0 }
            }
            _ => 1,
        };
        Ok(())
    }

    fn visit_class_set_binary_op_post(&mut self, _: &ClassSetBinaryOp) -> Visited {
        self.fold(self.width);
        Ok(())
    }
}
