//! Questions about a type that a blanket impl cannot answer, because it cannot say "or else".
//!
//! Going by the type's name would misread aliases and a game's own `Vec2`. But an inherent item
//! whose bounds fail gives way to a trait's.

use godot::register::property::Export;

use super::BevyValue;

pub(super) const UNFIT: u8 = 0;
pub(super) const NATIVE: u8 = 1;
pub(super) const COUNTERPART: u8 = 2;

pub struct Probe<'a, T>(pub &'a T);

impl<T: BevyValue> Probe<'_, T> {
    pub const HAS_COUNTERPART: bool = true;
}

impl<T: Export> Probe<'_, T> {
    pub const IS_NATIVE: bool = true;
}

impl<T: bevy_ecs::resource::Resource> Probe<'_, T> {
    pub const IS_RESOURCE: bool = true;
}

impl<T: Clone> Probe<'_, T> {
    pub fn copy(self) -> T {
        self.0.clone()
    }
}

pub trait Fallback<T>: Sized {
    const HAS_COUNTERPART: bool = false;
    const IS_NATIVE: bool = false;
    const IS_RESOURCE: bool = false;

    fn copy(self) -> T {
        unreachable!("whatever can be exported can be cloned")
    }
}

impl<T> Fallback<T> for Probe<'_, T> {}

/// The argument of [`Select`].
pub const fn select(has_counterpart: bool, is_native: bool) -> u8 {
    match (has_counterpart, is_native) {
        (true, _) => COUNTERPART,
        (false, true) => NATIVE,
        (false, false) => UNFIT,
    }
}

pub struct Select<const KIND: u8>;

/// The type of the property for a field of type `T`: its counterpart, or else itself.
pub trait Exported<T> {
    type Property;
}

impl<T: BevyValue> Exported<T> for Select<COUNTERPART> {
    type Property = T::Property;
}

impl<T> Exported<T> for Select<NATIVE> {
    type Property = T;
}
