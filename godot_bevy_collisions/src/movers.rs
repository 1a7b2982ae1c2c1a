//! Follows the bodies that can be kinematic.
//!
//! Physics compares such a body where it was a step ago. That place says nothing new if the body was
//! outside the tree then, or had been standing there already.

use std::rc::Rc;

use bevy_ecs::{prelude::*, world::DeferredWorld};
use godot::prelude::*;
use godot_bevy_core::{NewEntity, NodeRow};

use crate::steps::Steps;

/// What a kinematic body did before the last physics step.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Past {
    Absent,
    Resting,
    /// Or it is not mirrored, and nothing is known.
    Moving,
}

pub(crate) struct Mover {
    node: InstanceId,
    /// Whether physics has it, as a kinematic body, where it had it at the last call.
    has_stayed: Box<dyn FnMut() -> bool>,
    is_resting: bool,
}

impl Mover {
    pub fn new(
        node: InstanceId,
        has_stayed: impl FnMut() -> bool + 'static,
        entity: &NewEntity,
    ) -> Self {
        entity.world().non_send::<Rc<Steps>>().note_arrival(node);
        Self {
            node,
            has_stayed: Box::new(has_stayed),
            is_resting: false,
        }
    }

    pub fn begin_step(&mut self, steps: &Steps) {
        if (self.has_stayed)() != self.is_resting {
            self.is_resting = !self.is_resting;
            steps.set_resting(self.node, self.is_resting);
        }
    }
}

impl NodeRow for Mover {
    type Class = Node;

    fn enter(&mut self, _: &mut Node, _: Entity, world: &mut DeferredWorld) {
        world.non_send::<Rc<Steps>>().note_arrival(self.node);
    }

    fn close(self, _: Entity, world: &mut DeferredWorld) {
        world.non_send::<Rc<Steps>>().set_resting(self.node, false);
    }
}
