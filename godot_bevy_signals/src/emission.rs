//! What a mapper gets.

use godot::prelude::*;
use godot_bevy_core::GodotNodeHandle;
use godot_bevy_event_bridge::decode;

/// One emission of a signal.
#[derive(Clone, Copy)]
pub struct Emission<'a>(pub(crate) &'a [&'a Variant]);

impl<'a> Emission<'a> {
    /// The argument at `index`, if there is one and it is exactly a `T`.
    #[inline]
    pub fn arg<T: FromGodot>(&self, index: usize) -> Option<T> {
        decode(self.0.get(index)?)
    }

    /// A handle to the argument at `index`, if that is a node. An event cannot hold a `Gd`.
    pub fn node(&self, index: usize) -> Option<GodotNodeHandle> {
        self.arg::<Gd<Node>>(index).map(GodotNodeHandle::new)
    }

    /// All the arguments.
    pub fn args(&self) -> &'a [&'a Variant] {
        self.0
    }
}
