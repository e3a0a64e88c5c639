//! The values of `format` that are asserted. Any other is an annotation.

mod hosts;
mod times;

use std::net::{Ipv4Addr, Ipv6Addr};

use referencing::{Iri, IriRef, Uri, UriRef};

#[derive(Debug)]
pub struct Format {
    pub name: &'static str,
    /// Shown beside a violation, since a model can copy an example more surely than a standard.
    pub example: &'static str,
    test: fn(&str) -> bool,
}

const fn format(name: &'static str, example: &'static str, test: fn(&str) -> bool) -> Format {
    Format { name, example, test }
}

static FORMATS: [Format; 19] = [
    format("date", "YYYY-MM-DD", times::is_date),
    format("time", "hh:mm:ssZ", times::is_time),
    format("date-time", "YYYY-MM-DDThh:mm:ssZ", times::is_date_time),
    format("duration", "P3DT4H30M", times::is_duration),
    format("email", "name@example.com", |text| text.is_ascii() && hosts::is_email(text)),
    format("idn-email", "name@example.com", hosts::is_email),
    format("hostname", "www.example.com", |text| text.is_ascii() && hosts::is_hostname(text)),
    format("idn-hostname", "www.example.com", hosts::is_hostname),
    format("ipv4", "192.0.2.1", |text| text.parse::<Ipv4Addr>().is_ok()),
    format("ipv6", "2001:db8::1", |text| text.parse::<Ipv6Addr>().is_ok()),
    format("uri", "https://example.com/a", |text| Uri::parse(text).is_ok()),
    format("uri-reference", "../a#b", |text| UriRef::parse(text).is_ok()),
    format("iri", "https://example.com/a", |text| Iri::parse(text).is_ok()),
    format("iri-reference", "../a#b", |text| IriRef::parse(text).is_ok()),
    format("uri-template", "/users/{id}", is_uri_template),
    format("uuid", "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx", is_uuid),
    format("json-pointer", "/items/0", is_json_pointer),
    format("relative-json-pointer", "1/name", is_relative_json_pointer),
    format("regex", "^[a-z]+$", jsonschema_regex::is_valid_ecma_regex),
];

impl Format {
    pub fn named(name: &[u8]) -> Option<&'static Self> {
        FORMATS.iter().find(|format| format.name.as_bytes() == name)
    }

    /// No format has room for a lone surrogate.
    pub fn accepts(&self, string: &[u8]) -> bool {
        str::from_utf8(string).is_ok_and(self.test)
    }
}

fn is_uuid(text: &str) -> bool {
    let fits = |(at, byte): (usize, u8)| match at {
        8 | 13 | 18 | 23 => byte == b'-',
        _ => byte.is_ascii_hexdigit(),
    };
    text.len() == 36 && text.bytes().enumerate().all(fits)
}

fn is_json_pointer(text: &str) -> bool {
    (text.is_empty() || text.starts_with('/'))
        && text.split('~').skip(1).all(|escaped| escaped.starts_with(['0', '1']))
}

fn is_relative_json_pointer(text: &str) -> bool {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let levels = &text[..text.len() - rest.len()];
    (levels == "0" || levels.starts_with(|c| c != '0')) && (rest == "#" || is_json_pointer(rest))
}

/// RFC 6570.
fn is_uri_template(text: &str) -> bool {
    let is_literal =
        |part: &str| !part.contains(|c: char| c.is_control() || " \"<>\\^`|}".contains(c));
    let is_escape = |after: &str| after.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    let mut parts = text.split('{');
    text.split('%').skip(1).all(is_escape)
        && parts.next().is_some_and(is_literal)
        && parts.all(|part| {
            part.split_once('}').is_some_and(|(expression, literal)| {
                let list = expression.strip_prefix(|c| "+#./;?&=,!@|".contains(c));
                list.unwrap_or(expression).split(',').all(is_variable) && is_literal(literal)
            })
        })
}

fn is_variable(text: &str) -> bool {
    let is_length = |digits: &str| {
        digits.starts_with(|c| matches!(c, '1'..='9'))
            && digits.parse().is_ok_and(|n: u16| n < 10_000)
    };
    let is_word = |word: &str| {
        !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '%')
    };
    match text.split_once(':') {
        Some((name, length)) => is_length(length) && name.split('.').all(is_word),
        None => text.strip_suffix('*').unwrap_or(text).split('.').all(is_word),
    }
}
