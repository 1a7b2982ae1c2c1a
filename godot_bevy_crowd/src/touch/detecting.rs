//! The work of one physics step: fills the index, and finds what each detector overlaps.

use bevy_ecs::{
    prelude::*,
    system::{SystemChangeTick, SystemParam},
};
use bevy_transform::prelude::*;
use godot::prelude::*;
use godot_bevy_collisions::{DetectCollisions, Touched};
use godot_bevy_core::{IncludeDisabled, Mirrored, NodeTable, TickSpan, report};

use super::{
    d2, d3,
    gathering::{BakedQuery, add_baked, has_moves},
    index::{HasReaders, Index, Item, Landmarks, add_landmarks},
    probe::{Probe, ReadNode, place_of},
};
use crate::crowds::{Crowds, MayBeSeated};

pub(super) type Overlaps = Vec<(Entity, Touched)>;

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
                "a baked copy of {} cannot detect collisions, because it has no area that is monitoring and has a mask",
                kind.request().source()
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
