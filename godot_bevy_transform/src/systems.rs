//! The systems that read and write all rows.

use std::mem::{replace, take};

use bevy_ecs::{change_detection::Tick, message::MessageCursor, prelude::*, world::DeferredWorld};
use bevy_transform::prelude::*;
use godot::prelude::*;
use godot_bevy_core::{GodotHost, IncludeDisabled, SceneTreeMessage};

use crate::{
    Teleport, TransformSync,
    readers::Reader,
    row::{SyncState, Table, WriteTime, mode_of},
    spatial::Spatial,
};

/// The queries of all the systems that write, so that each edit is looked at once.
struct Writer {
    last_write: Tick,
    moved: QueryState<(Entity, &'static Transform), (Changed<Transform>, IncludeDisabled)>,
    all: QueryState<Ref<'static, Transform>, IncludeDisabled>,
    switched: QueryState<Entity, (Changed<TransformSync>, IncludeDisabled)>,
    teleported: QueryState<Entity, (With<Teleport>, IncludeDisabled)>,
}

/// Empty before the first write, and while a system has the writer.
#[derive(Resource, Default)]
struct SharedWriter(Option<Box<Writer>>);

/// The game's queries for `GlobalTransform`.
#[derive(Resource, Default)]
struct Readers(Vec<Reader>);

/// The system that writes Bevy's edits of `Transform` to the nodes, and then updates
/// `GlobalTransform`.
///
/// The plugin runs it where it is needed. A game may add it between two systems of its own, so that
/// the second finds the nodes where the first has put them.
pub fn write_transforms(world: &mut World) {
    if !world.contains_non_send::<GodotHost>() || !world.contains_resource::<SyncState>() {
        return;
    }
    let stored = world.get_resource_or_init::<SharedWriter>().0.take();
    let mut writer = stored.unwrap_or_else(|| Box::new(Writer::new(world)));
    let teleported = writer.write(world);
    world.resource_mut::<SharedWriter>().0 = Some(writer);
    refresh_globals(world);
    // Only now, because observers run.
    for entity in teleported {
        if let Ok(mut entity) = world.get_entity_mut(entity) {
            entity.remove::<Teleport>();
        }
    }
}

pub(crate) fn read_all(world: &mut World) {
    fn read<N: Spatial>(world: &mut DeferredWorld) -> bool {
        Table::<N>::scope(world, |table, world| {
            table
                .iter_mut()
                .fold(false, |is_polling, (entity, row, node)| {
                    row.import(node, entity, world);
                    is_polling | row.is_polled()
                })
        })
    }
    if world.resource::<SyncState>().is_polling {
        let is_polling = read::<Node2D>(&mut world.into()) | read::<Node3D>(&mut world.into());
        world.resource_mut::<SyncState>().is_polling = is_polling;
    }
}

pub(crate) fn read_characters(world: &mut World) {
    let mut characters = take(&mut world.resource_mut::<SyncState>().characters);
    characters.retain(|&entity| read_one(world, entity));
    world.resource_mut::<SyncState>().characters = characters;
}

/// Once a frame. Reparenting changes a local transform, which cannot wait for a physics step.
pub(crate) fn read_reparented(
    world: &mut World,
    mut moves: Local<MessageCursor<SceneTreeMessage>>,
) {
    let mut state = world.resource_mut::<SyncState>();
    state.frame = state.frame.saturating_add(1);
    let reparented = moves
        .read(world.resource())
        .filter_map(|message| match *message {
            SceneTreeMessage::Reparented { entity, .. } => Some(entity),
            _ => None,
        });
    for entity in reparented.collect::<Vec<_>>() {
        read_one(world, entity);
    }
    refresh_globals(world);
}

pub(crate) fn add_readers(world: &mut World, readers: Vec<Reader>) {
    world.get_resource_or_init::<Readers>().0.extend(readers);
    refresh_globals(world);
}

/// Returns whether the entity has a row.
fn read_one(world: &mut World, entity: Entity) -> bool {
    fn read<N: Spatial>(world: &mut DeferredWorld, entity: Entity) -> bool {
        Table::<N>::scope(world, |table, world| {
            let found = table.get_mut(entity);
            found
                .map(|(row, node)| row.import(node, entity, world))
                .is_some()
        })
    }
    read::<Node2D>(&mut world.into(), entity) || read::<Node3D>(&mut world.into(), entity)
}

fn refresh_globals(world: &mut World) {
    let Some(mut readers) = world
        .get_resource_mut::<Readers>()
        .map(|mut it| take(&mut it.0))
    else {
        return;
    };
    let mut entities = Vec::new();
    readers
        .iter_mut()
        .for_each(|it| entities.extend(it.iter(world)));
    if readers.len() > 1 {
        entities.sort_unstable();
        entities.dedup();
    }
    world.resource_mut::<Readers>().0 = readers;
    refresh::<Node2D>(&mut world.into(), &entities);
    refresh::<Node3D>(&mut world.into(), &entities);

    fn refresh<N: Spatial>(world: &mut DeferredWorld, entities: &[Entity]) {
        Table::<N>::scope(world, |table, world| {
            for &entity in entities {
                if let Some(current) = table.get_mut(entity).and_then(|(_, node)| N::global(node))
                    && let Some(mut global) = world.get_mut::<GlobalTransform>(entity)
                {
                    global.set_if_neq(current);
                }
            }
        });
    }
}

impl Writer {
    fn new(world: &mut World) -> Self {
        Self {
            last_write: Tick::new(0),
            moved: world.query_filtered(),
            all: world.query_filtered(),
            switched: world.query_filtered(),
            teleported: world.query_filtered(),
        }
    }

    /// Looks at many change ticks at once, which is several times faster than `Changed`.
    fn may_have_moves(&mut self, world: &World, since: Tick) -> bool {
        let now = world.read_change_tick().get();
        let age = |tick: &Tick| now.wrapping_sub(tick.get());
        let is_new = |tick: &Tick| u32::from(age(tick) < age(&since));
        let has_change = |ticks: &[Tick]| ticks.iter().map(is_new).sum::<u32>() > 0;
        let tables = self.all.contiguous_iter(world).ok();
        tables.is_none_or(|mut it| it.any(|table| has_change(table.changed_ticks_slice())))
    }

    /// Returns the entities whose `Teleport` it has used.
    fn write(&mut self, world: &mut World) -> Vec<Entity> {
        let since = replace(&mut self.last_write, world.change_tick());
        let mut revisited = take(&mut world.resource_mut::<SyncState>().to_revisit);
        let mut teleported: Vec<_> = self.teleported.iter(world).collect();
        let has_moves = self.may_have_moves(world, since);
        let refused = world.last_change_tick_scope(since, |world| {
            revisited.extend(self.switched.iter(world).chain(teleported.iter().copied()));
            for &entity in &revisited {
                prepare::<Node2D>(world, entity);
                prepare::<Node3D>(world, entity);
            }
            let revisited = Vec::from_iter(revisited);
            Table::<Node2D>::scope(&mut world.into(), |table_2d, world| {
                Table::<Node3D>::scope(world, |table_3d, world| {
                    let (time, mut refused) = (world.resource::<SyncState>().now(), Vec::new());
                    let mut write = |(entity, transform)| {
                        let found = export(table_2d, entity, transform, time);
                        if found.or_else(|| export(table_3d, entity, transform, time)) == Some(true)
                        {
                            refused.push(entity);
                        }
                    };
                    if has_moves {
                        self.moved.iter(world).for_each(&mut write);
                    }
                    (revisited.iter())
                        .filter_map(|&it| Some((it, world.get(it)?)))
                        .for_each(write);
                    refused
                })
            })
        });
        world.increment_change_tick();

        for entity in refused {
            undo::<Node2D>(&mut world.into(), entity);
            undo::<Node3D>(&mut world.into(), entity);
        }
        teleported.retain(|&it| teleport::<Node2D>(world, it) || teleport::<Node3D>(world, it));
        teleported
    }
}

/// `None` if the entity has no row here, and otherwise whether its edit was refused.
#[inline]
fn export<N: Spatial>(
    table: &mut Table<N>,
    entity: Entity,
    transform: &Transform,
    time: WriteTime,
) -> Option<bool> {
    if !table.row_mut(entity)?.has_edit(transform) {
        return Some(false);
    }
    let (row, node) = table.get_mut(entity)?;
    Some(row.export(node, transform, time))
}

/// Gives the row its entity's mode and `Teleport`.
fn prepare<N: Spatial>(world: &mut World, entity: Entity) {
    let (mode, teleports) = (
        mode_of(world, entity),
        world.get::<Teleport>(entity).is_some(),
    );
    if let Some(row) = world.non_send_mut::<Table<N>>().row_mut(entity) {
        row.mode = mode;
        if teleports {
            row.prepare_teleport();
        }
        let is_polled = row.is_polled();
        world.resource_mut::<SyncState>().is_polling |= is_polled;
    }
}

fn undo<N: Spatial>(world: &mut DeferredWorld, entity: Entity) {
    Table::<N>::scope(world, |table, world| {
        if let (Some(row), Some(mut transform)) = (table.row_mut(entity), world.get_mut(entity)) {
            row.undo(&mut transform);
        }
    });
}

/// Returns whether the entity has a row.
fn teleport<N: Spatial>(world: &mut World, entity: Entity) -> bool {
    let mut table = world.non_send_mut::<Table<N>>();
    let node = table.get_mut(entity).map(|(_, node)| N::as_node(node));
    node.map(Node::reset_physics_interpolation).is_some()
}
