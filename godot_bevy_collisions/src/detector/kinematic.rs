//! How kinematic bodies move. This file is compiled for 2D and for 3D.

use godot::prelude::*;
use godot_bevy_core::NewEntity;

use super::{Body, Matrix, Server, Vector, is_godot_physics, server, turn};
use crate::movers::Mover;

pub(crate) fn open_mover<C: Inherits<Body>>(node: &Gd<C>, entity: &mut NewEntity) -> Option<Mover> {
    let (body, physics) = (node.upcast_ref::<Body>().get_rid(), Server::singleton());
    let mut last = None;
    let has_stayed = move || {
        let place = is_kinematic(&physics, body).then(|| {
            let place = physics.body_get_state(body, server::BodyState::TRANSFORM);
            place.to::<Matrix>()
        });
        std::mem::replace(&mut last, place) == place && place.is_some()
    };
    Some(Mover::new(node.instance_id_unchecked(), has_stayed, entity))
}

pub(super) fn is_kinematic(physics: &Server, body: Rid) -> bool {
    physics.body_get_mode(body) == server::BodyMode::KINEMATIC
}

/// What the last physics step has done to `other`, if that is a kinematic body that has moved.
/// A survey then finds it at its new place.
pub(super) fn kinematic_motion(other: InstanceId, delta: real) -> Option<Matrix> {
    let body = Gd::<Body>::try_from_instance_id(other).ok()?.get_rid();
    let mut physics = Server::singleton();
    let is_kinematic = is_kinematic(&physics, body);
    let Some(state) = is_kinematic.then(|| physics.body_get_direct_state(body))? else {
        // It has left the space, so nothing shows that it was really there.
        return Some(Matrix::IDENTITY);
    };
    let (step, turn) = (state.get_linear_velocity() * delta, turn(&state, delta));
    if step == Vector::ZERO && turn == Matrix::IDENTITY {
        return None;
    }
    let mut pivot = state.get_transform().origin;
    if is_godot_physics() {
        // Queries go by its bounds from before it turned, until something about it is set.
        let mask = physics.body_get_collision_mask(body);
        physics.body_set_collision_mask(body, mask);
    } else {
        pivot += state.get_center_of_mass();
    }
    Some(turn.translated(pivot) * Matrix::IDENTITY.translated(step - pivot))
}
