//! Where nodes are in their world.

use bevy_ecs::{prelude::*, system::SystemParam};
use bevy_transform::prelude::*;
use godot::prelude::*;
use godot_bevy_core::{GodotAccess, GodotNodeHandle, IncludeDisabled};

use crate::spatial::Spatial;

/// A system parameter that asks Godot for global transforms. It keeps its system on the main
/// thread, and does not conflict with a query for `&mut Transform`.
///
/// In a physics step, the answer reflects that step's physics and every `Transform` edit made before
/// the step. For the step's own edits too, chain [`write_transforms`](crate::write_transforms)
/// before your system.
///
/// A scheduled system can also just query `GlobalTransform`. This serves observers too.
#[derive(SystemParam)]
pub struct GlobalTransforms<'w, 's> {
    godot: GodotAccess<'w>,
    handles: Query<'w, 's, &'static GodotNodeHandle, IncludeDisabled>,
}

impl GlobalTransforms<'_, '_> {
    /// The global transform of the entity's node, if that is a `Node2D` or `Node3D` in the tree.
    pub fn get(&self, entity: Entity) -> Option<GlobalTransform> {
        let handle = *self.handles.get(entity).ok()?;
        match self.godot.try_get::<Node2D>(handle) {
            Some(node) => Spatial::global(&*node),
            None => Spatial::global(&*self.godot.try_get::<Node3D>(handle)?),
        }
    }
}
