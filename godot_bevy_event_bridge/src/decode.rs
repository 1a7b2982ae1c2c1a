//! Strict conversion of what scripts send.

use std::any::TypeId;

use godot::prelude::*;

/// Converts `value` only if it has exactly the right type, and is in range. A `String`, a
/// `StringName` and a `NodePath` count as one type.
///
/// Otherwise this is `Variant::try_to`, except that a float too large for an `f32` does not become
/// infinite.
#[inline]
pub fn decode<T: FromGodot>(value: &Variant) -> Option<T> {
    if TypeId::of::<T::Via>() == TypeId::of::<f32>() {
        let wide = value.try_to::<f64>().ok()?;
        if wide.is_finite() && (wide as f32).is_infinite() {
            return None;
        }
    }
    value.try_to().ok().or_else(|| decode_text(value))
}

#[inline(never)]
fn decode_text<T: FromGodot>(value: &Variant) -> Option<T> {
    use VariantType as Kind;
    let is_text = [Kind::STRING, Kind::STRING_NAME, Kind::NODE_PATH].contains(&value.get_type());
    let text = is_text.then(|| value.stringify())?;
    let converted = match T::godot_shape().variant_type() {
        Kind::STRING => text.to_variant(),
        Kind::STRING_NAME => StringName::from(&text).to_variant(),
        Kind::NODE_PATH => NodePath::from(&text).to_variant(),
        _ => return None,
    };
    converted.try_to().ok()
}
