//! Seeded BUND programs. They are well typed but for a few slips, so most run long and some fault.

use fastrand::Rng;

#[derive(Clone, Copy, PartialEq)]
enum Type {
    Integer,
    Float,
    Bool,
    Text,
    Integers,
    Floats,
    Bools,
    /// A List of Lists of Integers.
    Rows,
    /// A Map with the Integer `n`, the Float `x` and the Integers `items`.
    Record,
    /// A Map from small Integers to Integers.
    Counts,
    /// A Lambda from Integer to Integer.
    Function,
    /// An object with the Integer `n`, the methods `bump` and `plus`, and some that it inherits.
    Object,
    Any,
}

use Type::*;

const TYPES: [Type; 13] =
    [Integer, Float, Bool, Text, Integers, Floats, Bools, Rows, Record, Counts, Function, Object, Any];

/// How to write each type. `%X` stands for an expression, and the first form of each has none.
fn forms(wanted: Type) -> &'static [&'static str] {
    match wanted {
        Integer => &[
            "%k",
            "%i %i +",
            "%i %i -",
            "1000 %i %k * %%",
            "%p %i /",
            "%p %i %%",
            "4 %i /",
            "8 %i math.abs %%",
            "%i 50 /",
            "%i 50 %%",
            "%i %i min",
            "%i %i max",
            "%i neg",
            "%i bit.not",
            "%i %i bit.and",
            "%i %i bit.or",
            "%i %i bit.xor",
            "%p %i bit.shl 255 bit.and",
            "%p %i bit.shr 1023 bit.and",
            "%i %i wrapping.add",
            "%i %i wrapping.mul 4095 bit.and",
            "%i 7 bit.and 3 *",
            "%i 15 bit.and 3 -",
            "%f 99.0 min -99.0 max convert.to_int",
            "%I len nip",
            "%s len nip",
            "%C len nip",
            "%p %I at",
            "%I car",
            "%p %p %R at at",
            "%M :n get",
            "%C %p %i get.or",
            "%i %L !",
            "%I 0 { + } reduce",
            "%I 0 %L drop { max } reduce",
            "%b { %i } { %i } if.else",
            "%b { %i } { %i } ifthenelse",
            "%i dup *  999 swap %%",
            "%i %i over - nip",
            "%i %i %i rot + swap drop",
            "%i . %i +. take",
            "( %i %i + ) take",
            "%i twice",
            "%i %i mix",
            "%p down",
            "%p %p walk",
            "%i changing",
            "%I total",
            "%I pop nip",
            "%i %i pair car",
            "%i { %i + } try { } { drop clear 0 } if.else",
            "%i `twice !",
            "%i :twice !",
            "%i %i %b { swap } if -",
            "%i 3 { + } times",
            "%b %i swap %L { drop 1 } if.else",
            "%i %i | %i %i *+ + +",
            "%i :v swap var :v var?",
            "%p rare",
            "%i :> d %i :> x 0 %k { :> j d j x + %% + d x j wrapping.mul / wrapping.add } times",
            "%b { 4294967295 } { %i } if.else :> x %p :> d 0 -1 2 { x + :> y d y / + 4294967293 d + y %% + } for.range",
            "%b { 9223372036854775804 } { %i } if.else :> from 0 from from 3 + { dup * + } for.range",
            "%i :> one %i :> two [ one two ] unfold -",
            "%i :> one %f :> two [ two one ] len swap 2 swap at +",
            "%i %I pair unfold swap car + ",
            "%p %R at unfold. take take take take + + +",
            "dict :a %i set :b %a set :a %i set :a get",
            "dict 1 %i set dup 1 %i set 1 get swap 2 %i get.or +",
            ":n %O ! nip",
            ":base %O ! nip",
            "%i :plus %O ! nip",
            "%i :shift %O ! nip",
            "%p :count %O ! nip",
            "%i :double %O ! nip",
            "%i %b { :plus } { :shift } if.else %O ! nip",
            "%i [ { 1 + } twice ] !",
            "%i :go dict :go %L set !",
            "%i ?ifthenelse :if { %b } set :then %L set !",
            "%i :Value object %L #",
            "%i %p %L again",
            ":sum var? %i + 1000 swap %% dup :sum swap var",
            "%I :> xs 0 1 xs len nip 1 + { xs at + } for.range",
            "%I :> xs %p :> k 0 %k %p { k + xs at + } for.range",
            "%I :> xs %R :> rows %p :> k 0 1 %k { :> j j xs at k j rows at at j k rows at at + + + } for.range",
            "%I :> xs %p :> j 0 { %p j <= } { j xs at + j %k + 1 + := j } while.do",
            "%I :> xs %p :> j %k :> n %p :> step 0 { n j <= } { j xs at + j step + := j } while.do",
            "%I :> xs 0 2 9 { :> j 1 j - xs at + j 5 == { break } if } for.range",
            "%a :> x 0 %k { drop x none == { break } if x type nip :List == { x len nip + } if } times",
            "%M :> m %k :> d 0 %k { drop d 0 < { d 12 / + } if m :n get + } times",
            "%f math.floor 9.0 min -9.0 max convert.to_int",
        ],
        Float => &[
            "%d",
            "%f %f +",
            "%f %f -",
            "%f %d *",
            "%f 3.5 swap /",
            "%f math.abs 1.0 + %f /",
            "%i %f +",
            "%f %i *",
            "%n %f +",
            "%n %n * %n - math.abs neg math.floor convert.to_float",
            "%f neg",
            "%f math.abs math.sqrt",
            "%f math.floor",
            "%f math.ceil",
            "%i convert.to_float",
            "%n convert.to_float",
            "%f %f min",
            "%f %f max",
            "%p %F at",
            "%M :x get",
            "%f math.sin",
            "%F 0.0 { + } reduce",
            "0 %F { + } loop 0.5 +",
            "%b { %f } { %f } if.else",
            "%f half",
        ],
        Bool => &[
            "%t",
            "%i %i <",
            "%i %i >",
            "%i %i <=",
            "%i %i >=",
            "%i %i ==",
            "%i %i !=",
            "%f %f <",
            "%f %f >=",
            "%f %f ==",
            "%f %f !=",
            "%i %f <=",
            "%f %i >",
            "%n %n <",
            "%n %n ==",
            "%b not",
            "%b %b and",
            "%b %b or",
            "%s %s ==",
            "%a :a ==",
            "%a %a ==",
            "%a none !=",
            "%p %B at",
            "%C %p ?key nip",
            "%M :n ?key nip",
            "2 %i %% 0 ==",
        ],
        Text => &[
            ":a",
            ":b",
            "\"a string that is too long to lie in a value\"",
            "%i convert.to_string",
            "1 9 %s %s + string.slice",
            "%i \"<{n}>\" format",
            "%b { %s } { %s } if.else",
        ],
        Integers => &[
            "[ 3 1 4 1 ]",
            "4 %i list.new",
            "1 6 range",
            "%I %p %i put",
            "4 %I %i append tail",
            "%I { %i + } map",
            "%I %L map",
            "%I %p { %i + } update",
            "%I %p %L update",
            "%i %i pair %I { 1 < } filter + 1 5 range swap + 5 swap head",
            "%p %R at",
            "%M :items get",
            "%I sort",
            "%I { neg } sort.by",
            "%i :> one %i :> two [ one two two one ]",
            "list 4 { append } times",
            "%b { %I } { %I } if.else",
        ],
        Floats => &[
            "[ 0.5 1.5 -2.0 8.0 ]",
            "4 %f list.new",
            "%F %p %f put",
            "%I { 0.25 * } map",
            "%F %p { %f + } update",
            "%F %f append pop drop",
        ],
        Bools => &[
            "[ true false true true ]",
            "4 %b list.new",
            "%B %p %b put",
            "%I { 2 < } map",
            "%B %p { not } update",
        ],
        Rows => &[
            "[ [ 1 2 3 4 ] [ 5 6 7 8 ] [ 9 8 7 6 ] [ 5 4 3 2 ] ]",
            "4 %I list.new",
            "%R %p %I put",
            "%R %p { %p %i put } update",
            "%R %p { %p { 1 + } update } update",
            "%R { reverse } map",
            "%R %I append pop drop",
        ],
        Record => &[
            "dict :n 1 set :x 0.5 set :items [ 1 2 3 4 ] set",
            "dict :x 2.5 set :items 1 5 range set :n 7 set",
            "%M :n %i set",
            "%M :x { %f + } update",
            "%M :items { %p %i put } update",
            "%M :items %I set",
            "%M :extra %a set",
            "%M :n 0 { 1 + } update.or",
            "dict :n %i set :x %f set :items %I set",
            "dict :n %i set %b { :n %i set } if :items %I set :x %f set",
            "dict :items %I set :x %f set :n 1 set dup . %k { :n swap set } times take drop",
        ],
        Counts => &["dict", "%C %p %i set", "%C 16 %i %% 0 { 1 + } update.or", "%C %p remove"],
        Function => &[
            "{ 1 + }",
            "{ twice }",
            "{ %i + }",
            "%i adder",
            "{ :> x x x - }",
            "%b { %L } { %L } if.else",
            "[ 2 * ] lambda!",
            "%L %L compose",
            "%I :> xs { xs car + }",
            "%p [ { 1 - } { 2 + } { neg } { 3 * } ] at %b { drop %p [ { 4 + } { 5 + } { } { 6 - } ] at } if",
        ],
        Object => &[
            "3 :Near object",
            "%i :Near object",
            "%i :Far object",
            ":bump %O !",
            "%O :n %i set",
            "%b { %O } { %O } if.else",
        ],
        Any => &[
            "none",
            "%i",
            "%f",
            "%s",
            "%b",
            "%I",
            "%M",
            "list",
            "%b { %a } { %a } if.else",
            "%p %a %a pair %a append %a append at",
        ],
    }
}

const PRELUDE: &str = "
:twice { 2 * 1000 swap % } register
:half { 0.5 * } register
:mix { :> b :> a  a b > { a b - } { a b + } if.else } register
:adder { :> n { n + } } register
:total { 0 swap { + } loop } register
:changing { 1 + } register
:down { dup 0 < { -1 + down 1 + } if } register
:walk { :> a :> b  a 0 == { b } { [ a b ] :> held  b 1 + 1 a - walk  1 a - :> c  b c walk + held car + } if.else } register
:scribble { :> n  1 n put  n 0 < { 1 n - scribble } if } register
:rare { dup 4 == { drop 9000 down 50 swap % } if } register
:compose { :> g :> f { f ! g ! } } register
:again { :> f :> n  n 0 < { f ! n -1 + f again } if } register
:sum 0 var
:Base class :base 5 set :shift { swap 1 + swap } set :double `twice_beneath set
  :count { :> self :> n  n 0 < { n -1 + :count self ! nip 2 + self } { 0 self } if.else } set register
:twice_beneath { swap twice swap } register
:Near class :.super [ :Base ] set :.init { swap :n swap set } set
  :bump { :n { 1 + } update } set :plus { dup :n get rot + swap } set register
:Far class :.super [ :Printable :Near ] set :n 9 set :bump { :n { 2 * 99 swap % } update } set register
:spread { dup 0 < { dup -1 + spread } if } register
:gather { dup 0 < { -1 + nip gather } { drop } if.else } register
";

/// Statements, which leave the stack as it was unless they say otherwise. `%S` is more of them.
const STATEMENTS: &[&str] = &[
    "%a println",
    "4 %i list.new 1 2 put dup %b { drop 4 0 list.new 1 1 put } if 2 %i put println println",
    "4 %i list.new 1 2 put dup %p scribble println println",
    ":kept %a var %S :kept var? drop",
    "%I :> xs 4 { :> i xs %p i put := xs %b { xs . } if } times xs println",
    "%I :> xs xs :> ys 0 :> j { j 0 > } { xs 1 j put := xs } while.do 3 { xs swap 2 swap put := xs } times ys xs",
    "%i print space",
    "%b { %M 9 } { dict :items 5 set 0 } if.else :> k :> m 4 { :> j m :items get drop j k == { break } if %b { m :items get drop } { m :items get drop } if.else m :items get car print } times",
    "%i :> x 2 { drop [ x x ] :> a dict :k %i set :> m %k { :> j m :k %i get.or print a drop [ j j ] := a m :k j set := m } times m print %a := x } times",
    "%M :> m 1 m :items get at drop m :items { :> xs %k { drop xs 1 1 xs at 1 + put := xs } times xs } update println",
    "%b { %I %k } { %a 0 } if.else :> n :> xs n { drop xs 1 7 put := xs } times xs println",
    "%k :> d :d 3 var :d var? :> e e { e 100 / print } times :d 0 var :d var? :> f f { f 100 / print } times",
    "%b { %R %k } { [ 1 ] 0 } if.else :> n :> xs n { drop %b { 1 xs at len print } { 1 xs at car } if.else 1 xs at car print drop } times",
    "%b { %M %k } { dict 0 } if.else :> n :> m n { 9 > { :items } { :n } if.else m swap get car print } times",
    "%b { %R 1 } { [ none ] 0 } if.else :> n :> xs n { drop xs unfold car print drop drop drop xs pop drop := xs } times",
    "%b { %I :> xs { xs } 3 } { { } 0 } if.else :> n :> f n { 1 == { f ! } { f ! } if.else f ! car print drop } times",
    "dict :a %i set :b %a set :> r %k { :> j dict :a r :a get j + set :b %b { r :b get } { %a } if.else set := r %S } times r println",
    "%i %i pair :> p p :> q 9 { drop p unfold :> a :> b %b { [ a b ] := p } if %b { p := q } if } times p q println println",
    "%M :> r %I :> xs 9 { :> j %b { dict :n j set :x r :x get set :items xs set } { dict :n 1 set :x %f set :items r :items get set } if.else := r } times r println",
    "%i :> one [ one one ] :> p %i %a pair :> q 9 { drop p q := p := q %b { p q := p := q } if } times p println q println",
    "%b { @a_stack_with_a_long_name } if { @side %b { 0 1 / } if } try print current println @main",
    "%I :> xs 1 %k { :> j xs j j xs at %p xs at + put := xs } for.range xs println",
    "%I :> xs 1 %k { :> j j xs at print xs pop drop := xs } for.range",
    "%B :> xs %p :> k 3 { drop k xs at print xs %p { not } update := xs } times %B :> ys 3 { drop k ys at print } times",
    "%R :> rows 1 5 { :> j j 1 rows at at print rows %p { j %i put } update := rows j 1 rows at at print } for.range",
    "%i :> one %a :> two [ one two ] :> both %S both println",
    "%a :> one dict :k one set { %T } try drop %b { dup } { 1 } if.else println println",
    ":sum var? 3 { drop @side :sum %i var @main :sum var? print :sum %i var } times :sum swap var",
    "%b { %S } if",
    "%b { %S } { %S } if.else",
    "%b . { %S } if.false.",
    "%k { :> turn %S } times",
    "1 %k { drop %S } for.range",
    "%I { drop %S %b { break } if } loop",
    "0 { dup 3 > } { %S 1 + } while.do drop",
    "0 { 1 + %S dup 3 > } for drop",
    "2 { drop ( %i %b { break } if ) } times",
    "{ %T } try { } { :context get println } if.else",
    "{ %T 0 %i / } try drop drop",
    "{ %T %i %I at } try drop drop",
    "%i . %S take drop",
    "@side %i @main",
    "%I dict :fuel %k 40 * 1 + set { %T } isolate println drop",
    "%I dict { :changing { 3 + } register %T } isolate drop drop",
    "%b { :changing { 2 + } register } { :changing { 1 - } register } if.else",
    "%i 7 == { :max { drop } register } if",
    "%p spread",
    "1 2 3 4 5 %p gather",
    "%a",
    "0 0 <-- --> drop drop",
    "%k { } times",
    "0 %k { %b { + } { drop } if.else } times drop",
    "%p :> n n { drop %i } times n { drop drop } times",
    "{ clear 3 { 2 == { 1 } if false { drop drop } if } times } try drop",
    "{ ( 1 2 3 { drop + } times ) } try drop",
    "( 1 2 0 :> flag 9 { flag < { + } if } times ) ",
];

const SLIPS: &[&str] = &[
    "9223372036854775807",
    "-9223372036854775808",
    "0",
    "-1",
    "2.5",
    ":a",
    "none",
    "list",
    "float.NaN",
    "64",
    "9007199254740993",
];

struct Generator {
    rng: Rng,
    text: String,
    /// Each local's type, and whether it can be assigned from here.
    locals: Vec<(Type, bool)>,
    /// One expression in so many is of the wrong type or size.
    slip_odds: u32,
}

pub fn source(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let slip_odds = [30, 300, 100_000][rng.usize(..3)];
    let mut this = Generator { rng, text: PRELUDE.into(), locals: Vec::new(), slip_odds };
    for _ in 0..6 {
        this.bind(1);
    }
    this.text += &format!("12 {{ :> v{}\n", this.locals.len());
    this.locals.push((Integer, false));
    for _ in 0..this.rng.usize(1..6) {
        this.statement(3);
    }
    this.text += "} times\n";
    (0..6).for_each(|local| this.text += &format!("v{local} "));
    this.text
}

impl Generator {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn local(&mut self, fits: impl Fn(Type, bool) -> bool) -> Option<usize> {
        let fitting: Vec<_> = (0..self.locals.len())
            .filter(|&local| fits(self.locals[local].0, self.locals[local].1))
            .collect();
        self.rng.choice(fitting)
    }

    fn bind(&mut self, depth: u32) {
        let kind = self.pick(&TYPES);
        self.expression(kind, depth);
        self.text += &format!(":> v{}\n", self.locals.len());
        self.locals.push((kind, true));
    }

    fn statement(&mut self, depth: u32) {
        match (self.rng.u32(..10), self.local(|_, assignable| assignable)) {
            (0, _) => self.bind(2),
            (1..=5, Some(local)) => {
                self.expression(self.locals[local].0, 2);
                self.text += &format!(":= v{local}\n");
            }
            _ if depth == 0 => self.fill("%a drop", 1),
            _ => {
                let form = self.pick(STATEMENTS);
                self.fill(form, depth - 1);
            }
        }
    }

    fn expression(&mut self, wanted: Type, depth: u32) {
        let local = self.local(|kind, _| kind == wanted || wanted == Any);
        if self.rng.u32(..self.slip_odds) == 0 {
            // Late, so that the code is optimised by then.
            let (slip, turn) = (self.pick(SLIPS), self.rng.u32(3..12));
            self.text += &if self.locals.len() > 6 { format!("v6 {turn} == ") } else { "false ".into() };
            self.fill(&format!("{{ {slip} }} {{ {} }} if.else", forms(wanted)[0]), 0);
        } else if let Some(local) =
            local.filter(|_| depth == 0 && self.rng.u32(..8) > 0 || self.rng.u32(..4) == 0)
        {
            self.text += &format!("v{local} ");
        } else {
            let form = if depth == 0 { forms(wanted)[0] } else { self.pick(forms(wanted)) };
            self.fill(form, depth.saturating_sub(1));
        }
    }

    fn statements(&mut self, depth: u32, captured: bool) {
        let outer = self.locals.clone();
        self.locals.iter_mut().for_each(|local| local.1 &= !captured);
        (0..self.rng.u32(1..4)).for_each(|_| self.statement(depth));
        self.locals = outer;
    }

    fn fill(&mut self, form: &str, depth: u32) {
        let mut characters = form.chars();
        while let Some(character) = characters.next() {
            let Some(hole) = (character == '%').then(|| characters.next()).flatten() else {
                self.text.push(character);
                continue;
            };
            match hole {
                '%' => self.text.push('%'),
                'k' => self.text += &self.rng.i32(0..6).to_string(),
                'd' => self.text += &format!("{:?}", f64::from(self.rng.i32(-8..9)) / 4.0),
                't' => self.text += &self.rng.bool().to_string(),
                'p' if self.rng.bool() => self.text += &self.rng.i32(1..5).to_string(),
                'p' => self.fill("%i 3 bit.and 1 +", 0),
                'n' => self.fill("%b { %i } { %f } if.else", depth),
                'S' | 'T' => self.statements(depth, hole == 'T'),
                _ => self.expression(TYPES["ifbsIFBRMCLOa".find(hole).expect("a known hole")], depth),
            }
        }
        self.text.push(' ');
    }
}

/// JSON instructions, whose calls are delayed by varying amounts.
pub fn instructions(seed: u64) -> String {
    const PIECES: &[&str] = &[
        "3 + done",
        "+ 2 done",
        "* - 1 done 1 done",
        "dup 1000 swap % done swap drop",
        "step done",
        "step dup drop done",
        "later done 4 done",
        "dup 5 < done { -7 + done } if done",
        "dup 0 < done { + } { max } if.else done 1 done",
        "3 { + done } times done",
        "peek",
        "`step execute",
        "{ 2 + done } execute",
        "dup 40 == done { 0 swap / done } if done",
        "+ 1 rotate-left rotate-right done",
        "+ 2 { drop } times done 1 done",
        "[] 1 2 done drop",
        "'Object object done execute drop",
        "'step ! done",
        "- 2 { drop step done } times done 1 done",
    ];
    let mut rng = Rng::with_seed(seed);
    let body: Vec<_> = (0..rng.usize(1..6)).map(|_| PIECES[rng.usize(..PIECES.len())]).collect();
    let program =
        format!("'step {{ 1 + done }} 'later {{ + }} 1 20 | {{ drop {} }} times done print", body.join(" "));
    let instruction = |token: &str| {
        let (kind, value) = match token.split_at(1) {
            _ if token.parse::<i64>().is_ok() => ("INTEGER", token.to_owned()),
            ("{", _) => ("LAMBDA", "null".into()),
            ("}", _) => ("CALL", "\"endlambda\"".into()),
            ("|", _) => ("SEPARATOR", "null".into()),
            ("[", _) => ("LIST", "[]".into()),
            ("'", name) => ("STRING", format!("{name:?}")),
            ("`", name) => ("PTR", format!("{name:?}")),
            _ => ("CALL", format!("{token:?}")),
        };
        format!("{{\"type\": \"{kind}\", \"value\": {value}}}\n")
    };
    program.split_whitespace().map(instruction).collect()
}
