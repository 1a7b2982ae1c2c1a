//! Goes through the rows of all three classes.

use std::mem::take;

use bevy_app::App;
use bevy_ecs::{
    prelude::*,
    system::{SystemChangeTick, SystemParam},
    world::DeferredWorld,
};
use bevy_math::Vec3;
use bevy_transform::prelude::*;
use godot::{
    classes::{
        AnimatableBody2D, AnimatableBody3D, CharacterBody2D, CharacterBody3D, Control, RigidBody2D,
        RigidBody3D,
    },
    prelude::*,
};
use godot_bevy_core::{GodotNodeHandle, IncludeDisabled, MirrorAppExt, Mirrored, TickSpan, report};

use crate::{
    Teleport, TransformSync, anchors,
    body::{Animated, Body, Character, Rigid},
    merge::is_same,
    row::{Pending, Row, Table},
    spatial::Spatial,
    state::{Import, SyncState},
};

pub(crate) fn install(app: &mut App) {
    app.add_node_table(Row::<Node2D>::open)
        .add_node_table(Row::<Node3D>::open)
        .add_node_table(Row::<Control>::open)
        .add_observer(write_inserted)
        .add_observer(anchors::forget_transform);
    add_body::<Node2D, _, _>(app, Rigid::<RigidBody2D>);
    add_body::<Node3D, _, _>(app, Rigid::<RigidBody3D>);
    add_body::<Node2D, _, _>(app, Animated::<AnimatableBody2D>);
    add_body::<Node3D, _, _>(app, Animated::<AnimatableBody3D>);
    add_character::<Node2D, CharacterBody2D>(app);
    add_character::<Node3D, CharacterBody3D>(app);
}

fn add_body<N: Spatial, Class: Inherits<Node>, B: Body + 'static>(
    app: &mut App,
    body: fn(Gd<Class>) -> B,
) {
    app.add_node_initializer(move |node, entity| {
        let id = entity.id();
        if let Some(row) = entity.world_mut().non_send_mut::<Table<N>>().row_mut(id) {
            row.body = Some(Box::new(Box::new(body(node))));
        }
    });
}

fn add_character<N: Spatial, Class: Inherits<Node>>(app: &mut App)
where
    Character<Class>: Body,
{
    add_body::<N, Class, _>(app, Character);
    app.add_node_initializer(|_: Gd<Class>, entity| {
        let (id, mut world) = (entity.id(), entity.world_mut());
        world.non_send_mut::<SyncState>().characters.insert(id);
    });
}

/// An inserted `Transform` is written at once, so that it keeps its order with what is done to the
/// node before and after.
fn write_inserted(inserted: On<Insert, Transform>, mut world: DeferredWorld) {
    let entity = inserted.entity;
    let is_ours = world
        .non_send_mut::<SyncState>()
        .anchors
        .take_new_entity(entity);
    if !is_ours && world.get::<GodotNodeHandle>(entity).is_some() {
        world.commands().queue(move |world: &mut World| {
            if !sync_entity(world, entity, Pending::Replace) {
                Table::<Node2D>::open(world, entity, Row::new);
                Table::<Node3D>::open(world, entity, Row::new);
                Table::<Control>::open(world, entity, Row::new);
                if !sync_entity(world, entity, Pending::Replace) {
                    warn_if_unplaced(world, entity);
                }
            }
        });
    }
}

/// The identity is no request to move: a component may just require a `Transform`.
fn warn_if_unplaced(world: &World, entity: Entity) {
    if let Some((class, handle)) =
        Mirrored::class_of(world, entity).zip(world.get::<GodotNodeHandle>(entity))
        && world
            .get(entity)
            .is_some_and(|it: &Transform| *it != Transform::IDENTITY)
        && handle.instance_id().lookup_validity()
    {
        report::warn_in_series(("unplaced", class), || {
            format!(
                "a `Transform` does not move {}; only a Node2D, a Node3D or a Control has a place",
                report::describe_id(handle.instance_id())
            )
        });
    }
}

/// Returns whether the entity has a row.
pub(crate) fn sync_entity(world: &mut World, entity: Entity, pending: Pending) -> bool {
    fn sync<N: Spatial>(world: &mut World, entity: Entity, pending: Pending) -> bool {
        Table::<N>::scope(&mut world.into(), |table, world| {
            let found = table.get_mut(entity).map(|(row, node)| {
                row.pending = row.pending.max(pending);
                row.sync(node, entity, world);
            });
            found.is_some()
        })
    }
    sync::<Node2D>(world, entity, pending)
        || sync::<Node3D>(world, entity, pending)
        || sync::<Control>(world, entity, pending)
}

/// Evaluates `$action` with the entity's row and node, if it has them.
macro_rules! with_row {
    ($tables:expr, $entity:expr, |$row:pat_param, $node:pat_param| $action:expr) => {
        if let Some(($row, $node)) = $tables.0.get_mut($entity) {
            Some($action)
        } else if let Some(($row, $node)) = $tables.1.get_mut($entity) {
            Some($action)
        } else if let Some(($row, $node)) = $tables.2.get_mut($entity) {
            Some($action)
        } else {
            None
        }
    };
}

type HasNode = (With<GodotNodeHandle>, IncludeDisabled);

type Transforms<'w, 's> = Query<'w, 's, &'static mut Transform, IncludeDisabled>;

type Tables<'w> = (
    NonSendMut<'w, Table<Node2D>>,
    NonSendMut<'w, Table<Node3D>>,
    NonSendMut<'w, Table<Control>>,
);

/// What Godot may have done to nodes, apart from moving them.
#[derive(SystemParam)]
pub(crate) struct Checks<'w> {
    state: NonSendMut<'w, SyncState>,
    tables: Tables<'w>,
}

/// The edits of both sides.
#[derive(SystemParam)]
pub(crate) struct Rows<'w, 's> {
    pub state: NonSendMut<'w, SyncState>,
    tables: Tables<'w>,
    ticks: SystemChangeTick,
    transforms: ParamSet<
        'w,
        's,
        (
            Transforms<'static, 'static>,
            Query<
                'static,
                'static,
                (Entity, &'static mut Transform),
                (Changed<Transform>, HasNode),
            >,
            Query<'static, 'static, Ref<'static, Transform>, HasNode>,
        ),
    >,
}

/// Everything on Bevy's side that gives a sync work.
#[derive(SystemParam)]
pub(crate) struct Changes<'w, 's> {
    state: NonSendMut<'w, SyncState>,
    ticks: SystemChangeTick,
    transforms: Query<'w, 's, Ref<'static, Transform>, IncludeDisabled>,
    child_ofs: Query<'w, 's, Ref<'static, ChildOf>, (With<Transform>, IncludeDisabled)>,
    orphaned: RemovedComponents<'w, 's, ChildOf>,
    modes: Query<'w, 's, Ref<'static, TransformSync>, HasNode>,
    switched: Query<'w, 's, Entity, (Changed<TransformSync>, HasNode)>,
    teleported: Query<'w, 's, Entity, (With<Teleport>, HasNode)>,
}

impl Changes<'_, '_> {
    /// Lists the entities to revisit, and returns whether anything has changed.
    pub fn look(&mut self) -> bool {
        let state = &mut *self.state;
        state.to_revisit.extend(&self.teleported);
        if TickSpan::of(&self.ticks).has_change(&self.modes) {
            state.to_revisit.extend(&self.switched);
        }
        self.orphaned.read().count() > 0
            || !state.to_revisit.is_empty()
            || state.anchors.has_work()
            || TickSpan::of(&self.ticks).has_change(&self.transforms)
            || TickSpan::of(&self.ticks).has_change(&self.child_ofs)
    }
}

impl Rows<'_, '_> {
    /// Returns whether Bevy may have edited any.
    pub fn write_edited(&mut self) -> bool {
        if !TickSpan::of(&self.ticks).has_change(&self.transforms.p2()) {
            return false;
        }
        let (state, (in_2d, in_3d, controls)) = (&mut *self.state, &mut self.tables);
        let tables = (&mut **in_2d, &mut **in_3d, &mut **controls);
        for (entity, mut transform) in &mut self.transforms.p1() {
            let _ = write(tables.0, entity, &mut transform, state)
                || write(tables.1, entity, &mut transform, state)
                || write(tables.2, entity, &mut transform, state);
        }
        true
    }

    pub fn read_all(&mut self, notes_imports: bool) {
        if self.state.is_polling {
            let (state, transforms) = (&mut *self.state, &mut self.transforms.p0());
            state.is_polling = poll(&mut self.tables.0, transforms, state, notes_imports)
                | poll(&mut self.tables.1, transforms, state, notes_imports)
                | poll(&mut self.tables.2, transforms, state, notes_imports);
        }
    }

    pub fn read_characters(&mut self) {
        let mut characters = take(&mut self.state.characters);
        let (state, mut transforms) = (&mut *self.state, self.transforms.p0());
        characters.retain(|&entity| {
            let found = with_row!(self.tables, entity, |row, node| {
                read(row, node, entity, &mut transforms, state);
            });
            found.is_some()
        });
        state.characters = characters;
    }

    /// Those that have moved again stay listed.
    pub fn read_moving(&mut self) {
        let (state, mut transforms) = (&mut *self.state, self.transforms.p0());
        for entity in take(&mut state.moving) {
            with_row!(self.tables, entity, |row, node| {
                row.is_listed = false;
                read(row, node, entity, &mut transforms, state);
            });
        }
    }
}

impl Checks<'_> {
    pub fn undo_setbacks(&mut self) {
        for entity in take(&mut self.state.bodies_ahead) {
            with_row!(self.tables, entity, |row, node| {
                if let Some(body) = &mut row.body {
                    body.undo_setback(&mut || row.link.restore(node));
                }
            });
        }
    }

    pub fn check_newly_nested(&mut self) {
        for entity in take(&mut self.state.anchors.newly_nested) {
            let toggled = with_row!(self.tables, entity, |row, node| {
                row.is_nested = true;
                row.has_toggled_top_level(node)
            });
            self.state
                .to_revisit
                .extend(toggled.filter(|&it| it).map(|_| entity));
        }
    }
}

/// Returns whether the entity has a row here.
#[inline(always)]
fn write<N: Spatial>(
    table: &mut Table<N>,
    entity: Entity,
    transform: &mut Mut<Transform>,
    state: &mut SyncState,
) -> bool {
    // A node that is never lent takes less memory.
    if transform.is_added()
        && (table.row_mut(entity)).is_some_and(|it| !it.link.has_bevy_edit(transform))
    {
        return true;
    }
    let Some((row, node)) = table.get_mut(entity) else {
        return false;
    };
    if !row.try_move(node, entity, transform, state) && row.link.has_bevy_edit(transform) {
        let before = **transform;
        row.exchange(node, entity, transform.bypass_change_detection(), state);
        if !is_same(&before, transform) {
            transform.set_changed();
        }
    }
    true
}

/// Returns whether any row is polled.
fn poll<N: Spatial>(
    table: &mut Table<N>,
    transforms: &mut Transforms,
    state: &mut SyncState,
    notes_imports: bool,
) -> bool {
    let mut is_polling = false;
    for (entity, row, node) in table.iter_mut().filter(|(_, row, _)| row.is_polled()) {
        is_polling = true;
        if row.has_toggled_top_level(node) {
            state.to_revisit.push(entity);
        } else if let Some(polled) = row.link.poll(node) {
            let import = import(row, node, entity, polled, transforms, state);
            state.imports.extend(import.filter(|_| notes_imports));
        }
    }
    is_polling
}

fn read<N: Spatial>(
    row: &mut Row<N>,
    node: &mut N,
    entity: Entity,
    transforms: &mut Transforms,
    state: &mut SyncState,
) {
    if let Some(polled) = row.is_polled().then(|| row.link.poll(node)).flatten() {
        import(row, node, entity, polled, transforms, state);
    }
}

#[inline(never)]
fn import<N: Spatial>(
    row: &mut Row<N>,
    node: &mut N,
    entity: Entity,
    polled: (Vec3, N::Basis),
    transforms: &mut Transforms,
    state: &mut SyncState,
) -> Option<Import> {
    let mut transform = transforms.get_mut(entity).ok()?;
    let (before, mut after) = (*transform, *transform);
    row.exchange_polled(node, entity, Some(polled), &mut after, state);
    (!is_same(&before, &after)).then(|| {
        *transform = after;
        Import {
            entity,
            before,
            after,
        }
    })
}
