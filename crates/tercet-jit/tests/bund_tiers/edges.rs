//! Programs that give each fast path the values at which it is likeliest to differ from its word.

const INTEGERS: &str = "0, 1, -1, 3, 63, 64, 4294967295, 4294967296, 9007199254740993, 9223372036854775807,
    -9223372036854775808";
const FLOATS: &str = "0.0, -0.0, -2.5, 9007199254740992.0, 9223372036854775808.0, float.NaN, float.+Inf";
const OTHERS: &str = r#""", :abcdefg, :abcdefh, "fifteen-bytes-x", none, nodata, true, false, 0, 0.0, list"#;
const CONTAINERS: &str = "list, [ 1 ], [ 1 ] pop drop, [ :a ] pop drop, [ 0.5 ], [ true ], [ :a 1 ], dict,
    dict 1 1 set :a 2 set, class :a 1 set, :Base object, :Heir object, dict 40 { 1 set } times 3 remove";
const KEYS: &str = r#"0, 1, 2, :a, :b, "fifteen-bytes-x", -9223372036854775808"#;

const BINARY: &str =
    "+, -, *, /, %, ==, !=, <, >, <=, >=, min, max, and, or, bit.and, bit.or, bit.xor, bit.shl,
    bit.shr, wrapping.add, wrapping.mul";
const UNARY: &str = "neg, not, bit.not, math.abs, math.floor, math.ceil, math.sqrt, convert.to_int,
    convert.to_float, len, car, pop, unfold";
const KEYED: &str = "get, ?key, 7 get.or, 7 set, swap at, 7 put, 0.5 put, append, { drop 3 } update,
    [ 1 ] { drop :z } update.or, swap !";

const PRELUDE: &str =
    ":Base class :a 5 set :b { 1 swap } set register  :Heir class :.super [ :Base ] set register
    :show { try { } { :context get print } if.else clear } register";

fn each(items: &str) -> impl Iterator<Item = &str> {
    items.split(',').map(str::trim)
}

/// Prints what `terms` make of each of `xs` with each of `ys`, or their fault.
fn on_pairs(xs: &str, ys: &str, terms: &str) -> String {
    let [xs, ys] = [xs, ys].map(|items| String::from_iter(each(items).map(|item| format!("{item} append "))));
    format!(
        "{PRELUDE}  list {ys} :> ys
         list {xs} {{ :> x  ys {{ :> y  {{ 4 {{ drop x y {terms} print clear }} times 0 }} show }} loop }} loop"
    )
}

pub fn sources() -> Vec<String> {
    let mut sources = Vec::new();
    for word in each(BINARY) {
        let kinds = [
            (INTEGERS, INTEGERS),
            (FLOATS, FLOATS),
            (INTEGERS, FLOATS),
            (FLOATS, INTEGERS),
            (OTHERS, OTHERS),
        ];
        sources.extend(kinds.map(|(xs, ys)| on_pairs(xs, ys, word)));
        // A constant has a range, which removes checks.
        for constant in each(INTEGERS) {
            sources.extend(
                ["", "swap"].map(|order| on_pairs(INTEGERS, "0", &format!("drop {constant} {order} {word}"))),
            );
        }
    }
    for word in each(UNARY) {
        sources.extend(
            [INTEGERS, FLOATS, OTHERS, CONTAINERS].map(|xs| on_pairs(xs, "0", &format!("drop {word}"))),
        );
    }
    for word in each(KEYED) {
        // Each is made anew, so that it can change in place.
        sources.extend(
            each(CONTAINERS).map(|container| on_pairs("0", KEYS, &format!("nip {container} swap {word}"))),
        );
    }
    sources
}
