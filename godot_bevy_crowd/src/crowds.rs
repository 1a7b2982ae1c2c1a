//! Who sits where. A *crowd* is all that is baked under one parent, a *cohort* its copies of one
//! scene, and a *seat* says where on a [`Sheet`] an entity's sprites or meshes are.

use std::rc::Rc;

use bevy_ecs::{entity::EntityIndexMap, prelude::*, world::DeferredWorld};
use bevy_math::Affine3A;
use bevy_platform::collections::HashMap;
use godot::obj::InstanceId;
use godot_bevy_collisions::end_overlaps;
use godot_bevy_core::GodotNodeHandle;
use godot_bevy_scene::{SceneError, forms::Parent};
use godot_bevy_transform::ParentNode;
use slab::Slab;

use crate::{
    BakedScene,
    bake::Kind,
    draw::{History, Sheet},
    stage::Stage,
    switching::Unbaking,
};

pub(crate) type MayBeSeated = Or<(With<BakedScene>, With<Unbaking>)>;

#[derive(Clone, Copy)]
pub(crate) struct Seat {
    pub cohort: u32,
    /// That of the first part. The others follow it.
    pub slot: u32,
}

impl Seat {
    const NONE: Self = Self {
        cohort: u32::MAX,
        slot: 0,
    };
}

pub(crate) struct Cohort {
    pub kind: Rc<Kind>,
    pub stage: usize,
    pub sheet: usize,
    /// What the sheet calls each of the kind's styles.
    pub styles: Vec<u16>,
    members: u32,
    /// Whether any member is to be drawn differently.
    pub is_dirty: bool,
}

#[derive(Default)]
pub(crate) struct Crowds {
    /// By entity index. A component would cost twice the memory, and a move to another table.
    pub seats: Vec<Seat>,
    pub cohorts: Slab<Cohort>,
    pub stages: Slab<Stage>,
    pub sheets: Slab<Sheet>,
    /// By parent and whether it is 3D, and by parent and scene.
    stage_keys: HashMap<(InstanceId, bool), usize>,
    cohort_keys: HashMap<(InstanceId, InstanceId), usize>,
    has_empty_cohorts: bool,
    /// Seated since the last draw.
    pub fresh: Vec<Entity>,
    /// Entities that have lost a component of their looks.
    pub restored: Vec<Entity>,
    /// Entities that may have a `ChildOf` other than their crowd's parent, with where they were in
    /// the crowd as this physics step began.
    pub nested: EntityIndexMap<Option<Affine3A>>,
    /// Whether any seat was taken or left since the index of neighbours was built.
    pub has_turnover: bool,
}

impl Crowds {
    #[inline]
    pub fn seat_of(&self, entity: Entity) -> Option<Seat> {
        let seat = self.seats.get(entity.index_u32() as usize);
        seat.copied().filter(|it| it.cohort != Seat::NONE.cohort)
    }

    #[inline]
    pub fn cohort_of(&self, entity: Entity) -> Option<&Cohort> {
        self.cohorts.get(self.seat_of(entity)?.cohort as usize)
    }

    pub fn stage_of(&self, entity: Entity) -> Option<&Stage> {
        self.stages.get(self.cohort_of(entity)?.stage)
    }

    pub fn note_nested(&mut self, entity: Entity) {
        self.nested.entry(entity).or_default();
    }

    /// `None` if the parent is outside the tree.
    fn seat(&mut self, entity: Entity, kind: &Rc<Kind>, parent: &Parent) -> Option<&Stage> {
        let key = (parent.node.instance_id_unchecked(), kind.scene_id());
        let known = self.cohort_keys.get(&key).copied();
        let key = known.or_else(|| {
            parent
                .node
                .is_inside_tree()
                .then(|| self.add_cohort(kind, parent))
        })?;
        self.unseat(entity);
        let (cohort, index) = (&mut self.cohorts[key], entity.index_u32() as usize);
        cohort.members += 1;
        if index >= self.seats.len() {
            self.seats.resize(index + 1, Seat::NONE);
        }
        self.seats[index] = Seat {
            cohort: key as u32,
            slot: self.sheets[cohort.sheet].append(kind.parts.len()),
        };
        self.fresh.push(entity);
        self.has_turnover = true;

        Some(&self.stages[self.cohorts[key].stage])
    }

    fn add_cohort(&mut self, kind: &Rc<Kind>, parent: &Parent) -> usize {
        let id = parent.node.instance_id_unchecked();
        let key = *(self.stage_keys.entry((id, kind.is_3d)))
            .or_insert_with(|| (self.stages).insert(Stage::new(parent.node.clone(), kind.is_3d)));
        let stage = &mut self.stages[key];
        let sheet =
            (stage.shared_sheet).unwrap_or_else(|| self.sheets.insert(Sheet::new(key, kind.is_3d)));
        stage.shared_sheet = (!kind.is_3d).then_some(sheet);
        stage.cohorts += 1;
        let styles = kind
            .styles
            .iter()
            .map(|it| self.sheets[sheet].add_style(it, kind.reach));
        let cohort = self.cohorts.insert(Cohort {
            kind: kind.clone(),
            stage: key,
            sheet,
            styles: styles.collect(),
            members: 0,
            is_dirty: false,
        });
        self.cohort_keys.insert((id, kind.scene_id()), cohort);
        cohort
    }

    /// Returns whether the entity had areas.
    pub fn unseat(&mut self, entity: Entity) -> bool {
        let Some(seat) = self.seat_of(entity) else {
            return false;
        };
        self.seats[entity.index_u32() as usize] = Seat::NONE;
        let cohort = &mut self.cohorts[seat.cohort as usize];
        (cohort.members, cohort.is_dirty) = (cohort.members - 1, true);
        self.sheets[cohort.sheet].vacate(seat.slot, cohort.kind.parts.len());
        self.has_empty_cohorts |= cohort.members == 0;
        self.has_turnover = true;
        cohort.kind.body.is_some()
    }

    /// Returns whether there were any empty cohorts.
    pub fn drop_empty(&mut self) -> bool {
        if !std::mem::take(&mut self.has_empty_cohorts) {
            return false;
        }
        self.cohorts.retain(|_, cohort| {
            let stage = &mut self.stages[cohort.stage];
            if cohort.members == 0 {
                self.sheets[cohort.sheet].mark_dirty(&cohort.styles);
                stage.cohorts -= 1;
                if stage.is_3d || stage.cohorts == 0 {
                    self.sheets.remove(cohort.sheet);
                }
            }
            cohort.members > 0
        });
        self.stages.retain(|_, it| it.cohorts > 0);
        (self.cohort_keys).retain(|_, it| self.cohorts.contains(*it));
        (self.stage_keys).retain(|_, it| self.stages.contains(*it));
        true
    }

    /// Closes the gaps that despawned entities have left, and keeps the order.
    pub fn compact(&mut self) {
        let wasteful = self.sheets.iter().filter(|(_, it)| it.is_wasteful());
        // Every seat has to be looked at, which few gaps are not worth.
        if wasteful.map(|(_, it)| it.vacancies()).sum::<usize>() <= self.seats.len() / 64 {
            return;
        }
        let mut new_slots = vec![Vec::new(); self.sheets.capacity()];
        for (key, sheet) in self.sheets.iter_mut().filter(|(_, it)| it.is_wasteful()) {
            new_slots[key] = sheet.compact();
        }
        for seat in &mut self.seats {
            if let Some(cohort) = self.cohorts.get(seat.cohort as usize)
                && let Some(&slot) = new_slots[cohort.sheet].get(seat.slot as usize)
            {
                seat.slot = slot;
            }
        }
    }
}

/// Makes the entity a copy of `kind` under `parent`.
pub(crate) fn seat(
    world: &mut World,
    entity: Entity,
    kind: &Rc<Kind>,
    parent: &Parent,
) -> Result<(), SceneError> {
    let id = parent.node.instance_id_unchecked();
    let child_of = world.get(entity).map(ChildOf::parent);
    let own_parent = child_of.map(|it| world.get(it).copied().map(GodotNodeHandle::instance_id));
    let mut crowds = world.non_send_mut::<Crowds>();
    let old_parent = crowds
        .stage_of(entity)
        .map(|it| it.parent.instance_id_unchecked());
    let stage = crowds.seat(entity, kind, parent);
    let is_followed = !stage.ok_or(SceneError::NotMirrored)?.has_foreign_parent;
    // A `ChildOf` parent in the other dimension is ignored, as a node would ignore it.
    let is_fallback = !parent.is_fixed && (is_followed || own_parent != Some(Some(id)));
    if is_fallback && own_parent.is_some_and(|it| it != Some(id)) {
        crowds.note_nested(entity);
    }
    if old_parent == Some(id) {
        world.non_send_mut::<History>().keep(entity);
    }
    let parent = ParentNode {
        id,
        is_fallback,
        is_followed,
    };
    parent.set(&mut world.into(), entity);
    Ok(())
}

pub(crate) fn is_placed(world: &World, entity: Entity) -> bool {
    ParentNode::of(world, entity).is_some()
        || (world.get_non_send::<Crowds>()).is_some_and(|it| it.seat_of(entity).is_some())
}

/// The entity is no longer drawn, and its collisions end.
pub(crate) fn release(world: &mut DeferredWorld, entity: Entity, is_despawned: bool) {
    if (world.get_non_send_mut::<Crowds>()).is_some_and(|mut it| it.unseat(entity)) {
        end_overlaps(world, entity);
    }
    ParentNode::clear(world, entity, is_despawned);
}
