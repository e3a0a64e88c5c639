//! From a call's name as it is written to the name of a tool.

use super::call::Call;
use super::formats::Formats;
use super::tools::Tools;
use crate::fix::{Kind, Span};

/// What Harmony and Kimi put before a name.
pub(super) const NAMESPACE: &str = "functions.";
/// Namespaces that models have learnt for tools in general. Any other may name another tool.
const GENERAL_NAMESPACES: [&[u8]; 4] = [b"functions", b"function", b"tools", b"default_api"];

/// Takes off a call's name what its format adds, or what has stuck to it.
pub(super) fn settle_name(call: &mut Call, span: Span, formats: Formats, tools: &Tools) {
    if tools.has(&call.name) && formats != Formats::KIMI {
        return;
    }
    let written = std::mem::take(&mut call.name);
    let is_usual = formats == Formats::KIMI || formats == Formats::HARMONY;
    let name = written.strip_prefix(NAMESPACE.as_bytes()).unwrap_or(&written);
    let name = without_number(name, b':').unwrap_or(name);
    if formats == Formats::KIMI {
        call.id = Some(written.clone());
    }
    let (namespace, last) = match name.iter().rposition(|byte| b".:/".contains(byte)) {
        Some(sign) => (&name[..sign], &name[sign + 1..]),
        None => (&name[..0], name),
    };
    let is_general = GENERAL_NAMESPACES.contains(&namespace);
    let header_words = ["json", "code", "commentary", "analysis"].map(str::as_bytes);
    let unfused =
        header_words.iter().fold(name, |name, word| name.strip_suffix(*word).unwrap_or(name));
    let readings = [
        (Some(name), Kind::MarkerVariant),
        // A client that allows no dot or colon in an id teaches the model `functions_f_0`.
        (
            written.strip_prefix(b"functions_").and_then(|rest| without_number(rest, b'_')),
            Kind::MarkerVariant,
        ),
        (written.strip_suffix(b".call").or(written.strip_suffix(b":")), Kind::MarkerVariant),
        ((formats == Formats::HARMONY).then_some(unfused), Kind::MarkerVariant),
        (Some(last), if is_general { Kind::MarkerVariant } else { Kind::GuessedName }),
    ];
    let known = readings
        .into_iter()
        .filter_map(|(name, kind)| name.zip(Some(kind)))
        .find(|(name, _)| tools.has(name));
    call.name = match known {
        Some((mended, kind)) if mended != name || !is_usual => {
            call.note(kind, span);
            mended.into()
        }
        _ if is_usual => name.into(),
        _ => written,
    };
}

fn without_number(name: &[u8], sign: u8) -> Option<&[u8]> {
    let last = name.iter().rposition(|byte| !byte.is_ascii_digit())?;
    (name[last] == sign && last + 1 < name.len()).then(|| &name[..last])
}
