//! An area that detects. This file is compiled for 2D and for 3D.

use godot::prelude::*;

use super::{
    Area, Body, CollisionObject, Matrix, Server, is_godot_physics,
    kinematic::{is_kinematic, kinematic_motion},
    survey::{Survey, is_usable},
};
use crate::{
    detector::{Detector, Flaw, Step, list},
    movers::Past,
    pairs::{Found, Pairs, Trust},
};

pub(crate) struct AreaDetector {
    node: Gd<Area>,
    rid: Rid,
    physics: Gd<Server>,
    /// In the latest physics step, and in the one before.
    place: Option<Matrix>,
    earlier_place: Option<Matrix>,
}

impl AreaDetector {
    pub fn new(node: Gd<Area>) -> Self {
        Self {
            rid: node.get_rid(),
            node,
            physics: Server::singleton(),
            place: None,
            earlier_place: None,
        }
    }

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

    fn is_blind(&self) -> bool {
        !self.node.is_monitoring()
    }

    fn begin_step(&mut self, pairs: &mut Pairs, step: Step) {
        let physics: &mut Server = &mut self.physics;
        if self.place.is_none() && !physics.area_get_space(self.rid).is_valid() {
            pairs.begin_step(Trust::Full);
            return pairs.ask_for_survey();
        }
        let place = physics.area_get_transform(self.rid);
        if !step.is_again {
            self.earlier_place = self.place;
        }
        self.place = Some(place);
        if is_godot_physics() && is_usable(place) {
            match self.earlier_place.map(|it| it == place) {
                Some(true) if step.is_scenery_fixed => {}
                // It compares an area with a static body only in a step in which the area is moved,
                None | Some(true) => physics.area_set_transform(self.rid, place),
                Some(false) if self.node.is_monitorable() => {}
                // and never if the area is not monitorable.
                Some(false) => pairs.ask_for_survey(),
            }
        }
        let needs_survey = step.needs_survey(pairs);
        pairs.begin_step(Trust::Full);
        if needs_survey && self.node.is_monitoring() {
            pairs.add_survey(self.survey().at(place).into_iter().filter_map(|hit| {
                let is_kinematic = match Gd::<Area>::try_from_instance_id(hit.node) {
                    Ok(area) => area.is_monitorable().then_some(false)?,
                    Err(_) => {
                        Gd::<Body>::try_from_instance_id(hit.node).is_ok()
                            && is_kinematic(&self.physics, hit.rid)
                    }
                };
                Some(Found {
                    node: hit.node,
                    is_kinematic,
                })
            }));
        }
    }

    fn forget_place(&mut self) {
        self.place = None;
    }

    fn confirms_start(&mut self, other: InstanceId, past: Past, delta: real) -> bool {
        let earlier = self.earlier_place.filter(|_| past == Past::Moving);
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
