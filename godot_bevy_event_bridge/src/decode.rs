//! Strict conversion of what scripts send.

use std::any::TypeId;

use godot::prelude::*;

/// Converts `value` only if it has exactly the right type, and is in range.
///
/// This is `Variant::try_to`, except that a float too large for an `f32` does not become infinite.
#[inline]
pub fn decode<T: FromGodot>(value: &Variant) -> Option<T> {
    if TypeId::of::<T::Via>() == TypeId::of::<f32>() {
        let wide = value.try_to::<f64>().ok()?;
        if wide.is_finite() && (wide as f32).is_infinite() {
            return None;
        }
    }
    value.try_to().ok()
}
