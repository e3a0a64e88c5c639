//! ECMA-262 patterns, each on the simplest engine that can run it.

mod backtrack;
mod budget;
mod program;
mod simple;
mod spelling;
mod sweep;

use jsonschema_regex::{RepeatedClass, Search};

pub use self::budget::Budget;
use self::program::{NOT_ECMA, Program, cause_of};
use self::simple::Simple;
use super::strings::as_text;

/// Room for counts such as `.{0,10000}`, which the engines unroll.
const MOST_COMPILED_BYTES: usize = 128 << 20;
/// The backtracking that is tried before a sweep.
const TRIAL_STEPS_PER_BYTE: usize = 32;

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
    /// With lookaround or backreferences, which the `regex` crate lacks.
    Budgeted {
        backtracking: Box<Program>,
        sweeping: Option<Box<Program>>,
    },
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

    /// Whether the pattern is found anywhere in `string`. The answer is void if it has exhausted
    /// the `budget`.
    #[inline]
    pub fn is_match(&self, string: &[u8], budget: &mut Budget) -> bool {
        match &self.engine {
            Engine::Simple(simple) => simple.is_match(string),
            Engine::Counted(class) => class.is_match(&as_text(string)),
            Engine::Linear(regex) => regex.is_match(&as_text(string)),
            Engine::Budgeted { backtracking, sweeping } => {
                budget.pay_for(&self.source, string, |steps| {
                    search(backtracking, sweeping.as_deref(), &as_text(string), steps)
                })
            }
        }
    }
}

/// Backtracking is quickest on most strings. Where it is not, a sweep takes linear time.
fn search(
    backtracking: &Program,
    sweeping: Option<&Program>,
    text: &str,
    steps: &mut usize,
) -> Option<bool> {
    let Some(sweeping) = sweeping else { return backtrack::is_match(backtracking, text, steps) };
    backtrack::is_match(backtracking, text, &mut (TRIAL_STEPS_PER_BYTE * (text.len() + 1)))
        .or_else(|| sweep::is_match(sweeping, text, steps))
}

impl Engine {
    fn general(source: &str) -> Result<Self, String> {
        let linear = translate(source, false)?;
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
        let (backtracking, sweeping) = Program::both(&translate(source, true)?)?;
        Ok(Self::Budgeted {
            backtracking: Box::new(backtracking),
            sweeping: sweeping.map(Box::new),
        })
    }
}

/// An ECMA-262 pattern in the syntax of Rust's engines.
fn translate(source: &str, looks_around: bool) -> Result<String, String> {
    let respelled = spelling::respell(source, looks_around);
    match jsonschema_regex::to_rust_regex(&respelled) {
        Ok(translated) => Ok(translated.into_owned()),
        Err(()) => {
            let error = regex::Regex::new(&respelled).err();
            Err(error.map_or_else(|| NOT_ECMA.to_owned(), |error| cause_of(&error)))
        }
    }
}
