//! A rigid body that detects. This file is compiled for 2D and for 3D.

use std::cell::LazyCell;

use bevy_platform::collections::HashSet;
use godot::prelude::*;

use super::{
    CollisionObject, Matrix, MotionTest, RigidBody, Server, contact_margin, is_godot_physics,
    kinematic::{is_kinematic, kinematic_motion},
    server::BodyState,
    space::Hit,
    survey::Survey,
};
use crate::{
    detector::{Detector, Flaw, Step, list},
    movers::Past,
    pairs::{Found, Pairs, Trust},
};

/// A rigid body reports no more contact points than it has room for, and Godot limits that.
const LEAST_CONTACTS: i32 = 64;
const MOST_CONTACTS: i32 = 4095;

pub(crate) struct BodyDetector {
    node: Gd<RigidBody>,
    rid: Rid,
    physics: Gd<Server>,
    /// In the latest physics step.
    place: Matrix,
}

impl BodyDetector {
    pub fn new(node: Gd<RigidBody>) -> Self {
        Self {
            rid: node.get_rid(),
            node,
            physics: Server::singleton(),
            place: Matrix::IDENTITY,
        }
    }

    fn survey(&self) -> Survey<'_> {
        Survey {
            node: &self.node,
            space: self.physics.body_get_space(self.rid),
            mask: u32::MAX,
            margin: contact_margin(),
            has_areas: false,
        }
    }

    /// A collision goes on within the engine's margin, but starts only where physics would start it.
    fn add_survey(&self, pairs: &mut Pairs, is_overflow: bool) {
        let (layer, mask) = (
            self.node.get_collision_layer(),
            self.node.get_collision_mask(),
        );
        let is_in_mask = |hit: &Hit| self.physics.body_get_collision_layer(hit.rid) & mask != 0;
        let near = self.survey().at(self.place);
        let overlapping = LazyCell::new(|| {
            let exact = Survey {
                margin: 0.0,
                ..self.survey()
            };
            HashSet::<_>::from_iter(exact.at(self.place).into_iter().map(|it| it.rid))
        });
        let starts = |hit: &Hit| {
            (!is_godot_physics() || overlapping.contains(&hit.rid))
                && (is_overflow || !is_in_mask(hit) || self.is_stopped_by(hit.rid, &near))
        };
        // Two bodies touch if either has the other in its mask.
        let touching = near.iter().filter(|hit| {
            (is_in_mask(hit) || self.physics.body_get_collision_mask(hit.rid) & layer != 0)
                && (pairs.is_touching(hit.node) || starts(hit))
        });
        let found = Vec::from_iter(touching.map(|hit| Found {
            node: hit.node,
            is_kinematic: is_kinematic(&self.physics, hit.rid),
        }));
        pairs.add_survey(found);
    }

    /// Unlike a query, this heeds one-way platforms and collision exceptions.
    fn is_stopped_by(&self, body: Rid, near: &[Hit]) -> bool {
        let others = near.iter().map(|it| it.rid).filter(|&it| it != body);
        let mut test = MotionTest::new_gd();
        test.set_from(self.place);
        test.set_margin(contact_margin());
        test.set_recovery_as_collision_enabled(true);
        test.set_exclude_bodies(&others.collect());
        self.physics.clone().body_test_motion(self.rid, &test)
    }

    fn state<T: FromGodot + Default>(&self, state: BodyState) -> T {
        let value = self.physics.body_get_state(self.rid, state);
        value.try_to().unwrap_or_default()
    }
}

impl Detector for BodyDetector {
    fn start(&mut self) -> Result<Vec<InstanceId>, Flaw> {
        self.node.set_contact_monitor(true);
        if self.node.get_max_contacts_reported() < LEAST_CONTACTS {
            self.node.set_max_contacts_reported(LEAST_CONTACTS);
        }
        Ok(list(&mut self.node, "get_colliding_bodies"))
    }

    fn is_area(&self) -> bool {
        false
    }

    fn begin_step(&mut self, pairs: &mut Pairs, step: Step) {
        if step.is_scenery_fixed
            && pairs.trust() == Trust::NewEntries
            && !pairs.needs_survey()
            && self.state(BodyState::SLEEPING)
            && !self.node.is_freeze_enabled()
            && self.physics.body_get_space(self.rid).is_valid()
        {
            return;
        }
        let node: &mut RigidBody = &mut self.node;
        if !node.is_contact_monitor_enabled() || !self.physics.body_get_space(self.rid).is_valid() {
            return pairs.begin_step(Trust::None);
        }
        let (room, wanted) = (
            node.get_max_contacts_reported(),
            2 * node.get_contact_count(),
        );
        if room < wanted.min(MOST_CONTACTS) {
            node.set_max_contacts_reported((2 * wanted).min(MOST_CONTACTS));
        }
        // Physics does not keep up the contacts of a body that it does not simulate, as in a hit-stop.
        let trust = if node.is_freeze_enabled() {
            self.place = node.get_global_transform();
            Trust::None
        } else {
            self.place = self.state(BodyState::TRANSFORM);
            match self.state(BodyState::SLEEPING) || step.delta == 0.0 {
                true => Trust::NewEntries,
                false => Trust::Full,
            }
        };
        let needs_survey = step.needs_survey(pairs);
        pairs.begin_step(trust);
        if needs_survey || trust != Trust::Full {
            self.add_survey(pairs, false);
        }
        if trust == Trust::NewEntries {
            // No query finds a body that is on no layer.
            let layer = self.node.get_collision_layer();
            let hidden = pairs.listed().filter(|&other| {
                Gd::<CollisionObject>::try_from_instance_id(other).is_ok_and(|it| {
                    it.get_collision_layer() == 0 && it.get_collision_mask() & layer != 0
                })
            });
            let found = Vec::from_iter(hidden.map(|node| Found {
                node,
                is_kinematic: false,
            }));
            pairs.add_survey(found);
        }
    }

    fn end_step(&mut self, pairs: &mut Pairs) {
        // With no room left, physics has dropped contacts.
        if self.node.is_instance_valid()
            && self.node.is_contact_monitor_enabled()
            && self.node.get_contact_count() >= self.node.get_max_contacts_reported()
        {
            self.add_survey(pairs, true);
        }
    }

    fn confirms_start(&mut self, other: InstanceId, past: Past, delta: real) -> bool {
        past != Past::Absent
            || kinematic_motion(other, delta).is_none()
            || (self.node.is_instance_valid() && self.survey().finds(other, self.place))
    }
}
