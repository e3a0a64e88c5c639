//! A model's raw output gives one reply, at any width and in any chunks.

use std::sync::{Arc, LazyLock};

use jsonladder_core::internal::calls::{Reply, ReplyOptions, ReplyReader, Tool, Tools, read_reply};
use jsonladder_core::internal::fix::Kinds;
use jsonladder_core::internal::pipeline::{Pipeline, Task};
use jsonladder_core::internal::schema::Schema;
use jsonladder_core::internal::strict;
use jsonladder_core::internal::tape::Tape;
use jsonladder_core::internal::text::Unit;

use super::{json_of, units};

static TOOLS: LazyLock<Tools> = LazyLock::new(|| {
    let source = br#"{"properties": {
        "city": {"type": "string"}, "days": {"type": "integer"}, "path": {"type": ["string", "null"]},
        "content": {"type": ["string", "array"]}, "sort": {"type": "array", "items": {"type": "object"}}
    }}"#;
    let mut tape = Tape::default();
    strict::parse(source, &mut tape).expect("JSON");
    let schema = Arc::new(Schema::compile(tape, Vec::new(), false).expect("a schema"));
    let names = ["f", "get_time", "get_weather", "query_rows", "write_file"];
    names.into_iter().map(|name| Tool::new(name, schema.clone())).collect()
});

/// The text, the reasoning, and each call's name, arguments and kinds of fix.
type Parts = (Vec<u8>, Vec<u8>, Vec<(Vec<u8>, Vec<u8>, Kinds)>);

fn parts<U: Unit>(reply: Reply, text: &[U]) -> Parts {
    let calls = reply.calls.iter().map(|call| {
        let schema = TOOLS.schema(&call.name);
        let reading = call.reading(text, schema);
        assert_eq!(reading.node_spans.len(), reading.tape.len());
        let fixes = reading.fixes.iter().map(|fix| fix.span());
        for span in fixes.chain(reading.node_spans.iter().cloned()).chain([call.span()]) {
            assert!(text.get(span).is_some());
        }
        let found = (call.name.clone(), json_of(reading.tape.root()), reading.kinds());
        let report = Pipeline::report_on(reading, text, &Task { schema, ..Task::DEFAULT });
        assert_eq!(report.feedback(text).is_empty(), report.verdict.cause.is_none());
        found
    });
    let calls = calls.collect();
    (reply.text.to_vec(), reply.reasoning.to_vec(), calls)
}

pub fn check(text: &str) {
    // The text's length picks the settings, so that the fuzzer can reach each.
    let (thinking, was_cut) = (text.len() % 5 == 1, text.len() % 3 == 1);
    let (options, bytes) = (ReplyOptions { thinking, ..ReplyOptions::default() }, text.as_bytes());
    let Ok(whole) = read_reply(bytes, &TOOLS, &options, was_cut) else { return };
    let whole = parts(whole, bytes);

    let wide: Vec<u32> = units(text).expect("every character fits");
    let reply = read_reply(&wide, &TOOLS, &options, was_cut).expect("the same limits");
    assert_eq!(parts(reply, &wide), whole);

    let mut reader = ReplyReader::new(&options);
    for (end, _) in text.char_indices().step_by(1 + text.len() % 4) {
        let fragments = reader.advance(&bytes[..end], &TOOLS).expect("the same limits");
        assert!(fragments.iter().all(|fragment| !fragment.text.is_empty()));
    }
    reader.finish(bytes, &TOOLS, was_cut).expect("the same limits");
    // Text that a stream has shown cannot be taken back, so only the calls must agree.
    assert_eq!(parts(reader.into_reply(), bytes).2, whole.2);
}
