//! Each fast path against the portable one or a plain loop, at every alignment and up to every
//! end of the text.

use std::mem::MaybeUninit;

use fastrand::Rng;

use super::block::portable;
use super::*;
use crate::text::{self, Latin1, Run};

/// The edges of each width, and wide characters whose low or high byte is a quote or a backslash.
const RARE: &str = "\0\n\x1F\"\x7F\u{80}é\u{FF}\u{100}\u{122}\u{7FF}\u{800}\u{2222}\u{5C00}\u{805C}\
                    \u{FFFF}\u{10000}\u{10022}\u{10FFFF}";
const ESCAPES: [&str; 10] =
    ["\\\\", "\\\"", "\\/", "\\b", "\\f", "\\n", "\\r", "\\t", "\\\\\\\\", "n"];
const LONG_ESCAPES: [&str; 8] =
    ["\\u0041", "\\u00e9", "\\u20AC ", "\\ud83d\\ude00", "\\ud83d", "\\u12", "\\x", "\\"];

/// Runs a generic check on many texts in each kind of unit.
macro_rules! for_each_unit {
    ($check:ident, $rounds:expr) => {
        let rng = &mut Rng::with_seed(0);
        for _ in 0..$rounds {
            $check::<u8>(rng);
            $check::<Latin1>(rng);
            $check::<u16>(rng);
            $check::<u32>(rng);
        }
    };
}

/// Leaves out the characters that the unit cannot hold.
fn units<U: Unit>(text: &str) -> Vec<U> {
    if U::UTF8 {
        return text.bytes().map(|byte| U::truncate(byte.into())).collect();
    }
    let fits = |&code: &u32| U::truncate(code).code() == code;
    text.chars().map(u32::from).filter(fits).map(U::truncate).collect()
}

fn code_points<U: Unit>(text: &[U]) -> Vec<u32> {
    let (mut codes, mut at) = (Vec::new(), 0);
    while let Some((code, width)) = text::code_point_at(text, at) {
        codes.push(code);
        at += width;
    }
    codes
}

/// Letters, with escapes and rare characters at densities that vary from text to text.
fn content(rng: &mut Rng, most_pieces: usize) -> String {
    let mut odds = || [1, 3, 20, 200, 10_000][rng.usize(..5)];
    let (escape, long_escape, rare) = (odds(), odds(), odds());
    let rare_ones: Vec<char> = RARE.chars().take(rng.usize(1..=RARE.len())).collect();
    let mut text = String::new();
    for _ in 0..rng.usize(..most_pieces) {
        match () {
            () if rng.u32(..rare) == 0 => text.push(rare_ones[rng.usize(..rare_ones.len())]),
            () if rng.u32(..escape) == 0 => text.push_str(ESCAPES[rng.usize(..ESCAPES.len())]),
            () if rng.u32(..long_escape) == 0 => text.push_str(LONG_ESCAPES[rng.usize(..8)]),
            () => text.push(rng.alphanumeric()),
        }
    }
    text
}

#[test]
fn blocks_agree() {
    fn check<U: Unit>(rng: &mut Rng) {
        let mut code = || U::truncate(rng.u32(..=0x10_FFFF) >> [0, 5, 13, 14, 15][rng.usize(..5)]);
        let text: [U; BLOCK] = std::array::from_fn(|_| code());
        let (fast, plain) = (Block::load(&text, 0), portable::Block::narrow(&text));
        assert_eq!(fast.bytes(), text.map(U::byte));
        assert_eq!(fast.bits(), plain.bits());
        let bits = |test: fn(u8) -> bool| {
            text.iter().rfold(0, |bits, unit| bits << 1 | u32::from(test(unit.byte())))
        };
        let stops = bits(|byte| matches!(byte, ..0x20 | b'\'' | b'\\'));
        assert_eq!([fast.string_stops(b'\''), plain.string_stops(b'\'')], [stops; 2]);
        assert_eq!([fast.any_of(*b" ,"), plain.any_of(*b" ,")], [bits(|b| b" ,".contains(&b)); 2]);
        assert_eq!([fast.non_ascii(), plain.non_ascii()], [bits(|byte| byte > 0x7F); 2]);
        assert_eq!([fast.digits(), plain.digits()], [bits(|byte| byte.is_ascii_digit()); 2]);
        let lower_case = bits(|byte| byte.is_ascii_lowercase());
        assert_eq!([fast.within(b'a', b'z'), plain.within(b'a', b'z')], [lower_case; 2]);
        let continuations = bits(|byte| byte & 0xC0 == 0x80).count_ones() as usize;
        assert_eq!([fast.continuations(), plain.continuations()], [continuations; 2]);
        assert_eq!(
            [fast.max(Block::ZERO).bits(), plain.max(portable::Block::ZERO).bits()],
            [fast.bits(); 2]
        );

        let value = rng.u64(..10_u64.pow(16));
        let digits: [u8; BLOCK] = format!("{value:016}").into_bytes().try_into().unwrap();
        let (other, other_plain) = (Block::load(&digits, 0), portable::Block::narrow(&digits));
        assert_eq!([other.decimal(), other_plain.decimal()], [value; 2]);
        assert_eq!(fast.max(other).bits(), plain.max(other_plain).bits());
        assert_eq!(fast.and(other).bits(), plain.and(other_plain).bits());
    }
    for_each_unit!(check, 5000);
}

#[test]
fn searches_stop_where_a_plain_loop_does() {
    fn check<U: Unit>(rng: &mut Rng) {
        let gap = " \n\t\r".repeat(rng.usize(..12));
        let text = units::<U>(&format!("{}{gap}{}", content(rng, 150), content(rng, 3)));
        for from in 0..=text.len() {
            let first = |test: fn(u8) -> bool| {
                (from..text.len()).find(|&at| test(text[at].byte())).unwrap_or(text.len())
            };
            let stop = first(|byte| matches!(byte, ..0x20 | b'"' | b'\\'));
            let expected = (stop, text[from..stop].iter().all(|unit| unit.code() < 0x80));
            assert_eq!(string_run(&text, from, b'"'), expected);
            assert_eq!(short_string_run(&text, from, b'"'), expected);
            assert_eq!(find_any(&text, from, *b"\"Z"), first(|byte| b"\"Z".contains(&byte)));
            let is_other = |byte: u8| !byte.is_ascii_alphanumeric() && byte != b'_';
            assert_eq!(word_end(&text, from), first(is_other));
            assert_eq!(skip_whitespace(&text, from), first(|byte| !b" \n\t\r".contains(&byte)));
        }
    }
    for_each_unit!(check, 600);
}

fn assert_unescaped_alike<U: Unit>(text: &[U], from: usize) {
    let (mut fast, mut plain) = (Vec::<U>::new(), Vec::<U>::new());
    let takes_control = text.len().is_multiple_of(2);
    let outcome = unescape(text, from, &mut fast, &mut || takes_control);
    assert_eq!(outcome, unescape_widening(text, from, &mut plain, &mut || takes_control));
    if let Unescaped::Closed { ascii, .. } = outcome {
        assert_eq!(code_points(&fast), code_points(&plain));
        assert_eq!(ascii, plain.iter().all(|unit| unit.code() < 0x80));
    }
}

#[test]
fn vectors_unescape_as_the_portable_loop_does() {
    fn check<U: Unit>(rng: &mut Rng) {
        let content = content(rng, 120).replace(['\0', '\x1F'], "");
        let text =
            units::<U>(&format!("{}{content}\"{}", "x".repeat(33), "y".repeat(rng.usize(..40))));
        (0..=33).for_each(|from| assert_unescaped_alike(&text, from));
        assert_unescaped_alike(&text[..rng.usize(..=text.len())], 0);
    }
    for_each_unit!(check, 1500);
}

#[test]
fn every_letter_after_a_backslash_at_every_place() {
    for letter in (0..0x180).filter_map(char::from_u32) {
        for before in 0..66 {
            let text = format!("{}\\{letter}{}\"", "x".repeat(before), "y".repeat(70));
            assert_unescaped_alike(&units::<u8>(&text), 0);
            assert_unescaped_alike(&units::<u16>(&text), 0);
        }
    }
}

fn decoded<O: Unit>(utf8: Run<'_, u8>, len: usize) -> Vec<u32> {
    let mut out = vec![MaybeUninit::new(O::truncate(1)); len];
    decode_utf8(utf8, &mut out);
    // SAFETY: every unit was initialised above.
    out.iter().map(|unit| unsafe { unit.assume_init() }.code()).collect()
}

#[test]
fn utf8_goes_both_ways() {
    let rng = &mut Rng::with_seed(0);
    for _ in 0..6000 {
        let top = [0x7F, 0xFF, 0x7FF, 0xFFFF, 0x10_FFFF][rng.usize(..5)];
        let most = [4, 40, 400][rng.usize(..3)];
        let has_runs_of_triples = top >= 0xFFFF && rng.bool();
        let codes: Vec<u32> = (0..rng.usize(..most))
            .map(|_| match rng.u8(..3) {
                _ if has_runs_of_triples && rng.u8(..16) > 0 => rng.u32(0x800..=0xFFFF),
                0 => rng.choice(RARE.chars().map(u32::from).collect::<Vec<_>>()).unwrap().min(top),
                _ => rng.u32(..=top) >> rng.u32(..12),
            })
            .collect();
        let mut utf8 = Vec::new();
        codes.iter().for_each(|&code| text::push_code_point(&mut utf8, code));
        if let Some(valid) =
            codes.iter().map(|&code| char::from_u32(code)).collect::<Option<String>>()
        {
            assert_eq!(utf8, valid.as_bytes());
        }

        fn encoded<U: Unit>(codes: &[u32]) -> Vec<u8> {
            let mut out = Vec::new();
            utf8::encode_utf8(
                &codes.iter().map(|&code| U::truncate(code)).collect::<Vec<_>>(),
                &mut out,
            );
            out
        }
        let ranges = [0x7F, 0xFF, 0xFFFF, 0x10_FFFF];
        let widest = ranges.into_iter().find(|top| codes.iter().all(|code| code <= top)).unwrap();
        let padded = [&utf8, "🚀".repeat(rng.usize(..8)).as_bytes()].concat();
        let run = Run::new(&padded, 0, utf8.len());
        assert_eq!(measure_utf8(run), (codes.len(), widest));
        let both_ways = match widest {
            ..=0xFF => (encoded::<Latin1>(&codes), decoded::<Latin1>(run, codes.len())),
            0xFFFF => (encoded::<u16>(&codes), decoded::<u16>(run, codes.len())),
            _ => (encoded::<u32>(&codes), decoded::<u32>(run, codes.len())),
        };
        assert_eq!(both_ways, (utf8, codes));
    }
}

#[test]
fn short_numbers_are_read_as_any_number_is() {
    fn check<U: Unit>(rng: &mut Rng) {
        let mut pick = |choices: &[&'static str]| choices[rng.usize(..choices.len())];
        let (sign, point) = (pick(&["", "-"]), pick(&["", ".", ".", ".000"]));
        let exponent = pick(&["", "", "", "e", "E+", "e-", "e-0", "e-1", "e-2"]);
        let after = pick(&["", ",", ".5", "é", ", 1234567890123456789012345678901234567890"]);
        let mut digits = |most: usize| -> String {
            let most = rng.usize(1..=most);
            (0..rng.usize(..=most)).map(|_| rng.digit(10)).collect()
        };
        let (before, whole, fraction, power) = (digits(20), digits(21), digits(34), digits(2));
        let spelling = format!("{sign}{whole}{point}{fraction}{exponent}{power}{after}");
        let text = units::<U>(&format!("{before}{spelling}"));
        let read = number(&text, before.len());
        // The debugging form tells 0.0 from -0.0.
        assert_eq!(
            format!("{read:?}"),
            format!("{:?}", number::any_number(&text, before.len())),
            "{spelling}"
        );
        if let Some((Number::Float(value), end)) = read {
            assert_eq!(Ok(value), spelling[..end - before.len()].parse());
        }
    }
    for_each_unit!(check, 50_000);
}
