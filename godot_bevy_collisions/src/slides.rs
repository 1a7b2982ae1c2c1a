//! Puts a system's slides in order with its edits of `Transform`.
//!
//! `slide` cannot look at `Transform`, because its system may be borrowing that mutably. So an edit
//! that was not written before the slide is written afterwards, and the slide is made again.

use std::{cell::RefCell, mem::take};

use bevy_ecs::{
    entity::EntityIndexMap,
    prelude::*,
    system::{SystemBuffer, SystemMeta},
    world::DeferredWorld,
};
use godot::prelude::*;
use godot_bevy_transform::{has_unwritten_move, sync_moved_node};

use crate::Velocity;

/// What one run of a system has done to each body.
#[derive(Default)]
pub(crate) struct Slides(RefCell<EntityIndexMap<Vec<Box<dyn Replay>>>>);

pub(crate) struct Slide<V> {
    pub body: InstanceId,
    pub start: V,
    pub velocity: V,
    /// What the slide left of the velocity.
    pub remainder: V,
}

trait Replay: Send {
    fn undo(&self);

    fn redo(&self, is_only: bool);
}

impl Slides {
    pub fn note<V: Velocity>(&self, entity: Entity, slide: Slide<V>) {
        (self.0.borrow_mut().entry(entity).or_default()).push(Box::new(slide));
    }

    fn settle(self, world: &mut World) {
        for (entity, slides) in self.0.into_inner() {
            if has_unwritten_move(world, entity) {
                slides[0].undo();
                sync_moved_node(world, entity);
                slides.iter().for_each(|it| it.redo(slides.len() == 1));
            }
            sync_moved_node(world, entity);
        }
    }
}

impl SystemBuffer for Slides {
    fn apply(&mut self, _: &SystemMeta, world: &mut World) {
        take(self).settle(world);
        world.flush();
    }

    fn queue(&mut self, _: &SystemMeta, mut world: DeferredWorld) {
        if !self.0.get_mut().is_empty() {
            let slides = take(self);
            (world.commands()).queue(move |world: &mut World| slides.settle(world));
        }
    }
}

impl<V: Velocity> Replay for Slide<V> {
    fn undo(&self) {
        if let Ok(mut body) = Gd::try_from_instance_id(self.body) {
            self.start.set_position(&mut body);
        }
    }

    fn redo(&self, is_only: bool) {
        if let Ok(mut body) = Gd::try_from_instance_id(self.body) {
            let current = V::velocity(&body);
            self.velocity.slide(&mut body);
            // The game has set another velocity since.
            if is_only && current != self.remainder {
                current.set_velocity(&mut body);
            }
        }
    }
}
