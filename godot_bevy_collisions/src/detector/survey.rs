//! Asks the physics space what a node's shapes overlap. This file is compiled for 2D and for 3D.

use godot::prelude::*;

use super::{
    CollisionObject, Matrix, Query, determinant,
    space::{self, Hit},
};

pub(super) struct Survey<'a> {
    pub node: &'a CollisionObject,
    pub space: Rid,
    pub mask: u32,
    pub margin: real,
    pub has_areas: bool,
}

impl Survey<'_> {
    /// What the node would overlap at `place`, once for each pair of shapes.
    pub fn at(&self, place: Matrix) -> Vec<Hit> {
        let mut hits = Vec::new();
        let is_possible = self.space.is_valid() && self.mask != 0 && is_usable(place);
        let Some(mut state) = is_possible
            .then(|| space::current_state(self.space))
            .flatten()
        else {
            return hits;
        };
        let (node, mut query) = (self.node, Query::new_gd());
        query.set_collision_mask(self.mask);
        query.set_margin(self.margin);
        query.set_collide_with_areas(self.has_areas);
        query.set_exclude(&array![node.get_rid()]);
        let owners = node.get_shape_owners();
        let owners = owners.as_slice().iter().map(|it| it.cast_unsigned());
        for owner in owners.filter(|&it| !node.is_shape_owner_disabled(it)) {
            query.set_transform(place * node.shape_owner_get_transform(owner));
            let shapes = 0..node.shape_owner_get_shape_count(owner);
            for shape in shapes.filter_map(|it| node.shape_owner_get_shape(owner, it)) {
                query.set_shape(&shape);
                hits.extend(space::all_hits(&mut state, &query));
            }
        }
        hits
    }

    pub fn finds(&self, other: InstanceId, place: Matrix) -> bool {
        self.at(place).iter().any(|it| it.node == other)
    }
}

/// Games scale a hitbox to zero to switch it off, and physics would log an error for that.
pub(super) fn is_usable(place: Matrix) -> bool {
    place.is_finite() && determinant(place) != 0.0
}
