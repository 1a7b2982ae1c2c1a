//! Where nodes are in their world.

use bevy_ecs::{prelude::*, system::SystemParam};
use bevy_transform::prelude::*;
use godot::{classes::Control, prelude::*};
use godot_bevy_core::{GodotAccess, GodotNodeHandle, IncludeDisabled};

use crate::spatial::Spatial;

/// A system parameter that asks Godot for global transforms. It keeps its system on the main
/// thread, and does not conflict with a query for `&mut Transform`.
///
/// The `GlobalTransform` component is cheaper, and is as of the last sync. This also sees what has
/// been done to the nodes since then, but no `Transform` edit that is still to be written.
#[derive(SystemParam)]
pub struct GlobalTransforms<'w, 's> {
    godot: GodotAccess<'w>,
    handles: Query<'w, 's, &'static GodotNodeHandle, IncludeDisabled>,
}

impl GlobalTransforms<'_, '_> {
    /// The global transform of the entity's node, if that has one and is in the tree.
    pub fn get(&self, entity: Entity) -> Option<GlobalTransform> {
        let handle = *self.handles.get(entity).ok()?;
        self.of::<Node2D>(handle)
            .or_else(|| self.of::<Node3D>(handle))
            .or_else(|| self.of::<Control>(handle))
    }

    fn of<N: Spatial>(&self, handle: GodotNodeHandle) -> Option<GlobalTransform> {
        N::global(self.godot.try_get::<N>(handle)?.upcast_ref::<N>())
    }
}
