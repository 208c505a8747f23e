//! What a guest can do wrong. Small on the hot path; the words are found on the cold one.

use tercet_core::{Diagnostic, Note};

use crate::Layout;

/// So many faults of one file are listed. A large file of rubbish has more than memory holds.
pub(crate) const MOST_FAULTS: usize = 100_000;

/// Cuts `faults` to [`MOST_FAULTS`], and says so if any are lost.
pub(crate) fn capped(mut faults: Vec<Diagnostic>) -> Vec<Diagnostic> {
    if faults.len() > MOST_FAULTS {
        faults.truncate(MOST_FAULTS);
        let text = format!("more faults follow; only the first {MOST_FAULTS} are listed");
        faults[MOST_FAULTS - 1].notes.push(Note { text, place: None });
    }
    faults
}

/// The numbers are the offending values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    Address {
        address: u64,
        count: u64,
    },
    /// The string at this address has no 0.
    Unterminated(u64),
    Text(u64),
    /// With this `$SP`.
    Overflow(u64),
    Underflow(u64),
    Jump(u64),
    End,
    Zero,
    Bit(u64),
    Handle {
        handle: u64,
        wanted: &'static str,
    },
    Function {
        vector: u8,
        function: u8,
    },
    NotAllocated(u64),
    /// The header at this address has a wrong link.
    DamagedHeap(u64),
    Time(i64),
    Native,
    /// Standard input is text in that encoding.
    Utf16,
}

impl Fault {
    pub fn diagnostic(self, layout: &Layout) -> Diagnostic {
        let (heap, stack, top) = (layout.heap_start(), layout.stack_start(), layout.top());
        let (kind, message, help) = match self {
            Self::Address { address, count } => (
                "address",
                match count {
                    1 => format!("address {} lies outside memory (0 to {top})", number(address)),
                    _ => format!(
                        "{count} bytes at address {} do not fit in memory (0 to {top})",
                        number(address)
                    ),
                },
                "check the address, or ask for a larger heap or stack",
            ),
            Self::Unterminated(address) => (
                "address",
                format!("the string at address {address} runs to the end of memory"),
                "end the string with a 0",
            ),
            Self::Text(address) => (
                "text",
                format!("write to address {address}, which is in the text (0 to {})", heap - 1),
                "the text is read-only; writable memory starts at $HS",
            ),
            Self::Overflow(sp) => (
                "overflow",
                format!("stack overflow: $SP is {sp} and the stack starts at {stack}"),
                "look for a recursion with no end, or ask for a larger stack (--stack, or -s= of `tercet hec`)",
            ),
            Self::Underflow(sp) => (
                "underflow",
                format!("stack underflow: $SP is {} and the stack ends at {top}", number(sp)),
                "match each pop with a push of the same size",
            ),
            Self::Jump(target) => (
                "jump",
                stray_jump(target),
                "load the target with LAD; for a return, check that pushes and pops match",
            ),
            Self::End => {
                ("end", "execution ran past the end of the text".into(), "finish the program with HALT")
            }
            Self::Zero => ("zero", "division by zero".into(), "test the divisor first"),
            Self::Bit(bit) => {
                ("bit", format!("there is no bit {}", number(bit)), "bits are numbered 0 to 63")
            }
            Self::Handle { handle, wanted } => (
                "handle",
                format!("{} is not the handle of {wanted}", number(handle)),
                "check that opening it succeeded, and that it was not closed since",
            ),
            Self::Function { vector, function } => (
                "function",
                format!("interrupt {vector} has no function {function}"),
                "put the function's number in $R1",
            ),
            Self::NotAllocated(address) => (
                "heap",
                format!("address {} is not the payload of a reserved heap block", number(address)),
                "free only what the allocator gave, and only once",
            ),
            Self::DamagedHeap(header) => (
                "heap",
                format!("the heap is damaged: the header at address {header} has a wrong link"),
                "look for a write past the end of a block",
            ),
            Self::Time(time) => (
                "time",
                format!("time {time} is not in the years 1000 to 9999"),
                "a time counts seconds since 1970, and the year field counts from 1900",
            ),
            Self::Utf16 => (
                "encoding",
                "standard input is UTF-16, not UTF-8".into(),
                "convert the input first, as with `iconv -f UTF-16 -t UTF-8`",
            ),
            Self::Native => (
                "native",
                "a guest cannot use native libraries".into(),
                "embed Tercet and register a host function on vector 9",
            ),
        };
        Diagnostic::error(kind, message).help(help)
    }
}

pub(crate) fn stray_jump(target: u64) -> String {
    format!("no instruction starts at address {}, the target of a jump", number(target))
}

/// A value that guests see as unsigned, with the negative number that it more likely was.
fn number(value: u64) -> String {
    match value.cast_signed() {
        signed @ ..0 => format!("{value} ({signed})"),
        _ => value.to_string(),
    }
}
