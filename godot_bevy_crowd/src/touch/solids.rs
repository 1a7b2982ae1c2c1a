//! Reads the mirrored areas and bodies. This file is compiled for 2D and for 3D.
//!
//! No signal tells of a new layer or a resized shape, so they are read in every step that needs them.

use bevy_ecs::prelude::*;
use godot::prelude::*;
use godot_bevy_core::{NewEntity, NodeRow, NodeTable, report};

use super::{AreaNode, CollisionObject, IS_FLAT, STATIC_CLASS, Server, affine};
use crate::touch::{
    Area, Body, Piece,
    index::{GroupKey, Item, Tier},
    probe::ReadNode,
};

/// A node with more shapes than this is left to the physics space, which knows where each is.
const MOST_SHAPES: usize = 16;

pub(crate) struct Solid {
    id: InstanceId,
    area: Option<Gd<AreaNode>>,
    is_static: bool,
}

impl Solid {
    pub fn open(node: &Gd<CollisionObject>, _: &mut NewEntity) -> Option<Self> {
        Some(Self::new(node))
    }

    pub fn new(node: &Gd<CollisionObject>) -> Self {
        let area = node.clone().try_cast().ok();
        Self {
            id: node.instance_id_unchecked(),
            is_static: area.is_none() && node.get_class() == STATIC_CLASS,
            area,
        }
    }

    /// `None` for shapes that are better asked of the physics space, unless it has a `mask`.
    pub fn read_shapes(
        &self,
        node: &CollisionObject,
        entity: Entity,
        mask: u32,
    ) -> Option<ReadNode> {
        let (owners, mut pieces) = (node.get_shape_owners(), Vec::new());
        let is_simple = |count: usize| mask != 0 || count <= MOST_SHAPES;
        let owners = owners.as_slice();
        let owners = is_simple(owners.len()).then(|| owners.iter().map(|it| it.cast_unsigned()))?;
        for owner in owners.filter(|&it| !node.is_shape_owner_disabled(it)) {
            let place = affine(node.shape_owner_get_transform(owner));
            let count = Some(node.shape_owner_get_shape_count(owner))
                .filter(|&it| is_simple(it as usize))?;
            for shape in (0..count).filter_map(|it| node.shape_owner_get_shape(owner, it)) {
                pieces.extend(Piece::all_of(&shape.upcast(), place, mask != 0)?);
            }
        }
        let (rid, physics) = (node.get_rid(), Server::singleton());
        let area = Area {
            layers: node.get_collision_layer(),
            mask,
            is_monitorable: self.area.as_ref().is_none_or(|it| it.is_monitorable()),
            pieces,
        };
        Some(ReadNode {
            entity,
            id: self.id,
            rid,
            space: match self.area {
                Some(_) => physics.area_get_space(rid),
                None => physics.body_get_space(rid),
            },
            body: Body::new(vec![area]),
            place: affine(node.get_global_transform()),
        })
    }
}

impl NodeRow for Solid {
    type Class = CollisionObject;
}

/// `None` unless the entity's node is an area that looks for any of `layers`.
pub(crate) fn read_detector(
    table: &mut NodeTable<Solid>,
    entity: Entity,
    layers: u32,
) -> Option<ReadNode> {
    table.row_mut(entity)?.area.as_ref()?;
    let (solid, node) = table.get_mut(entity)?;
    let mask = Some(node.get_collision_mask()).filter(|it| it & layers != 0)?;
    if !(node.is_inside_tree() && solid.area.as_ref()?.is_monitoring()) {
        return None;
    }
    let read = solid.read_shapes(node, entity, mask);
    if read.is_none() {
        let node = report::describe_id(solid.id);
        report::warn(format_args!(
            "{node} cannot detect baked entities, because it has a height map"
        ));
    }
    read
}

/// Indexes those that can be found as neighbours, and those that move and are in `mask`. The second
/// kind are added to `targets`.
pub(crate) fn add_all(
    table: &mut NodeTable<Solid>,
    tier: &mut Tier,
    mask: u32,
    is_findable: impl Fn(Entity) -> bool,
    targets: &mut Vec<ReadNode>,
) {
    for (entity, solid, node) in table.iter_mut() {
        let is_findable = is_findable(entity);
        let layers = (is_findable || !solid.is_static).then(|| node.get_collision_layer());
        let layers = layers.unwrap_or_default();
        let is_target = layers & mask != 0 && !solid.is_static;
        if !(is_target || is_findable && layers != 0) || !node.is_inside_tree() {
            continue;
        }
        let read = is_target
            .then(|| solid.read_shapes(node, entity, 0))
            .flatten();
        let probe = read.as_ref().and_then(ReadNode::probe);
        let key = GroupKey {
            space: probe.map_or(0, |it| it.space.to_u64()),
            solid_layers: probe.map_or(0, |it| it.body.solid_layers),
            neighbor_layers: if is_findable { layers } else { 0 },
            is_flat: IS_FLAT,
            size_class: 0,
        };
        let point = || {
            Item::point(
                entity,
                affine(node.get_global_transform()).translation.into(),
            )
        };
        tier.add(
            key,
            probe.map_or_else(point, |it| it.item(targets.len() as u32)),
        );
        targets.extend(read);
    }
}
