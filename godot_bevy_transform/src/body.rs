//! Physics bodies whose node does not simply stay where it is put.

use godot::{
    classes::{
        AnimatableBody2D, AnimatableBody3D, PhysicsServer2D, PhysicsServer3D, RigidBody2D,
        RigidBody3D, physics_server_2d, physics_server_3d,
    },
    prelude::*,
};

pub(crate) trait Body {
    /// Has `edit` change the node, and moves the body with it.
    fn write(&mut self, merges: bool, is_in_step: bool, edit: &mut dyn FnMut());

    /// Calls `restore` if physics has put the node back to before the last write.
    fn prepare_read(&mut self, _restore: &mut dyn FnMut()) {}
}

pub(crate) struct Rigid<T: GodotClass>(pub Gd<T>);

/// With `sync_to_physics`, every setter sends the node's transform to physics and then takes it
/// back, so a second setter would cancel the first.
pub(crate) struct Animated<T: GodotClass> {
    node: Gd<T>,
    /// It was written between two steps, so the next begins by setting it to the last one's result.
    is_ahead: bool,
}

impl<T: GodotClass> Animated<T> {
    pub fn new(node: Gd<T>) -> Self {
        Self {
            node,
            is_ahead: false,
        }
    }
}

macro_rules! bodies {
    ($rigid:ty, $animated:ty, $server:ty, $state:expr) => {
        impl Body for Rigid<$rigid> {
            fn write(&mut self, merges: bool, is_in_step: bool, edit: &mut dyn FnMut()) {
                let (node, mut server) = (&mut self.0, <$server>::singleton());
                // Between steps the node lags its body by one, and writing that back would undo it.
                if merges && !is_in_step && node.is_inside_tree() && !node.is_freeze_enabled() {
                    // Sends the body what a script has just done to the node.
                    node.force_update_transform();
                    if let Ok(simulated) = server.body_get_state(node.get_rid(), $state).try_to() {
                        node.set_global_transform(simulated);
                    }
                }
                edit();
                // Godot misses the move of a 2D node whose global transform nobody has read.
                if node.is_inside_tree() {
                    server.body_set_state(
                        node.get_rid(),
                        $state,
                        &node.get_global_transform().to_variant(),
                    );
                }
            }
        }

        impl Body for Animated<$animated> {
            fn write(&mut self, _: bool, is_in_step: bool, edit: &mut dyn FnMut()) {
                if !self.node.is_sync_to_physics_enabled() || !self.node.is_inside_tree() {
                    return edit();
                }
                self.quietly(edit);
                let target = self.node.get_global_transform().to_variant();
                <$server>::singleton().body_set_state(self.node.get_rid(), $state, &target);
                self.is_ahead = !is_in_step;
            }

            fn prepare_read(&mut self, restore: &mut dyn FnMut()) {
                if std::mem::take(&mut self.is_ahead) {
                    self.quietly(restore);
                }
            }
        }

        impl Animated<$animated> {
            fn quietly(&mut self, edit: &mut dyn FnMut()) {
                let notifies = self.node.is_local_transform_notification_enabled();
                self.node.set_notify_local_transform(false);
                edit();
                self.node.set_notify_local_transform(notifies);
            }
        }
    };
}

bodies!(
    RigidBody2D,
    AnimatableBody2D,
    PhysicsServer2D,
    physics_server_2d::BodyState::TRANSFORM
);
bodies!(
    RigidBody3D,
    AnimatableBody3D,
    PhysicsServer3D,
    physics_server_3d::BodyState::TRANSFORM
);
