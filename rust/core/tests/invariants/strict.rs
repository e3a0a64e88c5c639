//! The strict parser agrees with serde_json, and with itself at every width.

use jsonladder_core::internal::text::Latin1;
use serde_json::Value;

use super::{rewritten, units};

pub fn check(text: &str) {
    let ours = rewritten(text.as_bytes());
    let at_other_widths = [
        units::<Latin1>(text).map(|text| rewritten(&text)),
        units::<u16>(text).map(|text| rewritten(&text)),
        units::<u32>(text).map(|text| rewritten(&text)),
    ];
    for other in at_other_widths.into_iter().flatten() {
        assert_eq!(other, ours);
    }
    match (serde_json::from_str::<Value>(text), ours) {
        (Ok(theirs), ours) => {
            let ours = ours.expect("valid JSON is accepted");
            assert_eq!(serde_json::from_slice::<Value>(&ours).ok(), Some(theirs));
        }
        (Err(error), Some(ours)) => {
            assert!(is_allowed_by_python(text, &error.to_string()), "{error}");
            assert_eq!(rewritten(&ours), Some(ours));
        }
        (Err(_), None) => {}
    }
}

fn is_allowed_by_python(text: &str, error: &str) -> bool {
    let faults = ["number out of range", "recursion limit", "surrogate", "end of hex escape"];
    faults.iter().any(|fault| error.contains(fault))
        || ["NaN", "Infinity"].iter().any(|word| text.contains(word))
}
