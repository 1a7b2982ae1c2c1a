//! One synced node, in its mode.

use bevy_app::App;
use bevy_ecs::{entity::EntityIndexSet, lifecycle::HookContext, prelude::*, world::DeferredWorld};
use bevy_transform::prelude::*;
use godot::{
    classes::{AnimatableBody2D, AnimatableBody3D, Engine, RigidBody2D, RigidBody3D},
    prelude::*,
};
use godot_bevy_core::{MirrorAppExt, NewEntity, NodeRow, NodeTable};

use crate::{
    TransformSync,
    body::{Animated, Body, Rigid},
    link::Link,
    spatial::Spatial,
};

pub(crate) type Table<N> = NodeTable<Row<N>>;

pub(crate) struct Row<N: Spatial> {
    link: Link<N>,
    pub mode: TransformSync,
    /// Boxed twice, so that the many rows without one are smaller.
    body: Option<Box<Box<dyn Body>>>,
    /// Until this frame has ended, a write places the node and does not move it.
    last_new_frame: u32,
}

/// What the rows of both dimensions share.
#[derive(Resource, Default)]
pub(crate) struct SyncState {
    pub default_mode: TransformSync,
    /// Counts up after each `First`.
    pub frame: u32,
    /// Whether any row may be in a mode that reads. Otherwise a step need not look at them.
    pub is_polling: bool,
    /// Systems move these with `move_and_slide`, so they are read after a step too.
    pub characters: EntityIndexSet,
    /// Entities with a new mode or node, whose `Transform` may have an older edit to write.
    pub to_revisit: EntityIndexSet,
}

/// When a write happens.
#[derive(Clone, Copy)]
pub(crate) struct WriteTime {
    frame: u32,
    is_in_step: bool,
}

impl SyncState {
    pub fn now(&self) -> WriteTime {
        WriteTime {
            frame: self.frame,
            is_in_step: Engine::singleton().is_in_physics_frame(),
        }
    }
}

pub(crate) fn install(app: &mut App, default_mode: TransformSync) {
    app.insert_resource(SyncState {
        default_mode,
        ..SyncState::default()
    });
    add_dimension::<Node2D>(app);
    add_dimension::<Node3D>(app);
    add_body::<Node2D, _, _>(app, Rigid::<RigidBody2D>);
    add_body::<Node3D, _, _>(app, Rigid::<RigidBody3D>);
    add_body::<Node2D, _, _>(app, Animated::<AnimatableBody2D>::new);
    add_body::<Node3D, _, _>(app, Animated::<AnimatableBody3D>::new);
}

fn add_dimension<N: Spatial>(app: &mut App) {
    app.add_node_table(Row::<N>::open)
        .add_node_initializer(|_: Gd<N::Character>, entity| {
            let id = entity.id();
            entity
                .world_mut()
                .resource_mut::<SyncState>()
                .characters
                .insert(id);
        });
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

/// The entity goes back to the default mode.
pub(crate) fn revisit(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    if let Some(mut state) = world.get_resource_mut::<SyncState>() {
        state.to_revisit.insert(entity);
    }
}

pub(crate) fn mode_of(world: &World, entity: Entity) -> TransformSync {
    let own = world.get(entity).copied();
    own.unwrap_or_else(|| world.resource::<SyncState>().default_mode)
}

impl<N: Spatial> Row<N> {
    fn open(node: &Gd<N>, entity: &mut NewEntity) -> Option<Self> {
        let (id, has_own_transform) = (entity.id(), entity.has::<Transform>());
        let mut world = entity.world_mut();
        let mode = mode_of(&world, id);
        let mut state = world.resource_mut::<SyncState>();
        let row = Self {
            link: Link::new(node.upcast_ref::<N>()),
            mode,
            body: None,
            last_new_frame: state.frame.saturating_add(1),
        };
        state.is_polling |= row.is_polled();
        if has_own_transform {
            state.to_revisit.insert(id);
        }
        entity.insert(row.link.agreed());
        Some(row)
    }

    pub fn is_polled(&self) -> bool {
        matches!(self.mode, TransformSync::TwoWay | TransformSync::FromGodot)
    }

    #[inline]
    pub fn import(&mut self, node: &mut N, entity: Entity, world: &mut DeferredWorld) {
        if !self.is_polled() {
            return;
        }
        if let Some(body) = &mut self.body {
            body.prepare_read(&mut || self.link.restore(node));
        }
        if let Some(polled) = self.link.poll(node)
            && let Some(mut transform) = world.get_mut::<Transform>(entity)
            && self
                .link
                .read(node, polled, transform.bypass_change_detection())
        {
            transform.set_changed();
        }
    }

    #[inline]
    pub fn has_edit(&self, transform: &Transform) -> bool {
        self.mode != TransformSync::Off && self.link.has_bevy_edit(transform)
    }

    /// Writes an edit. Returns whether Bevy has edited a transform that Godot owns, and that must be [undone](Self::undo).
    #[inline]
    pub fn export(&mut self, node: &mut N, transform: &Transform, time: WriteTime) -> bool {
        if self.mode == TransformSync::FromGodot {
            return true;
        }
        let merges = self.mode == TransformSync::TwoWay;
        let mut write = || self.link.write(node, transform, merges);
        match &mut self.body {
            Some(body) => body.write(merges, time.is_in_step, &mut write),
            None => write(),
        }
        // A node that is placed just after it was added must not glide there.
        if time.frame <= self.last_new_frame {
            N::as_node(node).reset_physics_interpolation();
        }
        false
    }

    pub fn undo(&self, transform: &mut Transform) {
        self.link.undo(transform);
    }

    /// Has the next write send the whole position, even if it is the one that was last read.
    pub fn prepare_teleport(&mut self) {
        if matches!(self.mode, TransformSync::TwoWay | TransformSync::ToGodot) {
            self.link.forget_position();
        }
    }
}

impl<N: Spatial> NodeRow for Row<N> {
    type Class = N;

    fn read(&mut self, node: &mut N, entity: Entity, world: &mut DeferredWorld) {
        self.mode = mode_of(world, entity);
        self.import(node, entity, world);
    }

    fn write(&mut self, node: &mut N, entity: Entity, world: &mut DeferredWorld) {
        self.mode = mode_of(world, entity);
        if let Some(transform) = world.get(entity).filter(|it| self.has_edit(it)) {
            self.export(node, transform, world.resource::<SyncState>().now());
        }
    }
}
