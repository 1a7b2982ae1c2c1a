//! The work of one physics step: fills the index, and finds what each detector overlaps.

use bevy_ecs::{
    prelude::*,
    system::{SystemChangeTick, SystemParam},
};
use bevy_math::{Affine3A, Vec3A};
use bevy_transform::prelude::*;
use godot::prelude::*;
use godot_bevy_collisions::{DetectCollisions, Touched};
use godot_bevy_core::{IncludeDisabled, Mirrored, NodeTable, TickSpan, report};

use super::{
    NeighborLayers, d2, d3,
    index::{GroupKey, HasReaders, Index, Item, Landmarks, Tier, add_landmarks},
    shapes::{Body, Scale, flatten},
};
use crate::crowds::{Crowds, MayBeSeated};

pub(super) type Overlaps = Vec<(Entity, Touched)>;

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

#[derive(SystemParam)]
pub(crate) struct Detecting<'w, 's> {
    crowds: NonSendMut<'w, Crowds>,
    index: ResMut<'w, Index>,
    readers: Option<Res<'w, HasReaders>>,
    solids: (
        NonSendMut<'w, NodeTable<d2::solids::Solid>>,
        NonSendMut<'w, NodeTable<d3::solids::Solid>>,
    ),
    ticks: SystemChangeTick,
    /// The layers that the baked tier was built for, and how many landmarks there were.
    indexed: Local<'s, Option<(u32, usize)>>,
    baked: BakedQuery<'w, 's>,
    baked_detectors: Query<
        'w,
        's,
        (Entity, &'static GlobalTransform),
        (MayBeSeated, With<DetectCollisions>, IncludeDisabled),
    >,
    node_detectors:
        Query<'w, 's, Entity, (With<DetectCollisions>, With<Mirrored>, IncludeDisabled)>,
    landmarks: Landmarks<'w, 's>,
}

impl Detecting<'_, '_> {
    /// A pause only keeps the index up, and gives `None`.
    pub fn run(&mut self, is_paused: bool) -> Option<Overlaps> {
        let has_readers = self.readers.is_some();
        let has_areas = self
            .crowds
            .cohorts
            .iter()
            .any(|(_, it)| it.kind.body.is_some());
        if !has_areas && !has_readers {
            return Some(Vec::new());
        }
        self.find_spaces(is_paused);
        let bodies = || {
            self.crowds
                .cohorts
                .iter()
                .filter_map(|(_, it)| it.kind.body.as_ref())
        };
        let solid_layers = bodies().fold(0, |all, it| all | it.solid_layers);
        let mut watchers = Vec::new();
        for entity in self
            .node_detectors
            .iter()
            .filter(|_| solid_layers != 0 && !is_paused)
        {
            watchers.extend(d2::solids::read_detector(
                &mut self.solids.0,
                entity,
                solid_layers,
            ));
            watchers.extend(d3::solids::read_detector(
                &mut self.solids.1,
                entity,
                solid_layers,
            ));
        }
        let has_turnover = std::mem::take(&mut self.crowds.has_turnover);
        let crowds = &*self.crowds;
        let detectors = self.baked_detectors.iter().filter(|_| !is_paused);
        let probes =
            Vec::from_iter(detectors.filter_map(|(entity, it)| baked_detector(crowds, entity, it)));
        let baked_mask = probes.iter().fold(0, |all, it| all | it.0.body.mask);

        let index = &mut *self.index;
        let all_masks = watchers
            .iter()
            .fold(baked_mask, |all, it| all | it.body.mask);
        let wanted = if has_readers { u32::MAX } else { all_masks };
        let indexed = Some((wanted, self.landmarks.iter().len()));
        let span = TickSpan::of(&self.ticks);
        if std::mem::replace(&mut *self.indexed, indexed) != indexed
            || (wanted != 0 && (has_turnover || has_moves(&self.baked, &self.landmarks, span)))
        {
            index.baked.rebuild(|tier| {
                add_baked(tier, &self.baked, crowds, wanted);
                if has_readers {
                    add_landmarks(tier, &self.landmarks);
                }
            });
        }
        let mut targets = Vec::new();
        let is_findable = |it| has_readers && !self.landmarks.contains(it);
        index.nodes.rebuild(|tier| {
            if has_readers || baked_mask != 0 {
                d2::solids::add_all(
                    &mut self.solids.0,
                    tier,
                    baked_mask,
                    is_findable,
                    &mut targets,
                );
                d3::solids::add_all(
                    &mut self.solids.1,
                    tier,
                    baked_mask,
                    is_findable,
                    &mut targets,
                );
            }
        });
        if is_paused {
            return None;
        }

        let mut overlaps = Overlaps::new();
        let baked_target = |item: &Item| {
            let (_, global, _) = self.baked.get(item.entity).ok()?;
            let kind = &crowds.cohort_of(item.entity)?.kind;
            Some((kind.body.as_ref()?, place_of(&global, kind.is_3d)))
        };
        let watchers = watchers.iter().filter_map(ReadNode::probe);
        for probe in probes.iter().map(|it| it.0).chain(watchers) {
            probe.search(&index.baked, baked_target, |item| {
                overlaps.push((probe.entity, Touched::Entity(item.entity)));
            });
        }
        for (probe, _) in probes.iter().filter(|_| !targets.is_empty()) {
            let node = |item: &Item| &targets[item.solid as usize];
            probe.search(
                &index.nodes,
                |it| Some((&node(it).body, node(it).place)),
                |item| {
                    overlaps.push((probe.entity, Touched::Node(node(item).id)));
                },
            );
        }
        let in_dimension =
            |is_3d| Vec::from_iter(probes.iter().filter(|it| it.1 == is_3d).map(|it| &it.0));
        d2::scenery::search(in_dimension(false), &targets, &mut overlaps);
        d3::scenery::search(in_dimension(true), &targets, &mut overlaps);
        Some(overlaps)
    }

    fn find_spaces(&mut self, is_paused: bool) {
        let crowds = &mut *self.crowds;
        for (_, stage) in crowds.stages.iter_mut().filter(|_| !is_paused) {
            let space = (!stage.has_gone()).then(|| stage.find_space()).flatten();
            let space = space.unwrap_or(Rid::Invalid);
            crowds.has_turnover |= std::mem::replace(&mut stage.space, space) != space;
        }
    }
}

type BakedQuery<'w, 's> = Query<
    'w,
    's,
    (Entity, Ref<'static, GlobalTransform>, Has<NeighborLayers>),
    (MayBeSeated, IncludeDisabled),
>;

fn has_moves(baked: &BakedQuery, landmarks: &Landmarks, span: TickSpan) -> bool {
    let mut baked = baked.contiguous_iter().expect("all of it is in tables");
    let mut landmarks = landmarks.contiguous_iter().expect("all of it is in tables");
    baked.any(|(_, globals, _)| span.contains_any(globals.changed_ticks_slice()))
        || landmarks.any(|(_, globals, layers)| {
            span.contains_any(globals.changed_ticks_slice())
                || span.contains_any(layers.changed_ticks_slice())
        })
}

fn add_baked(tier: &mut Tier, baked: &BakedQuery, crowds: &Crowds, wanted: u32) {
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

/// It comes with whether it is 3D.
#[inline]
fn baked_detector<'a>(
    crowds: &'a Crowds,
    entity: Entity,
    global: &GlobalTransform,
) -> Option<(Probe<'a>, bool)> {
    let cohort = crowds.cohort_of(entity)?;
    let kind = &cohort.kind;
    let Some(body) = kind.body.as_ref().filter(|it| it.mask != 0) else {
        if !kind.has_warned.replace(true) {
            report::warn(format_args!(
                "a baked `{}` cannot detect collisions, because it has no area that is monitoring and has a mask",
                kind.template.node().get_name()
            ));
        }
        return None;
    };
    let probe = Probe::new(
        entity,
        body,
        place_of(global, kind.is_3d),
        crowds.stages[cohort.stage].space,
    )?;
    Some((probe, kind.is_3d))
}

#[inline]
fn place_of(global: &GlobalTransform, is_3d: bool) -> Affine3A {
    if is_3d {
        global.affine()
    } else {
        flatten(global.affine())
    }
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
    fn search<'b>(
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
