//! Changes to text that tend to leave it a program, as changes to bytes seldom do.

use std::ops::Range;

use fastrand::Rng;

/// Mutates the first `size` bytes of `data` and gives the new size. It moves whole pieces, each of which ends
/// at one of `separators`, within the text or from a `donor`.
pub fn splice(
    data: &mut [u8],
    size: usize,
    most: usize,
    seed: u32,
    separators: &[&[u8]],
    donor: fn(&mut Rng) -> String,
) -> usize {
    let rng = &mut Rng::with_seed(seed.into());
    if rng.u8(..4) == 0 {
        return libfuzzer_sys::fuzzer_mutate(data, size, most);
    }
    let (text, separators) = (&data[..size], *rng.choice(separators).unwrap());
    let given = if rng.u8(..3) == 0 { text.to_vec() } else { (donor(rng) + "\n").into() };
    let [few, none_or_few] = [1, 0].map(|least| rng.choice([least, 1, 1, 2, 5]).unwrap());
    let gone = pieces(text, separators, none_or_few, rng);
    let new = match rng.u8(..50) {
        0 => given,
        1..6 => [&text[..gone.start], &text[gone.end..]].concat(),
        _ if given.len() < 100 => [&text[..gone.start], &given, &text[gone.end..]].concat(),
        _ => [&text[..gone.start], &given[pieces(&given, separators, few, rng)], &text[gone.end..]].concat(),
    };
    let size = new.len().min(most);
    data[..size].copy_from_slice(&new[..size]);
    size
}

/// Up to `count` pieces in a row, from anywhere in `text`.
fn pieces(text: &[u8], separators: &[u8], count: usize, rng: &mut Rng) -> Range<usize> {
    let ends = |byte: &u8| separators.contains(byte);
    let start = text[..rng.usize(..=text.len())].iter().rposition(ends).map_or(0, |end| end + 1);
    start..start + text[start..].split_inclusive(ends).take(count).map(<[u8]>::len).sum::<usize>()
}
