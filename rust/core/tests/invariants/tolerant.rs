//! Extraction and repair keep the promise, by every route through the pipeline.

use jsonladder_core::internal::fix::{Grade, Kind, Kinds};
use jsonladder_core::internal::pipeline::{Pipeline, Report};

use super::{check_short_cut, json_of, rewritten, task_for, units};

/// What may take valid JSON away from the value that `json.loads` gives.
const LATEX: Kinds = Kinds::of(&[Kind::Latex, Kind::AmbiguousEscape, Kind::HalfEscaped]);

pub fn check(text: &str) {
    let (task, bytes) = (task_for(text), text.as_bytes());
    let mut pipeline = Pipeline::default();
    let verdict = pipeline.judge(bytes, &task);
    let value = pipeline.value().map(json_of);
    let is_latex =
        (verdict.kinds - Kinds::WARNINGS - LATEX).is_empty() && verdict.kinds.meets(LATEX);
    assert!(is_latex || (verdict.grade == Some(Grade::Exact)) == rewritten(bytes).is_some());
    if verdict.cause.is_none() {
        assert!(value.is_some() && verdict.grade <= Some(Grade::Normalized));
    }

    check_short_cut(text, &task);
    let report = pipeline.report(bytes, &task);
    assert_eq!(report.verdict, verdict);
    assert_eq!(report.value().map(json_of), value);
    check_report(text, &report);
    for report in pipeline.report_all(bytes, &task) {
        check_report(text, &report);
    }

    let wide = units::<u32>(text).expect("every character fits in 32 bits");
    assert_eq!(pipeline.judge(&wide, &task), verdict);
    assert_eq!(pipeline.value().map(json_of), value);
}

fn check_report(text: &str, report: &Report) {
    for &fix in report.fixes.iter().chain(&report.warnings) {
        assert!(text.get(fix.span()).is_some(), "{fix:?} is no stretch of the text");
        report.path(fix);
    }
    let is_accepted = report.verdict.cause.is_none();
    assert_eq!(report.rejection(text.as_bytes()).is_none(), is_accepted);
    assert_eq!(report.feedback(text.as_bytes()).is_empty(), is_accepted);
    let Some(json) = report.value().map(json_of) else { return };
    assert_eq!(rewritten(&json).as_ref(), Some(&json), "repair writes exact JSON");
    if report.verdict.grade <= Some(Grade::Extracted) {
        assert_eq!(rewritten(text[report.span()].as_bytes()), Some(json), "it stands in the text");
    }
}
