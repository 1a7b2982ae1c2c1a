//! Finds what touches what, and what is near.
//!
//! At the end of each physics step, the baked areas and the mirrored areas and bodies are put into an
//! [`Index`]. Each detector looks its neighbours up there, and has their [`shapes`] tested. Static
//! bodies and maps are asked of Godot's physics space.

mod d2;
mod d3;
mod detecting;
mod gathering;
mod grid;
mod index;
mod neighbors;
mod probe;
mod shapes;

use bevy_app::App;
use bevy_ecs::{prelude::*, system::SystemState};
use godot_bevy_collisions::report_overlaps;
use godot_bevy_core::{GodotHost, MirrorAppExt};
use godot_bevy_transform::propagate_transforms;

use crate::crowds::Crowds;
use detecting::Detecting;
pub(crate) use godot_bevy_transform::{affine_2d, affine_3d};
pub(crate) use index::Index;
use index::{HasReaders, Landmarks};
pub use neighbors::{Neighbor, NeighborLayers, Neighbors};
pub(crate) use shapes::{Area, Body, Piece};

pub(crate) fn install(app: &mut App) {
    app.add_node_table(d2::solids::Solid::open)
        .add_node_table(d3::solids::Solid::open);
}

pub(crate) fn end_step(world: &mut World, detecting: &mut SystemState<Detecting>) {
    let is_paused = world.non_send::<GodotHost>().tree().is_paused();
    let mut detecting = detecting
        .get_mut(world)
        .expect("the plugin has added all of it");
    if let Some(overlaps) = detecting.run(is_paused) {
        report_overlaps(world, overlaps);
    }
}

pub(crate) fn update_without_engine(world: &mut World, landmarks: &mut SystemState<Landmarks>) {
    if !world.contains_resource::<HasReaders>() {
        return;
    }
    propagate_transforms(world);
    world.resource_scope(|world, mut index: Mut<Index>| {
        let landmarks = landmarks.get(world).expect("it has only queries");
        index
            .baked
            .rebuild(|tier| index::add_landmarks(tier, &landmarks));
    });
}

/// A system that is first run in the middle of a game must not find the index empty.
fn start_indexing(world: &mut World) {
    let is_first = !world.contains_resource::<HasReaders>();
    world.init_resource::<HasReaders>();
    if !is_first || !world.contains_resource::<Index>() {
        return;
    }
    if !world.contains_non_send::<Crowds>() {
        let mut landmarks = SystemState::new(world);
        return update_without_engine(world, &mut landmarks);
    }
    if let Ok(mut detecting) = SystemState::<Detecting>::new(world).get_mut(world) {
        detecting.run(true);
    }
}
