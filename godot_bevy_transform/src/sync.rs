//! When edits travel. Every sync writes all of Bevy's; they differ in which nodes they read.

use std::mem::take;

use bevy_ecs::prelude::*;
use bevy_transform::prelude::*;
use godot::{classes::Engine, prelude::*};
use godot_bevy_core::{GodotHost, Mirrored, announce_moves};

use crate::{
    Teleport, TransformSync, anchors,
    body::are_nodes_current,
    exchange::{Changes, Checks, Rows, sync_entity},
    merge::same_bits,
    propagation::propagate_transforms,
    row::{Pending, Table},
    spatial::Spatial,
    state::{Import, SyncState, run_shared},
};

#[derive(Clone, Copy, PartialEq)]
enum Reads {
    /// Only the nodes that are written, or have a new parent.
    Written,
    Characters,
    /// Characters, and what either side has just moved.
    Moving,
    All,
    /// All, in a step that is not its frame's first.
    AllAgain,
}

/// The system that writes Bevy's edits of `Transform` to the nodes, and then updates
/// `GlobalTransform`.
///
/// The plugin runs it where it is needed. A game may add it between two systems of its own, so that
/// the second finds the nodes where the first has put them.
pub fn write_transforms(world: &mut World) {
    if world.contains_non_send::<SyncState>() {
        sync(world, Reads::Written);
    }
}

/// Tells `Transform` at once that a system has moved the entity's node, in any mode but `Off`.
pub fn sync_moved_node(world: &mut World, entity: Entity) {
    if world.contains_non_send::<SyncState>() {
        sync_entity(world, entity, Pending::Read);
    }
}

/// Whether the entity's position has an edit that is still to be written, and is no [`Teleport`].
pub fn has_unwritten_move(world: &mut World, entity: Entity) -> bool {
    fn has_move<N: Spatial>(world: &mut World, entity: Entity, transform: &Transform) -> bool {
        let mut table = world.get_non_send_mut::<Table<N>>();
        table
            .as_mut()
            .and_then(|it| it.row_mut(entity))
            .is_some_and(|row| {
                matches!(row.mode, TransformSync::TwoWay | TransformSync::ToGodot)
                    && row.link.has_bevy_move(transform)
            })
    }
    world.get::<Teleport>(entity).is_none()
        && world.get(entity).copied().is_some_and(|transform| {
            has_move::<Node2D>(world, entity, &transform)
                || has_move::<Node3D>(world, entity, &transform)
        })
}

/// Before the mirror, so that a new entity's parent is in its place.
pub(crate) fn begin_frame(world: &mut World) {
    let has_engine = world.contains_non_send::<GodotHost>();
    let is_in_step = has_engine && Engine::singleton().is_in_physics_frame();
    let mut state = world.non_send_mut::<SyncState>();
    (state.has_polled_step, state.has_stepped) = (is_in_step, is_in_step);
    sync(world, Reads::All);
}

pub(crate) fn before_steps(world: &mut World) {
    anchors::tidy(world);
    let clock = &mut world.non_send_mut::<SyncState>().into_inner().clock;
    clock.frame = clock.frame.saturating_add(1);
    sync(world, Reads::Written);
}

pub(crate) fn begin_step(world: &mut World) {
    let state = world.non_send_mut::<SyncState>().into_inner();
    state.clock.step = state.clock.step.wrapping_add(1);
    state.clock.is_in_fixed_schedules = true;
    if !take(&mut state.has_polled_step) {
        sync(world, Reads::AllAgain);
    }
}

/// Crates that interpolate `Transform` put back the last step's result in `FixedFirst`. They look
/// for other edits only before a frame's first step, and would undo what a later step has read.
pub(crate) fn redo_imports(world: &mut World) {
    let imports = take(&mut world.non_send_mut::<SyncState>().imports);
    for Import {
        entity,
        before,
        after,
    } in imports
    {
        let Some(mut transform) = world.get_mut::<Transform>(entity) else {
            continue;
        };
        let mut redone = *transform;
        if redone.translation == before.translation {
            redone.translation = after.translation;
        }
        if same_bits(redone.rotation, before.rotation) {
            redone.rotation = after.rotation;
        }
        if redone.scale == before.scale {
            redone.scale = after.scale;
        }
        transform.set_if_neq(redone);
    }
}

pub(crate) fn end_step(world: &mut World) {
    sync(world, Reads::Characters);
    world
        .non_send_mut::<SyncState>()
        .clock
        .is_in_fixed_schedules = false;
}

/// After `AfterFixedMainLoop`, where interpolation would overwrite what is read.
pub(crate) fn before_update(world: &mut World) {
    let reads = match world.non_send::<SyncState>().has_stepped {
        true => Reads::Moving,
        false => Reads::Written,
    };
    sync(world, reads);
}

fn sync(world: &mut World, reads: Reads) {
    if !world.contains_non_send::<GodotHost>() {
        return propagate_transforms(world);
    }
    let reads_all = matches!(reads, Reads::All | Reads::AllAgain);
    let state = world.non_send_mut::<SyncState>().into_inner();
    state.clock.has_just_resumed = reads_all;
    let has_others = !state.characters.is_empty() || state.anchors.has_outside_parents();
    let has_reads = match reads {
        Reads::Written => false,
        Reads::Characters => has_others,
        Reads::Moving => has_others || !state.moving.is_empty(),
        Reads::All | Reads::AllAgain => true,
    };
    if reads_all
        && !state.bodies_ahead.is_empty()
        && are_nodes_current(&world.non_send::<GodotHost>().tree())
    {
        run_shared::<Checks, _>(world, |mut it| it.undo_setbacks());
    }

    announce_moves(world);
    if !run_shared::<Changes, _>(world, |mut it| it.look()) && !has_reads {
        return;
    }
    revisit(world);
    run_shared::<Rows, _>(world, |mut rows| {
        let has_written = rows.write_edited();
        match reads {
            Reads::Written => {}
            Reads::Characters => rows.read_characters(),
            Reads::Moving => {
                rows.read_characters();
                rows.read_moving();
            }
            Reads::All | Reads::AllAgain => rows.read_all(reads == Reads::AllAgain),
        }
        if has_written || reads != Reads::Written || rows.state.anchors.has_outside_move {
            rows.state.anchors.ask_outside_parents();
        }
        rows.state.clock.has_just_resumed = false;
    });

    revisit(world);
    propagate_transforms(world);
    if !world
        .non_send::<SyncState>()
        .anchors
        .newly_nested
        .is_empty()
    {
        run_shared::<Checks, _>(world, |mut it| it.check_newly_nested());
        revisit(world);
        propagate_transforms(world);
    }
    // Only now, because observers run.
    world.flush();
}

fn revisit(world: &mut World) {
    for entity in take(&mut world.non_send_mut::<SyncState>().to_revisit) {
        let is_placed = sync_entity(world, entity, Pending::Nothing)
            && world.get::<Transform>(entity).is_some();
        // No write will come to remove it.
        if !is_placed && world.get::<Mirrored>(entity).is_some() {
            world.commands().entity(entity).try_remove::<Teleport>();
        }
    }
}
