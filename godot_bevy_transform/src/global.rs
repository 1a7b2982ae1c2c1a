//! Where nodes are in their world.

use bevy_ecs::{entity_disabling::Disabled, prelude::*, system::SystemParam};
use bevy_transform::prelude::*;
use godot::prelude::*;
use godot_bevy_core::{GodotAccess, GodotNodeHandle};

use crate::convert::{affine_2d, affine_3d};

/// A system parameter that asks Godot for global transforms. It keeps its system on the main
/// thread, and does not conflict with a query for `&mut Transform`.
///
/// In a physics step, the answer reflects that step's physics and every `Transform` edit made before
/// the step. For the step's own edits too, chain [`write_transforms`](crate::write_transforms)
/// before your system. Bevy's `GlobalTransform` *component* is not kept up to date.
#[derive(SystemParam)]
pub struct GlobalTransforms<'w, 's> {
    godot: GodotAccess<'w>,
    handles: Query<'w, 's, &'static GodotNodeHandle, Allow<Disabled>>,
}

impl GlobalTransforms<'_, '_> {
    /// The global transform of the entity's node, if that is a `Node2D` or `Node3D` in the tree.
    pub fn get(&self, entity: Entity) -> Option<GlobalTransform> {
        let handle = *self.handles.get(entity).ok()?;
        let affine = if let Some(node) = self.godot.try_get::<Node2D>(handle) {
            node.is_inside_tree()
                .then(|| affine_2d(node.get_global_transform()))
        } else {
            let node = self.godot.try_get::<Node3D>(handle)?;
            node.is_inside_tree()
                .then(|| affine_3d(node.get_global_transform()))
        };
        affine.map(GlobalTransform::from)
    }
}
