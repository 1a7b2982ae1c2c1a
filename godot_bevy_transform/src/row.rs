//! One synced node, in its mode.

use std::mem::{replace, take};

use bevy_ecs::{prelude::*, world::DeferredWorld};
use bevy_math::Vec3;
use bevy_transform::prelude::*;
use godot::prelude::*;
use godot_bevy_core::{NewEntity, NodeRow, NodeTable};

use crate::{
    Teleport, TransformSync,
    anchors::{self, Attachment},
    body::Body,
    link::Link,
    merge::{Merge, is_same},
    propagation,
    spatial::Spatial,
    state::{Clock, SyncState, mode_of},
};

pub(crate) type Table<N> = NodeTable<Row<N>>;

pub(crate) struct Row<N: Spatial> {
    pub link: Link<N>,
    pub mode: TransformSync,
    pub pending: Pending,
    /// Boxed twice, so that the many rows without one are smaller.
    pub body: Option<Box<Box<dyn Body>>>,
    node: InstanceId,
    /// The node's parent, and whether it ignores that, as last seen.
    parent: Option<InstanceId>,
    is_top_level: bool,
    /// Whether `top_level` makes a difference. No signal tells of it, so it is polled then.
    pub is_nested: bool,
    /// Whether it is in [`SyncState::moving`].
    pub is_listed: bool,
    /// Until this frame has ended, a write places the node and does not move it.
    last_new_frame: u32,
    last_written_frame: u32,
    last_written_step: u32,
}

/// What the next exchange does instead of an ordinary merge. A later one overrides an earlier.
#[derive(Default, Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
pub(crate) enum Pending {
    #[default]
    Nothing,
    /// The node has entered the tree or slid, so it is read even if it is not polled.
    Read,
    /// The node has another parent.
    Rebase,
    /// A whole `Transform` was inserted.
    Replace,
}

impl<N: Spatial> Row<N> {
    pub fn new(node: &Gd<N>) -> Self {
        Self {
            link: Link::new(node.upcast_ref::<N>()),
            mode: TransformSync::Off,
            pending: Pending::Nothing,
            body: None,
            node: node.instance_id_unchecked(),
            parent: None,
            is_top_level: false,
            is_nested: false,
            is_listed: false,
            last_new_frame: 0,
            last_written_frame: 0,
            last_written_step: 0,
        }
    }

    /// An entity that is waiting for its node gets a row only if it has a `Transform` to give it.
    pub fn open(node: &Gd<N>, entity: &mut NewEntity) -> Option<Self> {
        let id = entity.id();
        if entity.has::<Transform>() {
            let (mut row, mut node) = (Self::new(node), node.clone());
            row.pending = Pending::Replace;
            row.sync(node.upcast_mut::<N>(), id, &mut entity.world_mut());
            return Some(row);
        }
        let engine_node: &Node = N::GETS_TRANSFORM.then(|| node.upcast_ref::<Node>())?;
        let parent = engine_node
            .is_inside_tree()
            .then(|| engine_node.get_parent())??;
        let (mut row, mut world) = (Self::new(node), entity.world_mut());
        row.update_mode(id, &mut world);
        row.attach(node.upcast_ref::<N>(), &parent, id, &mut world, true);
        entity.insert(row.link.agreed());
        Some(row)
    }

    pub fn is_polled(&self) -> bool {
        matches!(self.mode, TransformSync::TwoWay | TransformSync::FromGodot)
    }

    #[inline]
    pub fn has_toggled_top_level(&self, node: &N) -> bool {
        (self.is_nested || self.is_top_level)
            && self.is_polled()
            && N::is_top_level(node) != self.is_top_level
    }

    /// Looks at everything that can have changed: mode, parent, `Teleport` and both transforms.
    pub fn sync(&mut self, node: &mut N, entity: Entity, world: &mut DeferredWorld) {
        self.update_mode(entity, world);
        let Some(before) = world.get::<Transform>(entity).copied() else {
            return;
        };
        let (old, parent) = (
            (self.parent, self.is_top_level),
            N::as_node(node).get_parent(),
        );
        match parent {
            Some(parent) if N::as_node(node).is_inside_tree() => {
                self.attach(node, &parent, entity, world, false);
            }
            _ => self.parent = parent.map(|it| it.instance_id_unchecked()),
        }
        if old != (self.parent, self.is_top_level) {
            self.pending = self.pending.max(Pending::Rebase);
        }
        let teleports = world.get::<Teleport>(entity).is_some();
        if teleports && matches!(self.mode, TransformSync::TwoWay | TransformSync::ToGodot) {
            self.link.forget_position();
        }
        let mut transform = before;
        self.exchange(node, entity, &mut transform, &mut world.non_send_mut());
        if !is_same(&transform, &before)
            && let Some(mut stored) = world.get_mut::<Transform>(entity)
        {
            *stored = transform;
        }
        if teleports {
            N::as_node(node).reset_physics_interpolation();
            world.commands().entity(entity).try_remove::<Teleport>();
        }
    }

    /// The common case of [`exchange`](Self::exchange): Bevy alone has moved a plain node. Returns
    /// whether that was so.
    #[inline]
    pub fn try_move(
        &mut self,
        node: &mut N,
        entity: Entity,
        transform: &Transform,
        state: &mut SyncState,
    ) -> bool {
        let is_plain = self.body.is_none()
            && self.pending == Pending::Nothing
            && self.link.is_only_moved(transform)
            && match self.mode {
                TransformSync::ToGodot => true,
                TransformSync::TwoWay => self.link.poll(node).is_none(),
                _ => false,
            };
        if is_plain {
            self.link.write_move(node, transform.translation);
            self.note_write(node, entity, false, state);
        }
        is_plain
    }

    /// Leaves neither side with an edit that the mode lets through.
    pub fn exchange(
        &mut self,
        node: &mut N,
        entity: Entity,
        transform: &mut Transform,
        state: &mut SyncState,
    ) {
        let reads = self.is_polled() || self.pending != Pending::Nothing;
        let polled = reads.then(|| self.link.poll(node)).flatten();
        self.exchange_polled(node, entity, polled, transform, state);
    }

    pub fn exchange_polled(
        &mut self,
        node: &mut N,
        entity: Entity,
        polled: Option<(Vec3, N::Basis)>,
        transform: &mut Transform,
        state: &mut SyncState,
    ) {
        match self.mode {
            TransformSync::Off => return,
            TransformSync::FromGodot => self.link.undo(transform),
            _ => {}
        }
        let (pending, was_distorted) = (take(&mut self.pending), self.link.distortion.is_some());
        // After a teleport, the agreed position is not a number.
        let is_exact = pending == Pending::Replace || self.link.agreed().translation.is_nan();
        if pending == Pending::Replace && self.mode != TransformSync::FromGodot {
            self.link.start_afresh(node);
        } else if let Some(polled) = polled
            && self.read(node, polled, transform, pending, &state.clock)
        {
            self.list_as_moving(entity, state);
        }
        if self.mode != TransformSync::FromGodot && (is_exact || self.link.has_bevy_edit(transform))
        {
            self.write(node, entity, transform, is_exact, state);
        }
        if was_distorted || self.link.distortion.is_some() {
            (state.anchors).set_distortion(entity, self.link.distortion.as_deref());
        }
    }

    /// Returns whether Godot had moved the node.
    fn read(
        &mut self,
        node: &N,
        polled: (Vec3, N::Basis),
        transform: &mut Transform,
        pending: Pending,
        clock: &Clock,
    ) -> bool {
        let merge = if pending == Pending::Rebase {
            Merge::Rebase
        } else if clock.has_just_resumed || !self.link.has_bevy_edit(transform) {
            Merge::BevyWins
        } else if self.body.as_ref().is_some_and(|it| it.has_slid()) {
            Merge::Sum
        } else if self.is_moved_by_bevy(clock) {
            Merge::Step
        } else {
            Merge::BevyWins
        };
        let before = self.link.agreed();
        self.link.read(node, polled);
        let godot = self.link.agreed();
        *transform = merge.apply(&before, transform, &godot);
        !is_same(&before, &godot)
    }

    fn write(
        &mut self,
        node: &mut N,
        entity: Entity,
        transform: &Transform,
        is_exact: bool,
        state: &mut SyncState,
    ) {
        match &mut self.body {
            Some(body) => {
                let keeps_motion = self.mode == TransformSync::TwoWay && !is_exact;
                if body.write(keeps_motion, &mut || self.link.write(node, transform)) {
                    state.bodies_ahead.insert(entity);
                }
            }
            None => self.link.write(node, transform),
        }
        self.note_write(node, entity, is_exact, state);
    }

    #[inline]
    fn note_write(&mut self, node: &mut N, entity: Entity, is_exact: bool, state: &mut SyncState) {
        // A node that is placed just after it was added must not glide there.
        if state.clock.frame <= self.last_new_frame {
            N::as_node(node).reset_physics_interpolation();
        }
        if is_exact {
            return;
        }
        if state.clock.is_in_fixed_schedules {
            self.last_written_step = state.clock.step;
        } else {
            self.last_written_frame = state.clock.frame;
            self.list_as_moving(entity, state);
        }
    }

    /// Whether these schedules have edited it in their last run too.
    fn is_moved_by_bevy(&self, clock: &Clock) -> bool {
        match clock.is_in_fixed_schedules {
            true => clock.step.wrapping_sub(self.last_written_step) <= 1,
            false => clock.frame.wrapping_sub(self.last_written_frame) <= 1,
        }
    }

    fn list_as_moving(&mut self, entity: Entity, state: &mut SyncState) {
        if self.is_polled() && !replace(&mut self.is_listed, true) {
            state.moving.push(entity);
        }
    }

    fn update_mode(&mut self, entity: Entity, world: &mut DeferredWorld) {
        self.mode = mode_of(world, entity);
        world.non_send_mut::<SyncState>().is_polling |= self.is_polled();
    }

    fn attach(
        &mut self,
        node: &N,
        parent: &Gd<Node>,
        entity: Entity,
        world: &mut DeferredWorld,
        is_new_entity: bool,
    ) {
        let parent = parent.instance_id_unchecked();
        if self.parent.replace(parent).is_none() || self.last_new_frame == 0 {
            let state = world.non_send::<SyncState>();
            // An entity that has stood here without a node is not being placed, but moves on.
            self.last_new_frame = match state.anchors.nodeless.key_of(entity) {
                Some(_) => 1,
                None => state.clock.frame.saturating_add(1),
            };
        }
        self.is_top_level = N::is_top_level(node);
        let attachment = Attachment {
            node: self.node,
            parent: (!self.is_top_level).then_some(parent),
            is_3d: N::AXES.z,
            is_unscaled: N::is_unscaled(node),
            distortion: self.link.distortion.as_deref(),
            is_new_entity,
        };
        anchors::attach(world, entity, &attachment);
    }
}

impl<N: Spatial> NodeRow for Row<N> {
    type Class = N;

    const FOLLOWS_HANDLE: bool = true;

    fn enter(&mut self, node: &mut N, entity: Entity, world: &mut DeferredWorld) {
        self.pending = self.pending.max(Pending::Read);
        self.sync(node, entity, world);
        propagation::update_one(world, entity);
    }

    fn read(&mut self, node: &mut N, entity: Entity, world: &mut DeferredWorld) {
        self.sync(node, entity, world);
    }

    fn write(&mut self, node: &mut N, entity: Entity, world: &mut DeferredWorld) {
        if world
            .get(entity)
            .is_some_and(|it| self.link.has_bevy_edit(it))
        {
            self.sync(node, entity, world);
        }
    }

    fn close(self, entity: Entity, world: &mut DeferredWorld) {
        anchors::detach(world, entity, self.node);
    }
}
