//! Physics bodies whose node does not simply stay where it is put.
//!
//! Physics runs at the end of a step, and tells the nodes at the start of the next. In between, a
//! body is one step ahead of its node.

use godot::{
    classes::{
        AnimatableBody2D, AnimatableBody3D, CharacterBody2D, CharacterBody3D, Engine,
        PhysicsServer2D, PhysicsServer3D, RigidBody2D, RigidBody3D, physics_server_2d,
        physics_server_3d,
    },
    prelude::*,
};

pub(crate) trait Body {
    /// Has `edit` change the node, and moves the body with it. If `keeps_motion`, the body stays as
    /// far ahead of the node as it was.
    ///
    /// Returns whether the next step will begin by putting the node back.
    fn write(&mut self, _keeps_motion: bool, edit: &mut dyn FnMut()) -> bool {
        edit();
        false
    }

    /// Calls `restore`, unknown to physics, if that has put the node back to before the last write.
    fn undo_setback(&mut self, _restore: &mut dyn FnMut()) {}

    /// Whether the last thing that moved the node was `move_and_slide`.
    fn has_slid(&self) -> bool {
        false
    }
}

pub(crate) struct Rigid<T: GodotClass>(pub Gd<T>);

/// With `sync_to_physics`, every setter sends the node's transform to physics and then takes it
/// back, so a second setter would cancel the first.
pub(crate) struct Animated<T: GodotClass>(pub Gd<T>);

pub(crate) struct Character<T: GodotClass>(pub Gd<T>);

/// Whether physics has told the nodes of its last step. During a pause it tells nothing.
pub(crate) fn are_nodes_current(tree: &SceneTree) -> bool {
    Engine::singleton().is_in_physics_frame() && !tree.is_paused()
}

macro_rules! bodies {
    ($matrix:ty, $server:ty, $state:expr, $rigid:ty, $animated:ty, $character:ty) => {
        impl Matrix for $matrix {
            fn of_body(body: Rid) -> Self {
                let state = <$server>::singleton().body_get_state(body, $state);
                state.try_to().unwrap_or_default()
            }

            fn is_at(&self, body: Rid) -> bool {
                let distance = self.origin.distance_to(Self::of_body(body).origin);
                distance < 1e-4 * self.origin.length().max(1.0)
            }

            fn send_to(self, body: Rid) {
                <$server>::singleton().body_set_state(body, $state, &self.to_variant());
            }

            fn carried(mut self, from: Self, to: Self) -> Self {
                let origin = self.origin + (to.origin - from.origin);
                let [from, to] = [from, to].map(|it| Self {
                    origin: Default::default(),
                    ..it
                });
                if from != to {
                    self = to * from.affine_inverse() * self;
                }
                Self { origin, ..self }
            }
        }

        impl Body for Rigid<$rigid> {
            fn write(&mut self, keeps_motion: bool, edit: &mut dyn FnMut()) -> bool {
                let node: &mut $rigid = &mut self.0;
                if !node.is_inside_tree() {
                    edit();
                    return false;
                }
                let (body, is_frozen) = (node.get_rid(), node.is_freeze_enabled());
                let is_behind = !are_nodes_current(&node.get_tree());
                let lead = (keeps_motion && is_behind && !is_frozen).then(|| {
                    // Sends the body what a script has just done to the node.
                    node.force_update_transform();
                    (<$matrix>::of_body(body), node.get_global_transform())
                });
                edit();
                // Godot misses the move of a 2D node whose global transform nobody has read.
                let placed = node.get_global_transform();
                node.force_update_transform();
                let ahead = lead.map(|(simulated, before)| simulated.carried(before, placed));
                (ahead.filter(|it| it.is_finite()).unwrap_or(placed)).send_to(body);
                is_behind && is_frozen
            }

            fn undo_setback(&mut self, restore: &mut dyn FnMut()) {
                let node = &mut self.0;
                if node.is_inside_tree()
                    && node.is_freeze_enabled()
                    && node.get_global_transform().is_at(node.get_rid())
                {
                    let notifies = node.is_transform_notification_enabled();
                    node.set_notify_transform(false);
                    restore();
                    node.set_notify_transform(notifies);
                }
            }
        }

        impl Body for Animated<$animated> {
            fn write(&mut self, _: bool, edit: &mut dyn FnMut()) -> bool {
                if !self.0.is_sync_to_physics_enabled() || !self.0.is_inside_tree() {
                    edit();
                    return false;
                }
                self.quietly(edit);
                self.0.get_global_transform().send_to(self.0.get_rid());
                !are_nodes_current(&self.0.get_tree())
            }

            fn undo_setback(&mut self, restore: &mut dyn FnMut()) {
                let node = &self.0;
                if node.is_inside_tree() && node.get_global_transform().is_at(node.get_rid()) {
                    self.quietly(restore);
                }
            }
        }

        impl Animated<$animated> {
            fn quietly(&mut self, edit: &mut dyn FnMut()) {
                let notifies = self.0.is_local_transform_notification_enabled();
                self.0.set_notify_local_transform(false);
                edit();
                self.0.set_notify_local_transform(notifies);
            }
        }

        impl Body for Character<$character> {
            fn has_slid(&self) -> bool {
                let node: &$character = &self.0;
                let slide =
                    node.get_real_velocity() * node.get_physics_process_delta_time() as real;
                node.is_inside_tree()
                    && (node.get_position_delta() - slide).length() < 0.01 * slide.length()
            }
        }
    };
}

trait Matrix {
    fn of_body(body: Rid) -> Self;

    /// To within the rounding between global and local.
    fn is_at(&self, body: Rid) -> bool;

    fn send_to(self, body: Rid);

    /// Moved and turned as `from` has to be to become `to`.
    fn carried(self, from: Self, to: Self) -> Self;
}

bodies!(
    Transform2D,
    PhysicsServer2D,
    physics_server_2d::BodyState::TRANSFORM,
    RigidBody2D,
    AnimatableBody2D,
    CharacterBody2D
);
bodies!(
    Transform3D,
    PhysicsServer3D,
    physics_server_3d::BodyState::TRANSFORM,
    RigidBody3D,
    AnimatableBody3D,
    CharacterBody3D
);
