//! The conversions that a mapping gets without `with` and `into`.

use bevy_math::{Quat, Vec2, Vec3};
use godot::prelude::*;

use crate::basics::{
    math::{IntoBevy, IntoGodot},
    resource_handle::GodotResourceHandle,
};

#[diagnostic::on_unimplemented(
    message = "a `{G}` property does not convert to a `{Self}` field by itself",
    note = "add `with = path`, naming a `fn({G}) -> {Self}`"
)]
pub trait FromProperty<G> {
    fn from_property(value: G) -> Self;
}

#[diagnostic::on_unimplemented(
    message = "a `{Self}` field does not convert to a `{G}` property by itself",
    note = "add `with = path`, and for a live field also `into = path`"
)]
pub trait ToProperty<G> {
    fn to_property(self) -> G;
}

impl<T> FromProperty<T> for T {
    fn from_property(value: T) -> T {
        value
    }
}

impl<T> ToProperty<T> for T {
    fn to_property(self) -> T {
        self
    }
}

/// A type that Godot cannot store, but has a counterpart for.
pub trait BevyValue {
    type Property;
}

macro_rules! counterparts {
    ($($bevy:ty: $godot:ty, |$value:ident| $from:expr, $to:expr;)*) => {$(
        impl FromProperty<$godot> for $bevy {
            fn from_property($value: $godot) -> Self {
                $from
            }
        }

        impl ToProperty<$godot> for $bevy {
            fn to_property(self) -> $godot {
                let $value = self;
                $to
            }
        }
    )*};
}

counterparts! {
    String: GString, |it| Self::from(&it), GString::from(&it);
    String: StringName, |it| it.to_string(), StringName::from(&it);
    Vec2: Vector2, |it| it.into_bevy(), it.into_godot();
    Vec3: Vector3, |it| it.into_bevy(), it.into_godot();
    Quat: Quaternion, |it| it.into_bevy(), it.into_godot();
}

impl<T: Inherits<Resource>> FromProperty<Option<Gd<T>>> for Option<GodotResourceHandle<T>> {
    fn from_property(resource: Option<Gd<T>>) -> Self {
        resource.map(GodotResourceHandle::new)
    }
}

impl<T: Inherits<Resource>> ToProperty<Option<Gd<T>>> for Option<GodotResourceHandle<T>> {
    fn to_property(self) -> Option<Gd<T>> {
        self?.get()
    }
}

impl BevyValue for String {
    type Property = GString;
}

impl BevyValue for Vec2 {
    type Property = Vector2;
}

impl BevyValue for Vec3 {
    type Property = Vector3;
}

impl BevyValue for Quat {
    type Property = Quaternion;
}

impl<T: Inherits<Resource>> BevyValue for Option<GodotResourceHandle<T>> {
    type Property = Option<Gd<T>>;
}
