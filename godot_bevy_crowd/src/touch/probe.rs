//! Something with shapes, where it is in this step, and how it searches the index.

use bevy_ecs::prelude::*;
use bevy_math::{Affine3A, Vec3A};
use bevy_transform::prelude::*;
use godot::prelude::*;

use super::{
    index::{GroupKey, Item, Tier},
    shapes::{Body, Scale, flatten},
};

/// A detector, or anything else with shapes, where it is in this step.
#[derive(Clone, Copy)]
pub(crate) struct Probe<'a> {
    pub entity: Entity,
    pub body: &'a Body,
    pub place: Affine3A,
    pub radius: f32,
    pub is_ball: bool,
    pub space: Rid,
}

/// A node whose shapes have been read.
pub(crate) struct ReadNode {
    pub entity: Entity,
    pub id: InstanceId,
    pub rid: Rid,
    pub space: Rid,
    pub body: Body,
    pub place: Affine3A,
}

impl ReadNode {
    pub fn probe(&self) -> Option<Probe<'_>> {
        Probe::new(self.entity, &self.body, self.place, self.space)
    }
}

impl<'a> Probe<'a> {
    /// `None` for what can touch nothing.
    #[inline]
    pub fn new(entity: Entity, body: &'a Body, place: Affine3A, space: Rid) -> Option<Self> {
        let scale = Scale::of(&place);
        (scale.most > 0.0 && body.reach > 0.0 && space.is_valid()).then_some(Self {
            entity,
            body,
            place,
            radius: body.reach * scale.most,
            is_ball: body.is_ball && scale.is_even,
            space,
        })
    }

    #[inline]
    pub fn item(&self, solid: u32) -> Item {
        Item {
            center: self.place.translation.into(),
            radius: self.radius,
            entity: self.entity,
            is_ball: self.is_ball,
            solid,
        }
    }

    #[inline]
    pub fn may_reach(&self, center: Vec3A, radius: f32) -> bool {
        self.place.translation.distance_squared(center) <= (self.radius + radius).powi(2)
    }

    #[inline]
    pub(super) fn search<'b>(
        &self,
        tier: &Tier,
        shapes_of: impl Fn(&Item) -> Option<(&'b Body, Affine3A)>,
        mut found: impl FnMut(&Item),
    ) {
        let is_wanted = |key: GroupKey| {
            key.solid_layers & self.body.mask != 0 && key.space == self.space.to_u64()
        };
        for group in tier.groups.iter().filter(|it| is_wanted(it.key)) {
            for run in group
                .grid
                .around(self.place.translation, self.radius + group.largest_radius)
            {
                for item in &group.items[run.points] {
                    if self.may_reach(item.center.into(), item.radius)
                        && item.entity != self.entity
                        && ((self.is_ball && item.is_ball)
                            || shapes_of(item).is_some_and(|(body, place)| {
                                self.body.detects(&self.place, body, &place)
                            }))
                    {
                        found(item);
                    }
                }
            }
        }
    }
}

#[inline]
pub(super) fn place_of(global: &GlobalTransform, is_3d: bool) -> Affine3A {
    if is_3d {
        global.affine()
    } else {
        flatten(global.affine())
    }
}
