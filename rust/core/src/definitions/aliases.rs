//! The names under which tools go to an API that forbids their own.

use foldhash::HashMap;
use icu_normalizer::DecomposingNormalizerBorrowed;
use icu_normalizer::properties::CanonicalCombiningClassMapBorrowed;

const LONGEST_NAME: usize = 64;

/// For each name, one that every API takes. They do not depend on the order of the names. The
/// error is an alias that two of them would share.
pub fn aliases_of(names: &[&[u8]]) -> Result<Vec<String>, String> {
    let mut aliases = Vec::from_iter(names.iter().map(|name| respelled(name)));
    let shared = are_shared(&aliases);
    for ((alias, name), is_shared) in aliases.iter_mut().zip(names).zip(&shared) {
        if alias.len() > LONGEST_NAME || *is_shared && alias.as_bytes() != *name {
            alias.truncate(LONGEST_NAME - 9);
            *alias += &format!("_{:08x}", crc32fast::hash(name));
        }
    }
    match are_shared(&aliases).iter().position(|&is_shared| is_shared) {
        Some(index) => Err(aliases.swap_remove(index)),
        None => Ok(aliases),
    }
}

fn are_shared(aliases: &[String]) -> Vec<bool> {
    let mut claims = HashMap::<&str, usize>::default();
    aliases.iter().for_each(|alias| *claims.entry(alias).or_default() += 1);
    aliases.iter().map(|alias| claims[&**alias] > 1).collect()
}

fn respelled(name: &[u8]) -> String {
    let (name, classes) =
        (String::from_utf8_lossy(name), CanonicalCombiningClassMapBorrowed::new());
    let decomposed = DecomposingNormalizerBorrowed::new_nfd().normalize(&name);
    let letters = decomposed.chars().filter(|&letter| classes.get_u8(letter) == 0);
    let mut alias: String =
        letters.map(|it| if it.is_ascii_alphanumeric() || it == '-' { it } else { '_' }).collect();
    if !alias.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_') {
        alias.insert(0, '_');
    }
    alias
}
