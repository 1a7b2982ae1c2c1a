//! Lets a script leave an event's payload out. gdext allows no default for a bare `Variant`.

use godot::{
    meta::{GodotImmutable, conv::ByValue, shape::GodotShape},
    prelude::*,
};

#[derive(Debug, Clone)]
pub(super) struct Payload(pub Variant);

impl Payload {
    pub fn none() -> Self {
        Self(Variant::nil())
    }
}

// SAFETY: gdext keeps and shares only the default, and null has nothing that could be changed.
#[allow(unsafe_code, reason = "gdext demands this trait of a default")]
unsafe impl GodotImmutable for Payload {}

impl GodotConvert for Payload {
    type Via = Variant;

    fn godot_shape() -> GodotShape {
        Variant::godot_shape()
    }
}

impl ToGodot for Payload {
    type Pass = ByValue;

    fn to_godot(&self) -> Variant {
        self.0.clone()
    }
}

impl FromGodot for Payload {
    #[inline]
    fn try_from_godot(value: Variant) -> Result<Self, ConvertError> {
        Ok(Self(value))
    }
}
