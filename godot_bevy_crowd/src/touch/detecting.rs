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
        let mut kinds = self.crowds.cohorts.iter().map(|(_, it)| &it.kind);
        if !kinds.any(|it| it.body.is_some()) && self.readers.is_none() {
            return Some(Overlaps::new());
        }
        if is_paused {
            self.index_baked(0);
            self.index_nodes(0);
            return None;
        }
        self.find_spaces();
        let watchers = self.read_watchers();
        let detectors = self.baked_detectors.iter();
        let bodies = detectors.filter_map(|(it, _)| self.crowds.cohort_of(it)?.kind.body.as_ref());
        let baked_mask = bodies.fold(0, |all, it| all | it.mask);
        self.index_baked((watchers.iter()).fold(baked_mask, |all, it| all | it.body.mask));
        let targets = self.index_nodes(baked_mask);
        Some(self.find_overlaps(&watchers, &targets))
    }

    /// The nodes that look for any layer of a baked area.
    fn read_watchers(&mut self) -> Vec<ReadNode> {
        let kinds = self.crowds.cohorts.iter().map(|(_, it)| &it.kind);
        let layers = (kinds.flat_map(|it| &it.body)).fold(0, |all, it| all | it.solid_layers);
        let (flat, solid) = &mut self.solids;
        let detectors = self.node_detectors.iter().filter(|_| layers != 0);
        let watchers = detectors.filter_map(|entity| {
            d2::solids::read_detector(flat, entity, layers)
                .or_else(|| d3::solids::read_detector(solid, entity, layers))
        });
        watchers.collect()
    }

    /// `mask` has the layers that any detector looks for.
    fn index_baked(&mut self, mask: u32) {
        let has_readers = self.readers.is_some();
        let wanted = if has_readers { u32::MAX } else { mask };
        let indexed = Some((wanted, self.landmarks.iter().len()));
        let has_turnover = std::mem::take(&mut self.crowds.has_turnover);
        let has_moves = || has_moves(&self.baked, &self.landmarks, TickSpan::of(&self.ticks));
        if std::mem::replace(&mut *self.indexed, indexed) != indexed
            || (wanted != 0 && (has_turnover || has_moves()))
        {
            self.index.baked.rebuild(|tier| {
                add_baked(tier, &self.baked, &self.crowds, wanted);
                if has_readers {
                    add_landmarks(tier, &self.landmarks);
                }
            });
        }
    }

    /// Returns those whose shapes were read, because they move and are in a baked detector's `mask`.
    fn index_nodes(&mut self, mask: u32) -> Vec<ReadNode> {
        let (has_readers, mut targets) = (self.readers.is_some(), Vec::new());
        let is_findable = |it| has_readers && !self.landmarks.contains(it);
        let (flat, solid) = &mut self.solids;
        self.index.nodes.rebuild(|tier| {
            if has_readers || mask != 0 {
                d2::solids::add_all(flat, tier, mask, is_findable, &mut targets);
                d3::solids::add_all(solid, tier, mask, is_findable, &mut targets);
            }
        });
        targets
    }

    fn find_overlaps(&self, watchers: &[ReadNode], targets: &[ReadNode]) -> Overlaps {
        let (crowds, mut overlaps) = (&*self.crowds, Overlaps::new());
        let (mut flat, mut solid) = (Vec::new(), Vec::new());
        for (entity, global) in &self.baked_detectors {
            match baked_detector(crowds, entity, global) {
                Some((probe, true)) => solid.push(probe),
                Some((probe, false)) => flat.push(probe),
                None => {}
            }
        }
        let baked_shapes = |item: &Item| {
            let (_, global, _) = self.baked.get(item.entity).ok()?;
            let kind = &crowds.cohort_of(item.entity)?.kind;
            Some((kind.body.as_ref()?, place_of(&global, kind.is_3d)))
        };
        let watchers = Vec::from_iter(watchers.iter().filter_map(ReadNode::probe));
        for probe in flat.iter().chain(&solid).chain(&watchers) {
            probe.search(&self.index.baked, baked_shapes, |item| {
                overlaps.push((probe.entity, Touched::Entity(item.entity)));
            });
        }
        let node = |item: &Item| &targets[item.solid as usize];
        let node_shapes = |item: &Item| Some((&node(item).body, node(item).place));
        for probe in flat.iter().chain(&solid).filter(|_| !targets.is_empty()) {
            probe.search(&self.index.nodes, node_shapes, |item| {
                overlaps.push((probe.entity, Touched::Node(node(item).id)));
            });
        }
        d2::scenery::search(flat.iter().collect(), targets, &mut overlaps);
        d3::scenery::search(solid.iter().collect(), targets, &mut overlaps);
        overlaps
    }

    fn find_spaces(&mut self) {
        let crowds = &mut *self.crowds;
        for (_, stage) in &mut crowds.stages {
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
                "a baked copy of {} cannot detect collisions, because it has no area that is \
                 monitoring and has a mask",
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
