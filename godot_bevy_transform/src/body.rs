//! Rigid bodies, whose true transform is the physics server's.

use godot::{
    classes::{
        PhysicsServer2D, PhysicsServer3D, RigidBody2D, RigidBody3D, physics_server_2d,
        physics_server_3d,
    },
    prelude::*,
};

pub(crate) trait RigidBody: Inherits<Node> {
    /// Moves the node to where the last physics step has left the body. Godot does so only at the
    /// start of the next step.
    fn pull(body: &mut Gd<Self>);

    /// Moves the body to where the node is. Godot misses the move of a 2D node whose global
    /// transform nobody has read since the last step.
    fn push(body: &Gd<Self>);
}

macro_rules! rigid_body {
    ($class:ty, $server:ty, $state:expr) => {
        impl RigidBody for $class {
            fn pull(body: &mut Gd<Self>) {
                if body.is_inside_tree() && !body.is_freeze_enabled() {
                    // Sends the body what a script has just done to the node.
                    body.force_update_transform();
                    let simulated = <$server>::singleton().body_get_state(body.get_rid(), $state);
                    if let Ok(simulated) = simulated.try_to() {
                        body.set_global_transform(simulated);
                    }
                }
            }

            fn push(body: &Gd<Self>) {
                if body.is_inside_tree() {
                    let placed = body.get_global_transform().to_variant();
                    <$server>::singleton().body_set_state(body.get_rid(), $state, &placed);
                }
            }
        }
    };
}

rigid_body!(
    RigidBody2D,
    PhysicsServer2D,
    physics_server_2d::BodyState::TRANSFORM
);
rigid_body!(
    RigidBody3D,
    PhysicsServer3D,
    physics_server_3d::BodyState::TRANSFORM
);
