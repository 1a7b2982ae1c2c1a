//! Asks the physics space what baked detectors touch of all that is not in the index: static bodies,
//! maps, and nodes that have no entity. This file is compiled for 2D and for 3D.
//!
//! One query serves all detectors with one mask, by a box around them. Only where that finds a map,
//! or many shapes, are they split up and asked about again.
//!
//! Godot Physics looks at only the first 2,048 shapes near a query, whatever their layers. So among
//! many shapes, no box is trusted that is larger than `SAFE_EXTENT`.

use std::rc::Rc;

use bevy_ecs::prelude::*;
use bevy_math::{Affine3A, Vec3A};
use bevy_platform::collections::HashMap;
use godot::prelude::*;
use godot_bevy_collisions::Touched;

use super::{
    AreaNode, BoxShape, CollisionObject, Query, SAFE_EXTENT, SpaceState, matrix,
    solids::Solid,
    space::{self, Hit},
    vector,
};
use crate::touch::{
    detecting::Overlaps,
    probe::{Probe, ReadNode},
    shapes::Scale,
};

/// A box that finds fewer shapes than this has them tested here.
const FEW_HITS: usize = 12;
/// A box that finds fewer shapes than this, on any layer, has not met Godot's limit.
const QUIET: usize = 48;

struct Search<'a> {
    space: Rid,
    state: Gd<SpaceState>,
    query: Gd<Query>,
    bounds: Gd<BoxShape>,
    mask: u32,
    /// `None` for a node that only the space can test.
    read: HashMap<InstanceId, Option<Rc<ReadNode>>>,
    overlaps: &'a mut Overlaps,
}

/// `indexed` have been dealt with.
pub(crate) fn search(mut probes: Vec<&Probe>, indexed: &[ReadNode], overlaps: &mut Overlaps) {
    let key = |probe: &&Probe| (probe.space.to_u64(), probe.body.mask);
    probes.sort_by_key(key);
    for probes in probes.chunk_by_mut(|a, b| key(a) == key(b)) {
        let (space, mask) = (probes[0].space, probes[0].body.mask);
        let Some(state) = space::current_state(space) else {
            continue;
        };
        let mut query = Query::new_gd();
        query.set_collide_with_areas(true);
        let known = indexed
            .iter()
            .filter(|it| it.space == space && it.body.layers & mask != 0);
        query.set_exclude(&known.map(|it| it.rid).collect::<Array<_>>());
        let mut search = Search {
            space,
            state,
            query,
            bounds: BoxShape::new_gd(),
            mask,
            read: HashMap::new(),
            overlaps,
        };
        search.among(probes, true);
    }
}

impl Search<'_> {
    fn among(&mut self, probes: &mut [&Probe], may_be_quiet: bool) {
        if let [probe] = probes {
            return self.ask_about(probe);
        }
        let (low, high) = (probes.iter()).fold((Vec3A::MAX, Vec3A::MIN), |(low, high), it| {
            (
                low.min(it.place.translation - it.radius),
                high.max(it.place.translation + it.radius),
            )
        });
        let extent = (high - low).max_element();
        let is_worth_a_try = may_be_quiet || extent > 16.0 * SAFE_EXTENT;
        let is_trusted = extent <= SAFE_EXTENT
            || (is_worth_a_try
                && extent < 1e7
                && self.in_box(low, high, u32::MAX, QUIET).is_some());
        let hits = is_trusted
            .then(|| self.in_box(low, high, self.mask, FEW_HITS))
            .flatten();
        let nodes = hits.and_then(|hits| {
            hits.iter()
                .map(|it| self.read(it))
                .collect::<Option<Vec<_>>>()
        });
        if let Some(nodes) = nodes {
            for (node, target) in nodes.iter().filter_map(|it| Some((it, it.probe()?))) {
                let touching = probes.iter().filter(|probe| {
                    probe.may_reach(target.place.translation, target.radius)
                        && probe.body.detects(&probe.place, &node.body, &node.place)
                });
                (self.overlaps).extend(touching.map(|it| (it.entity, Touched::Node(node.id))));
            }
            return;
        }
        if probes.len() <= 3 {
            return probes.iter().for_each(|it| self.ask_about(it));
        }
        let (axis, middle) = ((high - low).max_position(), probes.len() / 2);
        let along = |probe: &Probe| probe.place.translation[axis];
        probes.select_nth_unstable_by(middle, |a, b| along(a).total_cmp(&along(b)));
        let (first, second) = probes.split_at_mut(middle);
        self.among(first, false);
        self.among(second, false);
    }

    /// `None` if there are `limit` or more.
    fn in_box(&mut self, low: Vec3A, high: Vec3A, mask: u32, limit: usize) -> Option<Vec<Hit>> {
        // A little larger, for the rounding of a long box.
        self.bounds
            .set_size(vector((high - low) + (high - low).max_element() * 1e-3));
        space::catch_up(self.space);
        self.query.set_shape(&self.bounds);
        self.query.set_transform(matrix(Affine3A::from_translation(
            low.midpoint(high).into(),
        )));
        self.query.set_collision_mask(mask);
        let found = (self
            .state
            .intersect_shape_ex(&self.query)
            .max_results(limit as i32))
        .done();
        let hits = || {
            found
                .iter_shared()
                .filter(|_| mask == self.mask)
                .filter_map(Hit::new)
                .collect()
        };
        (found.len() < limit).then(hits)
    }

    fn read(&mut self, hit: &Hit) -> Option<Rc<ReadNode>> {
        let read = self.read.entry(hit.node).or_insert_with(|| {
            let node = Gd::<CollisionObject>::try_from_instance_id(hit.node).ok()?;
            let read = Solid::new(&node).read_shapes(&node, Entity::PLACEHOLDER, 0);
            read.map(Rc::new)
        });
        // A body that was made in the physics server may only be attached to the node.
        read.clone().filter(|it| it.rid == hit.rid)
    }

    fn ask_about(&mut self, probe: &Probe) {
        for area in probe.body.areas.iter().filter(|it| it.mask != 0) {
            self.query.set_collision_mask(area.mask);
            let pieces = area.pieces.iter().map(|it| (it, probe.place * it.place));
            for (piece, place) in pieces.filter(|it| Scale::of(&it.1).most > 0.0) {
                self.query.set_shape(&piece.shape);
                self.query.set_transform(matrix(place));
                for hit in space::all_hits(&mut self.state, &self.query) {
                    let area = Gd::<AreaNode>::try_from_instance_id(hit.node);
                    if area.ok().is_none_or(|it| it.is_monitorable()) {
                        self.overlaps.push((probe.entity, Touched::Node(hit.node)));
                    }
                }
            }
        }
    }
}
