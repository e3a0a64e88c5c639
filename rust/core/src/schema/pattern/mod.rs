//! ECMA-262 patterns, each on the simplest engine that can run it.

mod simple;
mod spelling;

use std::borrow::Cow;
use std::sync::OnceLock;

use jsonschema_regex::{RepeatedClass, Search};

use self::simple::Simple;
use self::spelling::Respelled;
use crate::limits::{LIMITS, Limit};
use crate::text;

/// Room for counts such as `.{0,10000}`, which the engines unroll.
const MOST_COMPILED_BYTES: usize = 128 << 20;
/// The backtracking that a match is allowed on each of its attempts.
const ALLOWANCES: [usize; 6] = [1 << 8, 1 << 11, 1 << 14, 1 << 17, 1 << 20, 1 << 23];
/// What a lone surrogate is matched as, since the engines take only characters.
const SURROGATE_STAND_IN: char = '\u{FFFF}';

#[derive(Debug)]
pub struct Pattern {
    pub source: Box<[u8]>,
    engine: Engine,
}

#[derive(Debug)]
enum Engine {
    Simple(Box<Simple>),
    /// Such as `^\p{L}{1,2048}$`, which would take a second to unroll.
    Counted(RepeatedClass),
    Linear(regex::Regex),
    Backtracking(Box<Backtracking>),
}

/// A pattern with lookaround or backreferences. Its engine cannot say how much work it did, so a
/// match is tried with growing allowances, and the budget pays for each one that ran out.
#[derive(Debug)]
struct Backtracking {
    translated: Respelled,
    attempts: [OnceLock<Result<fancy_regex::Regex, String>>; ALLOWANCES.len()],
}

/// A string of a tape as a `str`, with one character for each code point.
pub fn as_text(string: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = simdutf8::basic::from_utf8(string) {
        return text.into();
    }
    text_of(string).map(|code| char::from_u32(code).unwrap_or(SURROGATE_STAND_IN)).collect()
}

fn text_of(string: &[u8]) -> impl Iterator<Item = u32> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let (code, width) = text::code_point_at(string, at)?;
        at += width;
        Some(code)
    })
}

impl Pattern {
    /// Compiles a pattern, or says why it cannot be.
    pub fn new(source: &[u8]) -> Result<Self, String> {
        let engine = match Simple::new(source) {
            Some(simple) => Engine::Simple(Box::new(simple)),
            None => Engine::general(&as_text(source))?,
        };
        Ok(Self { source: source.into(), engine })
    }

    /// Whether the pattern is found anywhere in `string`. Backtracking is paid from `budget`.
    #[inline]
    pub fn is_match(&self, string: &[u8], budget: &mut usize) -> Result<bool, Limit> {
        match &self.engine {
            Engine::Simple(simple) => Ok(simple.is_match(string)),
            Engine::Counted(class) => Ok(class.is_match(&as_text(string))),
            Engine::Linear(regex) => Ok(regex.is_match(&as_text(string))),
            Engine::Backtracking(pattern) => pattern.is_match(&as_text(string), budget),
        }
    }
}

impl Engine {
    fn general(source: &str) -> Result<Self, String> {
        let linear = translate(source, false)?.text;
        let linear = match jsonschema_regex::search_form(source, &linear) {
            Some(Search::RepeatedClass(class)) => return Ok(Self::Counted(class)),
            Some(Search::Collapsed(shorter)) => shorter,
            None => linear,
        };
        match regex::RegexBuilder::new(&linear).size_limit(MOST_COMPILED_BYTES).build() {
            Ok(regex) => return Ok(Self::Linear(regex)),
            Err(regex::Error::CompiledTooBig(_)) => return Err("it is too large".to_owned()),
            Err(_) => {}
        }
        let pattern =
            Backtracking { translated: translate(source, true)?, attempts: Default::default() };
        pattern.attempt(0).as_ref().map_err(String::clone)?;
        Ok(Self::Backtracking(Box::new(pattern)))
    }
}

/// An ECMA-262 pattern in the syntax of Rust's engines.
fn translate(source: &str, backtracking: bool) -> Result<Respelled, String> {
    let respelled = spelling::respell(source, backtracking);
    match jsonschema_regex::to_rust_regex(&respelled.text) {
        Ok(translated) => Ok(Respelled { text: translated.into_owned(), ..respelled }),
        Err(()) => Err(regex::Regex::new(&respelled.text).err().map_or_else(
            || "it is not ECMA-262 syntax".to_owned(),
            |error| last_line(&error.to_string()),
        )),
    }
}

/// The cause in an engine's message, without its drawing of the translated pattern.
fn last_line(message: &str) -> String {
    message.lines().last().unwrap_or_default().trim_start_matches("error: ").to_owned()
}

impl Backtracking {
    fn attempt(&self, number: usize) -> &Result<fancy_regex::Regex, String> {
        self.attempts[number].get_or_init(|| {
            let mut builder = fancy_regex::RegexBuilder::new(&self.translated.text);
            builder.backtrack_limit(ALLOWANCES[number]).delegate_size_limit(MOST_COMPILED_BYTES);
            builder.build().map_err(|error| last_line(&error.to_string()))
        })
    }

    #[inline(never)]
    fn is_match(&self, text: &str, budget: &mut usize) -> Result<bool, Limit> {
        *budget = budget.saturating_add(text.len().saturating_mul(LIMITS.backtracks_per_byte));
        for (number, allowance) in ALLOWANCES.into_iter().enumerate() {
            let rescanned = if self.translated.rescans { text.len() } else { 0 };
            if number > 0 && allowance.saturating_mul(rescanned) > LIMITS.rescanned_bytes {
                break;
            }
            let (Ok(regex), Some(left)) = (self.attempt(number), budget.checked_sub(allowance))
            else {
                break;
            };
            match regex.is_match(text) {
                Ok(found) => return Ok(found),
                Err(_) => *budget = left,
            }
        }
        Err(Limit::Backtracking)
    }
}
