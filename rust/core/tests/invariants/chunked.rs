//! No decision depends on how a text is cut into chunks.

use jsonladder_core::extract::Extractor;
use jsonladder_core::fix::Fix;
use jsonladder_core::source::{Halt, Source};

use super::{json_of, task_for};

pub fn check(text: &str) {
    let whole = read(text, usize::MAX);
    for chunk in [1, 2 + text.len() % 11] {
        assert_eq!(read(text, chunk), whole, "in chunks of {chunk}");
    }
}

type Found = (Option<Vec<u8>>, Vec<Fix>);

fn read(text: &str, chunk: usize) -> Result<Option<Found>, Halt> {
    let mut extractor = Extractor::default();
    extractor.reset(task_for(text).options.partial, true, false);
    for (end, _) in text.char_indices().step_by(chunk) {
        match extractor.run(&Source::new(&text.as_bytes()[..end], false), None) {
            Err(Halt::NeedMore) => {}
            outcome => return Err(outcome.expect_err("a text that goes on is never done with")),
        }
    }
    extractor.run(&Source::new(text.as_bytes(), true), None)?;
    Ok(extractor.best().map(|best| {
        ((!best.tape.is_empty()).then(|| json_of(best.tape.root())), best.fixes.clone())
    }))
}
