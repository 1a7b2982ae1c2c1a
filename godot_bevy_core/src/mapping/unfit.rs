//! Stands in for the property of a field that Godot cannot store, so that the class around it
//! compiles, and [`Storable`] gives the only error. No program that runs has one.

use std::marker::PhantomData;

use godot::{
    meta::shape::GodotShape,
    prelude::*,
    register::property::{Export, Var},
};

use super::{
    Exported, FromProperty, Select, ToProperty,
    probe::{COUNTERPART, NATIVE, UNFIT},
};

#[diagnostic::on_unimplemented(
    message = "Godot cannot store a `{T}`",
    label = "no property has this type",
    note = "export it as another type, with `as = Type, with = path`, or leave `export` out"
)]
pub trait Storable<T> {}

#[diagnostic::do_not_recommend]
impl<T> Storable<T> for Select<NATIVE> {}

#[diagnostic::do_not_recommend]
impl<T> Storable<T> for Select<COUNTERPART> {}

pub const fn require_storable<T, S: Storable<T>>() {}

pub struct Unfit<T>(PhantomData<fn() -> T>);

impl<T> Exported<T> for Select<UNFIT> {
    type Property = Unfit<T>;
}

impl<T> Default for Unfit<T> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<T> Clone for Unfit<T> {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl<T> PartialEq for Unfit<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<T> GodotConvert for Unfit<T> {
    type Via = bool;

    fn godot_shape() -> GodotShape {
        bool::godot_shape()
    }
}

impl<T> Var for Unfit<T> {
    type PubType = bool;

    fn var_get(_: &Self) -> bool {
        false
    }

    fn var_set(_: &mut Self, _: bool) {}

    fn var_pub_get(_: &Self) -> bool {
        false
    }

    fn var_pub_set(_: &mut Self, _: bool) {}
}

impl<T> Export for Unfit<T> {}

#[diagnostic::do_not_recommend]
impl<T> FromProperty<Unfit<T>> for T {
    fn from_property(_: Unfit<T>) -> Self {
        unreachable!("`Storable` has refused the field")
    }
}

#[diagnostic::do_not_recommend]
impl<T> ToProperty<Unfit<T>> for T {
    fn to_property(self) -> Unfit<T> {
        Unfit::default()
    }
}
