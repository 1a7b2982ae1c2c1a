//! Says what a script sent, briefly and without running any of its code.

use godot::{global::type_string, prelude::*};

const MOST_ENTRIES: usize = 8;
const MOST_CHARS: usize = 60;

/// A value's type and the start of its contents, for a message.
pub fn describe(value: &Variant) -> String {
    let (entries, len): (Vec<_>, _) = if let Ok(array) = value.try_to::<AnyArray>() {
        let entries = array.iter_shared().map(|element| shallow(&element));
        (entries.take(MOST_ENTRIES).collect(), array.len())
    } else if let Ok(dictionary) = value.try_to::<AnyDictionary>() {
        let entries = dictionary.iter_shared();
        let entries = entries.map(|(key, value)| format!("{}: {}", shallow(&key), shallow(&value)));
        (entries.take(MOST_ENTRIES).collect(), dictionary.len())
    } else {
        return shallow(value);
    };
    let rest = if len > entries.len() { ", …" } else { "" };
    format!("{} ({}{rest})", shallow(value), entries.join(", "))
}

/// Does not look into containers, which may be huge or contain themselves.
fn shallow(value: &Variant) -> String {
    let kind = value.get_type();
    let type_name = type_string(kind.ord().into());
    match kind {
        VariantType::NIL => "null".into(),
        VariantType::OBJECT => match value.try_to::<Gd<Object>>() {
            Ok(object) => format!("a {}", object.get_class()),
            Err(_) => "a freed object".into(),
        },
        _ if kind.ord() >= VariantType::CALLABLE.ord() => type_name.to_string(),
        _ => {
            let text = value.stringify();
            let start: String = text.chars().iter().take(MOST_CHARS).collect();
            let rest = if text.len() > MOST_CHARS { "…" } else { "" };
            format!("{type_name} `{}{rest}`", start.escape_debug())
        }
    }
}
