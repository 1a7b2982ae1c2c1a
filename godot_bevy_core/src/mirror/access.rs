//! Reaching nodes from systems.

use bevy_ecs::{prelude::*, system::SystemParam};
use godot::{meta::ClassId, prelude::*};

use super::{GodotNodeHandle, node_cache::NodeCache};
use crate::basics::report;

/// A system parameter that turns handles into nodes, and keeps its system on the main thread.
///
/// ```
/// # use bevy_ecs::prelude::*;
/// # use godot::prelude::*;
/// # use godot_bevy_core::prelude::*;
/// fn spin(godot: GodotAccess, nodes: Query<&GodotNodeHandle, IsA<Node2D>>) -> Result {
///     for &handle in &nodes {
///         godot.get::<Node2D>(handle)?.rotate(0.1);
///     }
///     Ok(())
/// }
/// ```
///
/// With no engine, as under `cargo test`, every node reads as freed.
#[derive(SystemParam)]
pub struct GodotAccess<'w> {
    cache: NonSend<'w, NodeCache>,
}

impl GodotAccess<'_> {
    /// The node, unless it has been freed or is not a `T`.
    #[inline]
    pub fn try_get<T: Inherits<Node>>(&self, handle: GodotNodeHandle) -> Option<Gd<T>> {
        self.cache.get(handle.instance_id())
    }

    /// Lends the node to `action`, unless it has been freed or is not a `T`.
    ///
    /// This saves [`try_get`](Self::try_get)'s copy of the `Gd`, which costs as much as a getter.
    #[inline]
    pub fn with<T: Inherits<Node>, R>(
        &self,
        handle: GodotNodeHandle,
        action: impl FnOnce(&mut Gd<T>) -> R,
    ) -> Option<R> {
        self.cache.lend(handle.instance_id(), action)
    }

    /// The node, or why it cannot be had.
    #[inline]
    pub fn get<T: Inherits<Node>>(
        &self,
        handle: GodotNodeHandle,
    ) -> Result<Gd<T>, NodeAccessError> {
        self.try_get(handle).ok_or_else(|| {
            let expected = T::class_id();
            match self.try_get::<Node>(handle) {
                Some(node) => NodeAccessError::WrongClass {
                    expected,
                    found: report::describe(&node),
                },
                None => NodeAccessError::Freed { expected, handle },
            }
        })
    }
}

/// Why [`GodotAccess::get`] found no node.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum NodeAccessError {
    /// The node no longer exists.
    #[error("the {expected} with id {} was freed; use `try_get` if that is expected", handle.instance_id())]
    Freed {
        /// The class that was asked for.
        expected: ClassId,
        /// The handle that was given.
        handle: GodotNodeHandle,
    },
    /// The node is of another class.
    #[error("wrong class: {found} is not a {expected}; filter the query with `IsA<{expected}>`")]
    WrongClass {
        /// The class that was asked for.
        expected: ClassId,
        /// The node's class and path.
        found: String,
    },
}
