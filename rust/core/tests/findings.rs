//! The inputs that fuzzing found faults with, held to the same invariants.

mod invariants;

#[test]
fn every_finding_stays_mended() {
    for line in include_str!("findings.jsonl").lines() {
        let input: String = serde_json::from_str(line).expect("a JSON string on each line");
        println!("{line}");
        invariants::strict::check(&input);
        invariants::tolerant::check(&input);
        invariants::chunked::check(&input);
        invariants::schema::check(&input);
        invariants::calls::check(&input);
    }
}

#[test]
fn turns_that_stray_keep_the_invariants_of_calls() {
    for line in include_str!("../../../tests/data/stray-calls.jsonl").lines() {
        let turn: serde_json::Value = serde_json::from_str(line).expect("JSON on each line");
        println!("{line}");
        invariants::calls::check(turn["text"].as_str().expect("a text"));
    }
}
