//! What holds for every image and every text.

use fastrand::Rng;
use tercet_core::Inspect;

use super::*;

fn any_image(rng: &mut Rng) -> Vec<u8> {
    (0..rng.usize(..=256)).map(|_| rng.u8(..)).collect()
}

/// Mostly legal code whose operands point into it, so that it loops and rewrites itself.
fn lively_image(rng: &mut Rng) -> Vec<u8> {
    let length = [8, 24, 64, 256][rng.usize(..4)];
    let byte = |rng: &mut Rng| match rng.u8(..8) {
        0 | 1 => rng.u8(0x0A..=0x0F),
        2 => [0x60, 0x68, 0x70, 0x90, 0x98, 0x18][rng.usize(..6)],
        3 => rng.u8(0x10..0x14),
        4 => rng.usize(..length.min(0x88)) as u8,
        _ => rng.u8(0x20..=0x98),
    };
    (0..length).map(|_| byte(rng)).collect()
}

#[test]
fn every_image_reassembles() {
    let mut rng = Rng::with_seed(1);
    let singles = (0..=255).flat_map(|first| [vec![first], vec![first, !first]]);
    for image in singles.chain((0..300).map(|_| any_image(&mut rng))) {
        assert_eq!(program(&Program::read("test.bin", &image).unwrap().disassemble()).image(), image);
    }
}

#[test]
fn traced_and_fast_runs_agree() {
    let (mut rng, mut steps) = (Rng::with_seed(2), 0);
    for round in 0..4000 {
        let image = if round % 8 == 0 { any_image(&mut rng) } else { lively_image(&mut rng) };
        let program = Arc::new(Program::read("test.bin", &image).unwrap());
        let limits = Limits {
            fuel: Some(rng.u64(..600)),
            output: rng.bool().then(|| rng.u64(..40)),
            ..Limits::default()
        };
        let slice = rng.u64(1..400);
        let [traced, fast] = [true, false].map(|trace| {
            let mut machine = Octopus::new(program.clone(), limits, Setup { trace, ..Setup::default() });
            let mut host = Capture { input: b"\x0B\x77\x29\0 input".into(), ..Capture::default() };
            (finish(&mut machine, &mut host, slice), machine.usage(), machine.state(), host.output)
        });
        assert_eq!(traced, fast, "{image:02X?}");
        steps += fast.1.fuel;
    }
    assert!(steps > 400_000, "the programs made only {steps} steps");
}

#[test]
fn any_text_assembles_or_has_placed_errors() {
    let pieces = Vec::from_iter(
        r#"mov addi jmp .org .byte .ascii r0 r9 sp a b a: b: a= b= 0 1 255 0x , , [ ] ( ) - ~ * / << $ ' " \ \x ; é ."#
            .split(' ')
            .chain([" ", " ", "\n", "\n", "\r"]),
    );
    let mut rng = Rng::with_seed(3);
    for _ in 0..20_000 {
        let text: String = (0..rng.usize(..12)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
        match assemble(Source::new("test.oct", &text)) {
            Ok(program) => assert!(program.image().len() <= 256 && program.listing().is_some()),
            Err(errors) => {
                assert!(errors.iter().all(|error| error.place.is_some() && error.help.is_some()), "{text:?}")
            }
        }
    }
}
