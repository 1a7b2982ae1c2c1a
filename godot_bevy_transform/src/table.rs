//! The synced nodes of one dimension, each in its mode.

use bevy_ecs::{entity::EntityIndexSet, prelude::*};
use bevy_transform::prelude::*;
use godot_bevy_core::{EntityTable, HeldNode, Liveness};

use crate::{TransformSync, body::Body, link::Link, spatial::Spatial};

pub(crate) struct Table<N: Spatial> {
    rows: EntityTable<Row<N>>,
    /// How many rows are in a mode that reads. With none, a step need not look at any.
    polled_rows: usize,
    /// Systems move these with `move_and_slide`, so they are read after a step too.
    characters: EntityIndexSet,
    liveness: Liveness,
}

struct Row<N: Spatial> {
    link: Link<N>,
    mode: TransformSync,
    /// Boxed twice, so that the many rows without one are smaller.
    body: Option<Box<Box<dyn Body>>>,
    first_frame: u32,
}

#[derive(Clone, Copy)]
pub(crate) struct Moment {
    pub frame: u32,
    pub is_in_step: bool,
}

#[derive(PartialEq)]
pub(crate) enum Written {
    Done,
    /// Bevy has edited a transform that Godot owns.
    Refused,
}

impl<N: Spatial> Table<N> {
    pub fn new(liveness: Liveness) -> Self {
        Self {
            rows: EntityTable::default(),
            polled_rows: 0,
            characters: EntityIndexSet::default(),
            liveness,
        }
    }

    pub fn insert(&mut self, entity: Entity, link: Link<N>, mode: TransformSync, first_frame: u32) {
        self.polled_rows += usize::from(reads(mode));
        self.rows.insert(
            entity,
            Row {
                link,
                mode,
                body: None,
                first_frame,
            },
        );
    }

    pub fn remove(&mut self, entity: Entity) {
        if let Some(row) = self.rows.remove(entity) {
            self.polled_rows -= usize::from(reads(row.mode));
            self.characters.swap_remove(&entity);
        }
    }

    pub fn mark_character(&mut self, entity: Entity) {
        self.characters.insert(entity);
    }

    pub fn mark_body(&mut self, entity: Entity, body: impl Body + 'static) {
        if let Some(row) = self.rows.get_mut(entity) {
            row.body = Some(Box::new(Box::new(body)));
        }
    }

    pub fn set_mode(&mut self, entity: Entity, mode: TransformSync) {
        if let Some(row) = self.rows.get_mut(entity) {
            self.polled_rows =
                self.polled_rows + usize::from(reads(mode)) - usize::from(reads(row.mode));
            row.mode = mode;
        }
    }

    pub fn read_all(&mut self, world: &mut World) {
        if self.polled_rows > 0 {
            self.rows
                .iter_mut()
                .for_each(|(entity, row)| row.read(world, entity, &self.liveness));
        }
    }

    pub fn read_characters(&mut self, world: &mut World) {
        for &entity in &self.characters {
            if let Some(row) = self.rows.get_mut(entity) {
                row.read(world, entity, &self.liveness);
            }
        }
    }

    pub fn read_one(&mut self, world: &mut World, entity: Entity) {
        if let Some(row) = self.rows.get_mut(entity) {
            row.read(world, entity, &self.liveness);
        }
    }

    /// `None` if the entity is not in this table.
    #[inline]
    pub fn write(
        &mut self,
        entity: Entity,
        transform: &Transform,
        moment: Moment,
    ) -> Option<Written> {
        let Row {
            link,
            mode,
            body,
            first_frame,
        } = self.rows.get_mut(entity)?;
        if *mode == TransformSync::Off || !link.has_bevy_edit(transform) {
            return Some(Written::Done);
        }
        if *mode == TransformSync::FromGodot {
            return Some(Written::Refused);
        }
        if self.liveness.is_alive(link.node.instance_id()) {
            let merges = *mode == TransformSync::TwoWay;
            match body {
                Some(body) => body.write(merges, moment.is_in_step, &mut || {
                    link.write(transform, merges);
                }),
                None => link.write(transform, merges),
            }
            // A node that is placed just after it was added must not glide there.
            if *first_frame == moment.frame {
                reset_interpolation(&mut link.node);
            }
        }
        Some(Written::Done)
    }

    pub fn global(&mut self, entity: Entity) -> Option<GlobalTransform> {
        let node = &mut self.rows.get_mut(entity)?.link.node;
        let is_alive = self.liveness.is_alive(node.instance_id());
        is_alive.then(|| N::global(node.get()))?
    }

    pub fn undo(&self, world: &mut World, entity: Entity) {
        if let (Some(row), Some(mut transform)) = (self.rows.get(entity), world.get_mut(entity)) {
            row.link.undo(&mut transform);
        }
    }

    /// Has the next write send the whole position, even if it is the one that was last read.
    pub fn prepare_teleport(&mut self, entity: Entity) {
        if let Some(row) = self.rows.get_mut(entity)
            && matches!(row.mode, TransformSync::TwoWay | TransformSync::ToGodot)
        {
            row.link.forget_position();
        }
    }

    /// Returns whether the entity is in this table.
    pub fn teleport(&mut self, entity: Entity) -> bool {
        self.rows
            .get_mut(entity)
            .map(|row| reset_interpolation(&mut row.link.node))
            .is_some()
    }
}

impl<N: Spatial> Row<N> {
    #[inline]
    fn read(&mut self, world: &mut World, entity: Entity, liveness: &Liveness) {
        if !reads(self.mode) || !liveness.is_alive(self.link.node.instance_id()) {
            return;
        }
        if let Some(body) = &mut self.body {
            body.prepare_read(&mut || self.link.restore());
        }
        if let Some(polled) = self.link.poll()
            && let Some(mut transform) = world.get_mut::<Transform>(entity)
            && self.link.read(polled, transform.bypass_change_detection())
        {
            transform.set_changed();
        }
    }
}

fn reads(mode: TransformSync) -> bool {
    matches!(mode, TransformSync::TwoWay | TransformSync::FromGodot)
}

fn reset_interpolation<N: Spatial>(node: &mut HeldNode<N>) {
    if node.instance_id().lookup_validity() {
        N::as_node(node.get()).reset_physics_interpolation();
    }
}
