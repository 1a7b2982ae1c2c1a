//! Calling a node's methods with one check each.

#![allow(
    clippy::mut_from_ref,
    reason = "it mistakes a `&&mut` that ouroboros generates"
)]

use godot::{
    obj::{Bounds, bounds::DeclEngine},
    prelude::*,
};
use ouroboros::self_referencing;

/// An engine class, such as `Node2D`.
pub trait EngineClass: GodotClass + Bounds<Declarer = DeclEngine> {}

impl<T: GodotClass + Bounds<Declarer = DeclEngine>> EngineClass for T {}

/// A `Gd` for an object whose methods are called in every frame.
///
/// gdext checks that an object is alive when its `Gd` is dereferenced, and again in the method.
/// This keeps the reference, which leaves the method's check and saves a third of a getter's time.
/// As with a `Gd`, using a freed object panics.
pub struct HeldNode<T: EngineClass>(State<T>);

enum State<T: EngineClass> {
    /// Most nodes are never used, and get no allocation.
    Unused(Gd<T>),
    Used(InstanceId, Dereferenced<T>),
}

#[self_referencing]
struct Dereferenced<T: EngineClass> {
    pointer: Gd<T>,
    #[borrows(mut pointer)]
    object: &'this mut T,
}

impl<T: EngineClass> HeldNode<T> {
    /// Holds `object`.
    pub fn new(object: Gd<T>) -> Self {
        Self(State::Unused(object))
    }

    /// The object's id, even if it has been freed.
    #[inline]
    pub fn instance_id(&self) -> InstanceId {
        match &self.0 {
            State::Unused(pointer) => pointer.instance_id_unchecked(),
            State::Used(id, _) => *id,
        }
    }

    /// The object.
    #[inline]
    pub fn get(&mut self) -> &mut T {
        if let State::Unused(pointer) = &self.0 {
            self.0 = dereference(pointer);
        }
        match &mut self.0 {
            State::Unused(pointer) => pointer.upcast_mut(),
            State::Used(_, held) => held.with_object_mut(|object| &mut **object),
        }
    }
}

#[cold]
fn dereference<T: EngineClass>(pointer: &Gd<T>) -> State<T> {
    let held = Dereferenced::new(pointer.clone(), |pointer| pointer.upcast_mut());
    State::Used(pointer.instance_id_unchecked(), held)
}
