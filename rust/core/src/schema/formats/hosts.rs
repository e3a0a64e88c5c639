//! Host names (RFC 1123 and 5890) and mailboxes (RFC 5321 and 6531).

use std::net::{Ipv4Addr, Ipv6Addr};

use idna::uts46::{AsciiDenyList, DnsLength, Hyphens, Uts46};

pub fn is_email(text: &str) -> bool {
    let Some((local, domain)) = text.rsplit_once('@') else { return false };
    let is_domain = match domain.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        Some(literal) => match literal.strip_prefix("IPv6:") {
            Some(address) => address.parse::<Ipv6Addr>().is_ok(),
            None => literal.parse::<Ipv4Addr>().is_ok(),
        },
        None => is_hostname(domain),
    };
    is_domain && local.chars().count() <= 64 && is_local_part(local)
}

fn is_local_part(local: &str) -> bool {
    let Some(quoted) = local.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else {
        let is_atom_text = |c: char| !c.is_ascii_control() && !" \"(),:;<>@[\\]".contains(c);
        return local.split('.').all(|atom| !atom.is_empty() && atom.chars().all(is_atom_text));
    };
    let mut escaped = false;
    quoted.chars().all(|c| {
        let allowed = !c.is_ascii_control() && (escaped || c != '"');
        escaped = !escaped && c == '\\';
        allowed
    }) && !escaped
}

pub fn is_hostname(text: &str) -> bool {
    let is_encoded = |label: &str| label.get(..4).is_some_and(|p| p.eq_ignore_ascii_case("xn--"));
    if !text.is_ascii() || text.split('.').any(is_encoded) {
        // Nothing longer can encode to 253 bytes, and encoding is quadratic.
        return text.len() <= 1024 && is_international(text);
    }
    text.len() <= 253
        && text.split('.').all(|label| {
            (1..=63).contains(&label.len())
                && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
                && !label.starts_with('-')
                && !label.ends_with('-')
        })
}

fn is_international(text: &str) -> bool {
    let (idna, bytes) = (Uts46::new(), text.as_bytes());
    let (decoded, outcome) = idna.to_unicode(bytes, AsciiDenyList::STD3, Hyphens::Check);
    outcome.is_ok()
        && idna.to_ascii(bytes, AsciiDenyList::STD3, Hyphens::Check, DnsLength::Verify).is_ok()
        && decoded.split('.').all(keeps_context_rules)
}

/// The exceptions and contextual rules of RFC 5892, which UTS 46 leaves out.
fn keeps_context_rules(label: &str) -> bool {
    let characters: Vec<char> = label.chars().collect();
    let is_japanese = |c| matches!(c, '\u{3041}'..='\u{30FA}' | '\u{3400}'..='\u{9FFF}' | '\u{20000}'..='\u{323AF}');
    characters.iter().enumerate().all(|(at, &character)| {
        let (before, after) = (characters[..at].last(), characters.get(at + 1));
        match character {
            '\u{B7}' => before == Some(&'l') && after == Some(&'l'),
            '\u{375}' => matches!(after, Some('\u{370}'..='\u{3FF}' | '\u{1F00}'..='\u{1FFF}')),
            '\u{5F3}' | '\u{5F4}' => matches!(before, Some('\u{591}'..='\u{5F4}')),
            '\u{30FB}' => label.contains(is_japanese),
            '\u{660}'..='\u{669}' => !label.contains(|c| matches!(c, '\u{6F0}'..='\u{6F9}')),
            '\u{640}'
            | '\u{7FA}'
            | '\u{302E}'
            | '\u{302F}'
            | '\u{3031}'..='\u{3035}'
            | '\u{303B}' => false,
            _ => true,
        }
    })
}
