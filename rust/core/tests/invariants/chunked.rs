//! No decision depends on how a text is cut into chunks.

use jsonladder_core::internal::extract::Extractor;
use jsonladder_core::internal::fix::{Fix, Grade};
use jsonladder_core::internal::pipeline::Pipeline;
use jsonladder_core::internal::sink::Flow;
use jsonladder_core::internal::source::{Halt, Source};
use jsonladder_core::internal::stream::{Observer, Slot, Stream};
use jsonladder_core::internal::tape::{Container, Value, View};

use super::{json_of, task_for};

pub fn check(text: &str) {
    let whole = read(text, usize::MAX);
    for chunk in [1, 2 + text.len() % 11] {
        assert_eq!(read(text, chunk), whole, "in chunks of {chunk}");
    }
    check_stream(text, 1 + text.len() % 7);
}

type Found = (Option<Vec<u8>>, Vec<Fix>);

fn read(text: &str, chunk: usize) -> Result<Option<Found>, Halt> {
    let mut extractor = Extractor::default();
    extractor.reset(&task_for(text).options, false);
    for (end, _) in text.char_indices().step_by(chunk) {
        match extractor.run(&Source::new(&text.as_bytes()[..end], false), None) {
            Err(Halt::NeedMore) => {}
            outcome => return Err(outcome.expect_err("a text that goes on is never done with")),
        }
    }
    extractor.run(&Source::new(text.as_bytes(), true), None)?;
    Ok(extractor.best().map(|best| {
        ((!best.tape.is_empty()).then(|| json_of(best.tape.root())), best.fixes.to_vec())
    }))
}

fn check_stream(text: &str, chunk: usize) {
    let (task, bytes) = (task_for(text), text.as_bytes());
    let (mut stream, mut shown) = (Stream::new(&task), Shown::default());
    for (end, _) in text.char_indices().step_by(chunk) {
        if stream.advance(&bytes[..end], &task, &mut shown).is_err() {
            return;
        }
    }
    stream.end(bytes, Stream::read_whole(bytes, &task), &task, &mut shown);
    let mut pipeline = Pipeline::default();
    let is_whole = pipeline.judge(bytes, &task).grade != Some(Grade::Truncated);
    assert_eq!(shown.root, pipeline.value().filter(|_| is_whole).map(json_of));
}

/// Checks that each value, when it is finished, is made of what was shown of it.
#[derive(Default)]
struct Shown {
    /// The text and the finished children of each unfinished value.
    unfinished: Vec<(Vec<u8>, Vec<Vec<u8>>)>,
    root: Option<Vec<u8>>,
}

impl Observer for Shown {
    fn enter(&mut self, _: Slot) -> Flow {
        self.unfinished.push(Default::default());
        Ok(())
    }

    fn open(&mut self, _: Container) {}

    fn extend(&mut self, text: &[u8]) {
        self.unfinished.last_mut().expect("a string was entered").0.extend(text);
    }

    fn estimate(&mut self, _: Value) -> Flow {
        Ok(())
    }

    fn finish(&mut self, value: Value) -> Flow {
        let (text, children) = self.unfinished.pop().expect("a value was entered");
        match value.view() {
            View::String(whole) => assert_eq!(text, whole),
            View::Array(elements) => assert_eq!(children, Vec::from_iter(elements.map(json_of))),
            View::Object(members) => {
                assert_eq!(children, Vec::from_iter(members.map(|(_, value)| json_of(value))));
            }
            _ => {}
        }
        match self.unfinished.last_mut() {
            Some((_, siblings)) => siblings.push(json_of(value)),
            None => assert_eq!(self.root.replace(json_of(value)), None),
        }
        Ok(())
    }

    fn withdraw_unfinished(&mut self, depth: usize) {
        self.unfinished.truncate(depth);
    }

    fn withdraw_finished(&mut self) -> Flow {
        let withdrawn = match self.unfinished.last_mut() {
            Some((_, children)) => children.pop(),
            None => self.root.take(),
        };
        assert!(withdrawn.is_some(), "only what was shown is withdrawn");
        Ok(())
    }
}
