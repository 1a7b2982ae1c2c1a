//! Puts the baked areas into the index.

use bevy_ecs::prelude::*;
use bevy_math::Vec3A;
use bevy_transform::prelude::*;
use godot_bevy_core::{IncludeDisabled, TickSpan};

use super::{
    NeighborLayers,
    index::{GroupKey, Item, Landmarks, Tier},
    probe::{Probe, place_of},
};
use crate::crowds::{Crowds, MayBeSeated};

pub(super) type BakedQuery<'w, 's> = Query<
    'w,
    's,
    (Entity, Ref<'static, GlobalTransform>, Has<NeighborLayers>),
    (MayBeSeated, IncludeDisabled),
>;

pub(super) fn has_moves(baked: &BakedQuery, landmarks: &Landmarks, span: TickSpan) -> bool {
    let mut baked = baked.contiguous_iter().expect("all of it is in tables");
    let mut landmarks = landmarks.contiguous_iter().expect("all of it is in tables");
    baked.any(|(_, globals, _)| span.contains_any(globals.changed_ticks_slice()))
        || landmarks.any(|(_, globals, layers)| {
            span.contains_any(globals.changed_ticks_slice())
                || span.contains_any(layers.changed_ticks_slice())
        })
}

pub(super) fn add_baked(tier: &mut Tier, baked: &BakedQuery, crowds: &Crowds, wanted: u32) {
    for (entities, globals, is_landmark) in baked.contiguous_iter().expect("all of it is in tables")
    {
        let mut rows = entities
            .iter()
            .zip(globals)
            .take_while(|_| wanted != 0)
            .peekable();
        while let Some((&entity, global)) = rows.next() {
            let (Some(seat), Some(cohort)) = (crowds.seat_of(entity), crowds.cohort_of(entity))
            else {
                continue;
            };
            let Some(body) = cohort
                .kind
                .body
                .as_ref()
                .filter(|it| it.layers & wanted != 0)
            else {
                continue;
            };
            let (place, space) = (
                place_of(global, cohort.kind.is_3d),
                crowds.stages[cohort.stage].space,
            );
            let probe = Probe::new(entity, body, place, space);
            let key = GroupKey {
                space: space.to_u64(),
                solid_layers: if probe.is_some() {
                    body.solid_layers
                } else {
                    0
                },
                neighbor_layers: if is_landmark { 0 } else { body.layers },
                is_flat: !cohort.kind.is_3d,
                size_class: 0,
            };
            let item = probe.map_or(Item::point(entity, place.translation.into()), |it| {
                it.item(0)
            });
            if !item.center.is_finite() {
                continue;
            }
            let items = tier.items(key, item.radius);
            items.push(item);

            // Neighbours mostly differ only in their position.
            let (matrix, axes) = (
                global.affine().matrix3,
                Vec3A::ONE.with_z(f32::from(!key.is_flat)),
            );
            let is_alike = |&(&entity, global): &(&Entity, &GlobalTransform)| {
                crowds
                    .seat_of(entity)
                    .is_some_and(|it| it.cohort == seat.cohort)
                    && global.affine().matrix3 == matrix
                    && global.translation_vec3a().is_finite()
            };
            while let Some((&entity, global)) = rows.next_if(is_alike) {
                let center = (global.translation_vec3a() * axes).into();
                items.push(Item {
                    center,
                    entity,
                    ..item
                });
            }
        }
    }
}
