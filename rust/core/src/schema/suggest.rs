//! Finds the name that a misspelling was meant to be.

use super::strings::as_text;
use crate::path::quoted;

/// Longer strings are prose, not names.
const LONGEST_NAME: usize = 100;

/// The letters and digits of a name in lower case, so that `claimType` is `claim_type`.
fn folded(name: &[u8]) -> Vec<char> {
    as_text(name).chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// What the spellings of one key have in common: `file_path`, `filePath` and `File-Path` all give
/// `filepath`. Other signs count, so `$id` is not `id`. `None` for what is no name.
pub fn unstyled(key: &[u8]) -> Option<String> {
    let text = (key.len() <= LONGEST_NAME).then(|| as_text(key))?;
    let kept = text.chars().filter(|c| !matches!(c, '_' | '-' | ' '));
    Some(kept.flat_map(char::to_lowercase).collect()).filter(|name: &String| !name.is_empty())
}

/// Whether `key` is one of the `names` in another style.
pub fn is_restyled<'n>(key: &[u8], names: impl IntoIterator<Item = &'n [u8]>) -> bool {
    let Some(ours) = unstyled(key) else { return false };
    names.into_iter().any(|name| name != key && unstyled(name).is_some_and(|theirs| theirs == ours))
}

/// The first of the `names` that are nearest to `written`, if any is near: at most one edit in
/// four characters, and three in all.
pub fn nearest<'n>(written: &[u8], names: impl IntoIterator<Item = &'n [u8]>) -> Option<&'n [u8]> {
    if written.len() > LONGEST_NAME {
        return None;
    }
    let wanted = folded(written);
    let distance = |name: &[u8]| {
        let name = folded(name);
        let most = (name.len().max(wanted.len()) / 4).min(3);
        let comparable = !wanted.is_empty() && name.len().abs_diff(wanted.len()) <= most;
        // Swapping two letters keeps them all, so it counts even in a name of three.
        let is_reordering = || name.len() == 3 && name.iter().all(|c| wanted.contains(c));
        let edits = comparable.then(|| edit_distance(&wanted, &name))?;
        (edits <= most || (edits == 1 && is_reordering())).then_some(edits)
    };
    let others = names.into_iter().filter(|&name| name != written && name.len() <= LONGEST_NAME);
    let near = others.filter_map(|name| Some((distance(name)?, name)));
    near.min_by_key(|&(edits, _)| edits).map(|(_, name)| name)
}

/// `; did you mean 'name'?`, or nothing.
pub fn hint<'n>(written: &[u8], names: impl IntoIterator<Item = &'n [u8]>) -> String {
    nearest(written, names)
        .map(|name| format!("; did you mean {}?", quoted(name)))
        .unwrap_or_default()
}

/// Insertions, deletions, replacements and swaps of neighbours.
fn edit_distance(from: &[char], to: &[char]) -> usize {
    let mut previous: Vec<usize> = (0..=to.len()).collect();
    let (mut before_previous, mut row) = (previous.clone(), previous.clone());
    for (i, &letter) in from.iter().enumerate() {
        row[0] = i + 1;
        for (j, &other) in to.iter().enumerate() {
            let replaced = previous[j] + usize::from(letter != other);
            row[j + 1] = replaced.min(previous[j + 1] + 1).min(row[j] + 1);
            if i > 0 && j > 0 && letter == to[j - 1] && from[i - 1] == other {
                row[j + 1] = row[j + 1].min(before_previous[j - 1] + 1);
            }
        }
        (before_previous, previous, row) = (previous, row, before_previous);
    }
    previous[to.len()]
}
