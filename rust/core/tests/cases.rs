//! The hard replies with known answers, through the crate's public face.

use jsonladder_core::{Grade, Schema, Settings, Stream, parse};
use serde_json::Value;

const FILES: [&str; 2] = ["repair-cases.jsonl", "more-repair-cases.jsonl"];

fn lines() -> Vec<String> {
    let read = |name| {
        let path = format!("{}/../../tests/data/{name}", env!("CARGO_MANIFEST_DIR"));
        std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{path}: {error}"))
    };
    FILES.map(read).iter().flat_map(|file| file.lines().map(str::to_owned)).collect()
}

/// Whether the stream showed the accepted value before it was closed.
fn check(case: &Value) -> bool {
    let (id, text) = (&case["id"], case["text"].as_str().expect("a case has a text"));
    let schema = case.get("schema").map(|schema| Schema::new(&schema.to_string()).unwrap());
    let settings = Settings { schema: schema.as_ref(), ..Settings::default() };
    let parsed = parse(text, &settings);

    assert_eq!(parsed.grade().map(Grade::name), case["grade"].as_str(), "{id}");
    let needs_no_guess = parsed.grade().is_some_and(|grade| grade <= Grade::Normalized);
    assert_eq!(parsed.value().is_ok(), needs_no_guess && case["damage"].is_null(), "{id}");
    let data = parsed.data().map(|json| serde_json::from_str(&json).expect(&json));
    assert_eq!(data.unwrap_or(Value::Null), case["expect"], "{id}");

    let mut stream = Stream::new(settings);
    for character in text.split_inclusive(|_| true) {
        stream.feed(character).unwrap();
        let snapshot = stream.snapshot().unwrap_or("null".into());
        assert!(serde_json::from_str::<Value>(&snapshot).is_ok(), "{id}");
    }
    stream.feed("\n").unwrap();
    let shown = stream.snapshot().and_then(|json| serde_json::from_str::<Value>(&json).ok());
    let shown = shown.filter(|it| parsed.value().is_ok() && (it.is_object() || it.is_array()));
    shown.inspect(|shown| assert_eq!(shown, &case["expect"], "{id}")).is_some()
}

#[test]
fn every_case_reads_as_labelled() {
    let lines = lines();
    // serde_json takes neither NaN nor a lone surrogate, so those cases run from Python alone.
    let cases = Vec::from_iter(lines.iter().filter_map(|line| serde_json::from_str(line).ok()));
    assert!(cases.len() * 100 >= lines.len() * 98, "only {} cases were read", cases.len());
    let shown = cases.iter().filter(|case| check(case)).count();
    assert!(shown > 100, "only {shown} values were shown");
}
