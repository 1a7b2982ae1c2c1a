//! The two kinds of detector. This file is compiled for 2D and for 3D.

use godot::prelude::*;

use super::{
    Area, Body, CollisionObject, Matrix, RigidBody, Server, contact_margin, is_godot_physics,
    server::BodyState,
    survey::{Hit, Survey, is_usable, kinematic_motion},
};
use crate::{
    detector::{Detector, Flaw, list},
    pairs::{Pairs, Trust},
};

/// A rigid body reports no more contact points than it has room for, and Godot limits that.
const LEAST_CONTACTS: i32 = 64;
const MOST_CONTACTS: i32 = 4095;

pub fn new(node: &Gd<Node>) -> Option<Box<dyn Detector>> {
    let physics = Server::singleton();
    match node.clone().try_cast::<Area>() {
        Ok(node) => Some(Box::new(AreaDetector {
            rid: node.get_rid(),
            node,
            physics,
            place: None,
            earlier_place: None,
        })),
        Err(node) => {
            let node = node.try_cast::<RigidBody>().ok()?;
            Some(Box::new(BodyDetector {
                rid: node.get_rid(),
                node,
                physics,
                place: Matrix::IDENTITY,
            }))
        }
    }
}

struct AreaDetector {
    node: Gd<Area>,
    rid: Rid,
    physics: Gd<Server>,
    /// In the latest physics step, and in the one before.
    place: Option<Matrix>,
    earlier_place: Option<Matrix>,
}

impl AreaDetector {
    fn survey(&self) -> Survey<'_> {
        Survey {
            node: &self.node,
            space: self.physics.area_get_space(self.rid),
            mask: self.node.get_collision_mask(),
            margin: 0.0,
            has_areas: true,
        }
    }
}

impl Detector for AreaDetector {
    fn start(&mut self) -> Result<Vec<InstanceId>, Flaw> {
        if !self.node.is_monitoring() {
            return Err(Flaw::NotMonitoring);
        }
        let lists = ["get_overlapping_bodies", "get_overlapping_areas"];
        Ok(lists.map(|it| list(&mut self.node, it)).concat())
    }

    fn is_area(&self) -> bool {
        true
    }

    fn begin_step(&mut self, pairs: &mut Pairs, is_again: bool) {
        let physics: &mut Server = &mut self.physics;
        if self.place.is_none() && !physics.area_get_space(self.rid).is_valid() {
            pairs.begin_step(Trust::Full);
            return pairs.ask_for_survey();
        }
        let place = physics.area_get_transform(self.rid);
        if !is_again {
            self.earlier_place = self.place;
        }
        self.place = Some(place);
        if is_godot_physics() && is_usable(place) {
            if self.earlier_place.is_none_or(|it| it == place) {
                // It compares an area with a static body only in a step in which the area is moved,
                physics.area_set_transform(self.rid, place);
            } else if !self.node.is_monitorable() {
                // and never if the area is not monitorable.
                pairs.ask_for_survey();
            }
        }
        let needs_survey = pairs.needs_survey() || (is_again && !pairs.is_settled());
        pairs.begin_step(Trust::Full);
        if needs_survey && self.node.is_monitoring() {
            let hits = self.survey().at(place).into_iter().map(|it| it.node);
            pairs.add_survey(hits.filter(|&other| {
                Gd::<Area>::try_from_instance_id(other).map_or(true, |it| it.is_monitorable())
            }));
        }
    }

    fn forget_place(&mut self) {
        self.place = None;
    }

    fn confirms_start(&mut self, other: InstanceId, is_arrival: bool, delta: real) -> bool {
        let earlier = self.earlier_place.filter(|_| !is_arrival);
        if earlier.is_some() && earlier == self.place {
            return true;
        }
        let Some(motion) = kinematic_motion(other, delta) else {
            return true;
        };
        // The body has moved on by now, so the area's earlier place is moved with it.
        let places = [self.place, earlier.map(|it| motion * it)];
        self.node.is_instance_valid()
            && (places.into_iter().flatten()).any(|it| self.survey().finds(other, it))
    }

    /// A tile map or a grid map replaces the bodies around a cell that changes.
    fn confirms_end(&mut self, other: InstanceId) -> bool {
        let is_map = Gd::<CollisionObject>::try_from_instance_id(other).is_err();
        let place = self
            .place
            .filter(|_| is_map && self.node.is_instance_valid());
        !place.is_some_and(|it| self.node.is_monitoring() && self.survey().finds(other, it))
    }
}

struct BodyDetector {
    node: Gd<RigidBody>,
    rid: Rid,
    physics: Gd<Server>,
    /// In the latest physics step.
    place: Matrix,
}

impl BodyDetector {
    fn survey(&self) -> Survey<'_> {
        Survey {
            node: &self.node,
            space: self.physics.body_get_space(self.rid),
            mask: u32::MAX,
            margin: contact_margin(),
            has_areas: false,
        }
    }

    /// Two bodies touch if either has the other in its mask.
    fn add_survey(&self, pairs: &mut Pairs, place: Matrix) {
        let (layer, mask) = (
            self.node.get_collision_layer(),
            self.node.get_collision_mask(),
        );
        let interacts = |hit: &Hit| {
            (self.physics.body_get_collision_layer(hit.rid) & mask != 0
                || self.physics.body_get_collision_mask(hit.rid) & layer != 0)
                && !self.is_exception(hit.node)
        };
        let hits = self.survey().at(place).into_iter().filter(interacts);
        pairs.add_survey(hits.map(|it| it.node));
    }

    fn is_exception(&self, other: InstanceId) -> bool {
        let lists =
            |mut body: Gd<Body>, id| list(&mut body, "get_collision_exceptions").contains(&id);
        lists(self.node.clone().upcast(), other)
            || Gd::try_from_instance_id(other).is_ok_and(|it| lists(it, self.node.instance_id()))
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

    fn begin_step(&mut self, pairs: &mut Pairs, is_again: bool) {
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
        // Physics does not keep up the contacts of a body that it does not simulate.
        let trust = if node.is_freeze_enabled() {
            self.place = node.get_global_transform();
            Trust::None
        } else {
            self.place = self.state(BodyState::TRANSFORM);
            match self.state(BodyState::SLEEPING) {
                true => Trust::NewEntries,
                false => Trust::Full,
            }
        };
        let needs_survey = pairs.needs_survey() || (is_again && !pairs.is_settled());
        pairs.begin_step(trust);
        if needs_survey || trust != Trust::Full {
            self.add_survey(pairs, self.place);
        }
        if trust == Trust::NewEntries {
            // No query finds a body that is on no layer.
            let is_hidden = |&other: &InstanceId| {
                let other = Gd::<CollisionObject>::try_from_instance_id(other);
                other.is_ok_and(|it| it.get_collision_layer() == 0)
            };
            pairs.add_survey(Vec::from_iter(pairs.listed().filter(is_hidden)));
        }
    }

    fn end_step(&mut self, pairs: &mut Pairs) {
        // With no room left, physics has dropped contacts.
        if self.node.is_instance_valid()
            && self.node.is_contact_monitor_enabled()
            && self.node.get_contact_count() >= self.node.get_max_contacts_reported()
        {
            self.add_survey(pairs, self.place);
        }
    }

    fn confirms_start(&mut self, other: InstanceId, is_arrival: bool, delta: real) -> bool {
        !is_arrival
            || kinematic_motion(other, delta).is_none()
            || (self.node.is_instance_valid() && self.survey().finds(other, self.place))
    }
}
