//! Random HEC programs that loop, call, branch and alias, and only sometimes fault.

use std::fmt::Write;

use fastrand::Rng;

/// `$R9` holds jump targets, `$R10` and `$R11` addresses, `$R12` the link, `$R17` up the loop counters.
const DATA: [&str; 9] = ["$R2", "$R3", "$R4", "$R5", "$R6", "$R7", "$R8", "$R13", "$R14"];
const READ_ONLY: [&str; 9] = ["$IP", "$SP", "$FP", "$HS", "$HE", "$TOP", "$R20", "$R22", "$R23"];
const EDGES: [i64; 12] = [0, 1, -1, 2, 3, 7, 63, 64, 255, 1 << 32, i64::MAX, i64::MIN];
const WIDTHS: [(&str, u8); 4] = [("B", 1), ("W", 2), ("D", 4), ("Q", 8)];
const PROCEDURES: usize = 3;

struct Generator {
    rng: Rng,
    text: String,
    labels: usize,
    /// The procedure being written, which may call only later ones; 0 is the main program.
    procedure: usize,
    loops: usize,
    /// One in so many statements may well fault.
    caution: u32,
}

/// Adds statements, which are separated by semicolons.
macro_rules! emit {
    ($generator:ident, $($format:tt)*) => {{
        let statements = format!($($format)*).replace("; ", "\n");
        writeln!($generator.text, "{statements}").unwrap();
    }};
}

/// The program for `seed`. It is made for a heap of 1 KiB.
pub fn program(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let caution = rng.choice([15, 200, u32::MAX, u32::MAX]).unwrap();
    let mut g = Generator { rng, text: String::new(), labels: 0, procedure: 0, loops: 0, caution };
    emit!(g, ".GQ scalar; .GB array 96; .PB main; LAI $SP,$TOP,array; LBI $R20,1; LBI $R22,8");
    emit!(g, "S_PUSH 5; S_PUSH 6; S_CALL start; HALT; .PL start; S_PUSH 1; S_PUSH 2; MOV $R10,$HS");
    g.repeat(2);
    emit!(g, "S_PUSH 0; S_RET 2; .PE");
    for procedure in 1..=PROCEDURES {
        g.procedure = procedure;
        // Odd ones are called with the stack group, even ones through a link register.
        emit!(g, ".PB p{procedure}");
        if procedure % 2 == 0 {
            emit!(g, "PUSHQ $R12; PUSHQ $FP; MOV $FP,$SP");
        }
        emit!(g, "S_PUSH 3; S_PUSH 4");
        g.block(2);
        if procedure % 2 == 0 {
            emit!(g, "MOV $SP,$FP; POPQ $FP; POPQ $R9; JMP $R9; .PE");
        } else {
            g.expression(1);
            emit!(g, "S_RET 2; .PE");
        }
    }
    g.text
}

impl Generator {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn label(&mut self) -> String {
        self.labels += 1;
        format!("l{}", self.labels)
    }

    fn source(&mut self) -> &'static str {
        if self.rng.u8(..5) == 0 { self.pick(&READ_ONLY) } else { self.pick(&DATA) }
    }

    fn number(&mut self) -> i64 {
        match self.rng.u8(..3) {
            0 => self.pick(&EDGES),
            1 => self.rng.i64(-20..20),
            _ => self.rng.i64(..),
        }
    }

    fn block(&mut self, depth: u32) {
        for _ in 0..self.rng.usize(1..7) {
            match self.rng.u8(..20) {
                _ if self.rng.u32(..self.caution) == 0 => self.reckless(),
                0 if depth > 0 && self.loops < 3 => self.repeat(depth - 1),
                1..=3 if depth > 0 => self.branch(depth - 1),
                4 if depth > 0 => self.table(),
                5 | 6 if self.procedure < PROCEDURES => self.call(),
                7..=9 => self.memory(),
                10..=12 => self.stack(),
                13 | 14 => self.real(),
                15 => self.interrupt(),
                _ => self.arithmetic(),
            }
        }
    }

    fn repeat(&mut self, depth: u32) {
        let (again, counter) = (self.label(), format!("$R{}", 17 + self.loops));
        let laps = if self.procedure + self.loops == 0 { 60 } else { self.rng.u8(1..20) };
        emit!(self, "PUSHQ {counter}; LBI {counter},{laps}; .PL {again}");
        self.loops += 1;
        self.block(depth);
        self.loops -= 1;
        emit!(self, "ADD $R13,$R13,{counter}; SUB {counter},{counter},$R20");
        emit!(self, "LAD $R9,{again}; JNE {counter},$R23,$R9; POPQ {counter}");
    }

    fn branch(&mut self, depth: u32) {
        let (other, end, x, y) = (self.label(), self.label(), self.source(), self.source());
        let jump = self.pick(&["JE", "JNE"]);
        match self.rng.u8(..6) {
            0 => emit!(self, "LAD $R9,{other}; {jump} {x},{y},$R9"),
            1 => emit!(self, "LAD $R9,{other}; SLT $R14,{x},{y}; {jump} $R14,$R23,$R9"),
            2 => emit!(self, "LAD $R9,{other}; AND $R14,$R17,$R20; {jump} $R14,$R20,$R9"),
            3 => emit!(self, "LAD $R9,{other}; DSLT $D4,$D1,$D3; CAST_ID $R14,$D4; {jump} $R14,$R23,$R9"),
            4 => emit!(self, "PUSHQ $R17; S_PUSH 1; S_AND; S_JZ {other}"),
            _ => emit!(self, "PUSHQ {x}; S_GET -8; S_LT; S_JZ {other}"),
        }
        for ending in [format!("S_JMP {end}; .PL {other}"), format!(".PL {end}")] {
            match self.rng.u8(..5) {
                0 => self.block(depth),
                1 => self.arithmetic(),
                2 => self.stack(),
                3 => emit!(self, "PUSHQ {x}; S_SET -16"),
                _ => {}
            }
            emit!(self, "{ending}");
        }
    }

    /// A computed jump to one of eight cases of equal size.
    fn table(&mut self) {
        let (first, end) = (self.label(), self.label());
        emit!(self, "LBI $R11,7; AND $R9,$R17,$R11; LBI $R11,13; MULT $R9,$R9,$R11");
        emit!(self, "LAD $R11,{first}; ADD $R9,$R9,$R11; JMP $R9; .PL {first}");
        for _ in 0..8 {
            let (to, x) = (self.pick(&DATA), self.source());
            emit!(self, "ADD {to},{to},{x}; S_JMP {end}");
        }
        emit!(self, ".PL {end}");
    }

    fn call(&mut self) {
        let (callee, back, x) =
            (self.rng.usize(self.procedure + 1..=PROCEDURES), self.label(), self.pick(&DATA));
        emit!(self, "PUSHQ {x}; S_GET -8");
        if callee % 2 == 0 {
            emit!(self, "LAD $R12,{back}; LAD $R9,p{callee}; JMP $R9; .PL {back}; S_DROP; S_DROP");
        } else {
            emit!(self, "S_CALL p{callee}; POPQ {x}");
        }
    }

    fn arithmetic(&mut self) {
        let (to, other, x, y) = (self.pick(&DATA), self.pick(&DATA), self.source(), self.source());
        let (number, bit) = (self.number(), self.rng.u8(..64));
        let operation =
            self.pick(&["ADD", "ADD", "SUB", "MULT", "AND", "OR", "XOR", "SL", "SRL", "SRA", "SLT"]);
        match self.rng.u8(..10) {
            0 => emit!(self, "LQI {to},{number}"),
            1 => emit!(self, "MOV {to},{x}; NOT {other},{y}; NOP"),
            2 => emit!(self, "OR $R11,{y},$R20; DIV {to},{other},{x},$R11"),
            3 => emit!(self, "LQI $R11,{}; DIV {to},{other},{x},$R11", if number == 0 { 10 } else { number }),
            4 => emit!(self, "LBI $R11,{bit}; AND $R11,$R11,{y}; BT {to},{x},$R11; BS {other},$R11"),
            5 | 6 => emit!(self, "LQI $R11,{number}; {operation} {to},{x},$R11"),
            _ => emit!(self, "{operation} {to},{x},{y}"),
        }
    }

    /// Leaves in `$R11` an address in the heap, the globals, the locals or just under the stack.
    fn address(&mut self) {
        let (x, offset) = (self.source(), self.rng.u8(..9));
        match self.rng.u8(..7) {
            0 => emit!(self, "LAI $R11,$R10,{offset}"),
            1 => emit!(self, "LBI $R11,31; AND $R11,$R11,{x}; ADD $R10,$HS,$R11; MOV $R11,$R10"),
            2 => emit!(self, "MULT $R11,$R17,$R22; ADD $R11,$R11,$HS"),
            3 => emit!(self, "LAI $R11,$TOP,array; ADD $R11,$R11,$R17"),
            4 => emit!(self, "LAI $R11,$TOP,scalar"),
            5 => emit!(self, "LAI $R11,$FP,-{}", 8 + offset),
            _ => emit!(self, "AND $R11,$R17,$R22; SUB $R11,$SP,$R11; LAI $R11,$R11,-{}", 8 + offset),
        }
    }

    fn memory(&mut self) {
        self.address();
        let ((letter, width), to, x) = (self.pick(&WIDTHS), self.pick(&DATA), self.source());
        match self.rng.u8(..8) {
            0 | 1 => emit!(self, "L{letter} {to},$R11"),
            2 | 3 => emit!(self, "S{letter} {x},$R11"),
            4 => emit!(self, "PUSHQ $R11; S_LOAD {width}; POPQ {to}"),
            5 => emit!(self, "PUSHQ {x}; PUSHQ $R11; S_STORE {width}"),
            6 => emit!(self, "{}", self.pick(&["LF1 $F1,$R11", "SF1 $F2,$R11", "SF1 $F1,$R11; LD $R4,$R11"])),
            _ => {
                emit!(self, "{}", self.pick(&["LF2 $D1,$R11", "SF2 $D2,$R11", "SF2 $D1,$R11; LF1 $F1,$R11"]))
            }
        }
    }

    fn stack(&mut self) {
        let ((letter, _), to, x) = (self.pick(&WIDTHS), self.pick(&DATA), self.source());
        match self.rng.u8(..8) {
            0 => emit!(self, "PUSH{letter} {x}; PUSHW $R4; POP{letter} {to}; POPW $R5"),
            1 => emit!(self, "PUSHF1 $F1; PUSHF1 $F2; POPF2 $D1; PUSHF2 $D2; POPF1 $F2; POPD {to}"),
            2 => emit!(self, "LAI $R11,$SP,-8; PUSHQ $R11; POPQ $SP"),
            3 | 4 => {
                self.expression(2);
                emit!(self, "POPQ {to}");
            }
            _ => {
                self.expression(2);
                emit!(self, "S_SET {}", self.pick(&[-8, -16, -12, 16, 24]));
            }
        }
    }

    /// Pushes one cell.
    fn expression(&mut self, depth: u32) {
        if depth == 0 {
            return match self.rng.u8(..3) {
                0 => emit!(self, "S_PUSH {}", self.number()),
                1 => emit!(self, "PUSHQ {}", self.source()),
                _ => emit!(self, "S_GET {}", self.pick(&[-8, -16, -9, 0, 8, 16, 24])),
            };
        }
        self.expression(depth - 1);
        // Which of two NaNs an operation keeps is left open, so one operand of each is a number.
        if self.rng.u8(..5) == 0 {
            return emit!(self, "S_PUSH 1.5; {}", self.pick(&["S_DADD", "S_DSUB", "S_DMULT", "S_DDIV"]));
        }
        self.expression(depth - 1);
        let simple = ["S_ADD", "S_SUB", "S_MULT", "S_AND", "S_OR", "S_XOR", "S_LT", "S_DLT", "S_DROP"];
        let compound =
            ["S_SWAP; S_SUB", "S_OVER; S_ADD; S_XOR", "S_DUP; S_MULT; S_ADD", "S_PUSH 1; S_OR; S_DIV; S_ADD"];
        emit!(self, "{}", self.pick(&[&simple[..], &compound].concat()));
    }

    fn real(&mut self) {
        let (file, to, x) = (self.pick(&["F", "D"]), self.pick(&DATA), self.source());
        let [a, b] = [(); 2].map(|()| format!("${file}{}", self.rng.u8(1..4)));
        let operation = self.pick(&["ADD", "SUB", "MULT", "DIV", "SLT"]);
        match self.rng.u8(..7) {
            0 => emit!(self, "CAST_I{file} {to},{a}"),
            1 => emit!(self, "CAST_{file}I {a},{x}; MOV{file} {b},{a}"),
            2 => emit!(self, "CAST_FD $F1,$D2; CAST_DF $D3,$F2"),
            3 => emit!(
                self,
                "LF1I $F3,{0}; LF2I $D3,{0}",
                self.pick(&["0.0", "-2.5", "1e19", "-1e300", "1e999"])
            ),
            _ => emit!(self, "CAST_{file}I ${file}5,{x}; {file}{operation} {a},{b},${file}5"),
        }
    }

    fn interrupt(&mut self) {
        match self.rng.u8(..6) {
            0 | 1 => emit!(self, "LBI $R1,{}; INT 0", self.pick(&[16, 20, 21])),
            2 | 3 => emit!(self, "LBI $R1,{}; INT 8", self.pick(&[4, 5, 6, 7, 8, 9, 13])),
            4 => emit!(self, "MOV $R4,$HS; LWI $R3,600; LBI $R1,14; INT 0"),
            _ => emit!(self, "{}", self.pick(&["DI", "EI", "EI", "INT 3", "INT 200", "LBI $R1,0; INT 6"])),
        }
    }

    /// Something that goes wrong at once, or after some laps.
    fn reckless(&mut self) {
        let statements = self.pick(&[
            "DIV $R4,$R5,$R6,$R7",
            "SUB $R11,$R17,$R20; DIV $R4,$R5,$R6,$R11",
            "BT $R4,$R5,$R13",
            "BS $R4,$R13",
            "ADD $R21,$R21,$R20; SUB $R11,$TOP,$R22; SUB $R11,$R11,$R17; ADD $R11,$R11,$R21; LQ $R4,$R11",
            "LAI $R11,$HS,-9; ADD $R11,$R11,$R17; SW $R4,$R11",
            "LAI $R11,$TOP,9; NOP",
            "LAI $R11,$TOP,-9; SUB $R11,$R11,$R17; LAI $R11,$R11,40",
            "LQ $R4,$R5",
            "S_DUP; S_DUP; S_DUP; S_DUP; S_DUP; S_DUP; S_DUP",
            "POPB $R4",
            "S_DROP",
            "ADD $FP,$FP,$R20",
            "JE $R17,$R22,$R13",
            "S_RET 3",
            "INT 8",
        ]);
        emit!(self, "{statements}");
    }
}
