//! Random programs that read input, the clock and random numbers, and print. Some end in a fault.

use fastrand::Rng;
use tercet::Format;

/// Each leaves the stacks as it found them, and `#` stands for a small number.
const BUND: &[&str] = &[
    "sum # + := sum",
    "time.now sum + := sum",
    "1000 math.random.int % sum + := sum",
    "7 math.securerandom.int % println",
    "'' input println",
    "sum print",
    "0.0 sleep",
    "'http://localhost/' url println",
    "items sum append := items",
    "items := alias  items # append len nip drop",
    "[ sum i # sum i sum i sum ] := alias",
    "table i [ sum items ] set := table",
    "table := alias",
    ":total sum var",
    ":total 7 i / var",
    ":other i var  ( :total # var 0 ) take drop",
    "sum twice drop",
    "# down drop",
    "items { sum + } map := alias",
    "{ sum + } := alias  # alias ! drop",
    "[ alias ] := alias",
    "'a rather long text, made while running' sum convert.to_string + := alias",
    "\"{ [ 1 2 'a constant of code that is made' ] # append }\" bund.eval := alias  alias ! drop",
    "[ 1 # + ] lambda! dup := alias ! drop",
    "{ 0 sum / } try drop drop",
    "[ items ] dict :fuel 40 set { # { [ 1 2 3 ] 4 append drop } times } isolate println drop",
    "@other i @main",
    ":jobs items send.quick",
    "3 i % 0 == { sum 1 + := sum } if",
    "( sum # + ) take drop",
];

const HEC: &[&str] = &[
    "LBI $R11,#\nADD $R10,$R10,$R11",
    "LBI $R1,6\nINT 4\nXOR $R10,$R10,$R2",
    "LBI $R1,0\nINT 4\nADD $R10,$R10,$R2",
    "LBI $R3,0\nLBI $R1,24\nINT 0\nADD $R10,$R10,$R2",
    "MOV $R2,$R10\nLBI $R3,0\nLBI $R1,20\nINT 0",
    "SQ $R10,$HS",
    "LQ $R11,$HS\nMULT $R10,$R10,$R11",
    "PUSHQ $R10\nPOPQ $R12",
    "S_PUSH #\nS_CALL twice\nPOPQ $R12",
];

const OCTOPUS: &[&str] = &[
    "addi #, r1",
    "in [ 17 ], r0\nmov r0, r1",
    "in [ 18 ], r0",
    "mov r1, r0\nout r0, [ 19 ]",
    "mov r1, r0\nout r0, [ 3 ]",
    "mov r1, r0\nmov r0, [ 0xC0 ]",
    "mov r1, r0\nmov r0, [ patch + 1 ]",
    "push r1\npop r2",
    "call patch",
];

pub fn program(format: Format, rng: &mut Rng) -> String {
    let (parts, faults) = (
        match format {
            Format::Bund => BUND,
            Format::Asm => HEC,
            _ => OCTOPUS,
        },
        rng.u8(..3) == 0,
    );
    let part = |_| parts[rng.usize(..parts.len())].replace('#', &rng.u8(1..9).to_string()) + "\n";
    let body: String = (0..8).map(part).collect();
    match format {
        Format::Bund => format!(
            ":twice {{ dup + }} register\n:down {{ :> n  0 n > {{ 1 n - down }} {{ n }} if.else }} register\n\
             0 :> sum  list :> items  dict :> table  0 :> alias\n0 90 {{ :> i\n{body}1000 sum % := sum\n}} for.range\n{}",
            if faults { "items 0 sum /" } else { "" }
        ),
        Format::Asm => format!(
            ".PB main\nLBI $R20,90\nLBI $R21,1\n.PL again\n{body}SUB $R20,$R20,$R21\nLAD $R23,again\nJNE $R20,$R22,$R23\n{}\n\
             .PE\n.PB twice\nS_GET 16\nS_DUP\nS_ADD\nS_RET 1\n.PE",
            if faults { "DIV $R1,$R2,$R21,$R22" } else { "HALT" }
        ),
        _ => format!(
            "movi 90, r3\nagain:\n{body}subi 1, r3\njnz again\n{}\npatch: addi 1, r1\nret",
            if faults { "divi 0, r1" } else { "hlt" }
        ),
    }
}
