//! Where everything was at the end of the last physics step.

use bevy_ecs::prelude::*;
use bevy_math::{Vec3, Vec3A};
use bevy_platform::collections::HashMap;
use bevy_transform::prelude::*;
use godot_bevy_core::IncludeDisabled;

use super::{
    NeighborLayers,
    grid::{Grid, Point},
};

pub(crate) type Landmarks<'w, 's> = Query<
    'w,
    's,
    (
        Entity,
        Ref<'static, GlobalTransform>,
        Ref<'static, NeighborLayers>,
    ),
    IncludeDisabled,
>;

/// Some system has [`Neighbors`](super::Neighbors). Otherwise only what some detector's mask has is
/// indexed.
#[derive(Resource, Default)]
pub(crate) struct HasReaders;

#[derive(Resource, Default)]
pub(crate) struct Index {
    /// It stays while none of its entities changes.
    pub(super) baked: Tier,
    pub(super) nodes: Tier,
}

#[derive(Default)]
pub(crate) struct Tier {
    pub(super) groups: Vec<Group>,
    numbers: HashMap<GroupKey, usize>,
    last: usize,
    spare: Vec<Item>,
}

/// What a search wants either all or none of.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Default)]
pub(super) struct GroupKey {
    /// The id of its physics space.
    pub space: u64,
    pub solid_layers: u32,
    pub neighbor_layers: u32,
    pub is_flat: bool,
    /// A search reaches as far as the largest of a group could, so giants keep to themselves.
    pub size_class: u8,
}

#[derive(Default)]
pub(super) struct Group {
    pub key: GroupKey,
    pub items: Vec<Item>,
    pub grid: Grid,
    pub largest_radius: f32,
}

#[derive(Clone, Copy)]
pub(crate) struct Item {
    pub center: Vec3,
    /// Of a ball around its shapes. Zero if it has none.
    pub radius: f32,
    pub entity: Entity,
    /// Whether that ball is its shape.
    pub is_ball: bool,
    /// A node's place in the list of those whose shapes were read.
    pub solid: u32,
}

impl Point for Item {
    #[inline]
    fn position(&self) -> Vec3A {
        self.center.into()
    }
}

impl Tier {
    pub(super) fn rebuild(&mut self, fill: impl FnOnce(&mut Self)) {
        self.groups.iter_mut().for_each(|it| it.items.clear());
        fill(self);
        if self.groups.iter().any(|it| it.items.is_empty()) {
            self.groups.retain(|it| !it.items.is_empty());
            self.numbers = (self
                .groups
                .iter()
                .enumerate()
                .map(|(number, it)| (it.key, number)))
            .collect();
        }
        for group in &mut self.groups {
            group.grid = Grid::new(&mut group.items, &mut self.spare);
            group.largest_radius = group.items.iter().map(|it| it.radius).fold(0.0, f32::max);
        }
    }

    /// An item that is not finite is nowhere.
    #[inline]
    pub(super) fn add(&mut self, key: GroupKey, item: Item) {
        if item.center.is_finite() {
            self.items(key, item.radius).push(item);
        }
    }

    /// The list for the items with `key` and `radius`. Their centres must be finite.
    #[inline]
    pub(super) fn items(&mut self, mut key: GroupKey, radius: f32) -> &mut Vec<Item> {
        // The float's exponent, so that radii within a factor of four are together.
        key.size_class = (radius.to_bits() >> 24) as u8;
        if self.groups.get(self.last).is_none_or(|it| it.key != key) {
            self.last = *self.numbers.entry(key).or_insert_with(|| {
                self.groups.push(Group {
                    key,
                    ..Group::default()
                });
                self.groups.len() - 1
            });
        }
        &mut self.groups[self.last].items
    }
}

pub(super) fn add_landmarks(tier: &mut Tier, landmarks: &Landmarks) {
    for (entities, globals, layers) in landmarks.contiguous_iter().expect("all of it is in tables")
    {
        let mut rows = entities.iter().zip(globals);
        for alike in layers.chunk_by(|a, b| a == b) {
            let key = GroupKey {
                neighbor_layers: alike[0].0,
                ..GroupKey::default()
            };
            let items = (rows.by_ref().take(alike.len()))
                .map(|(&it, global)| Item::point(it, global.translation()));
            tier.items(key, 0.0)
                .extend(items.filter(|it| it.center.is_finite()));
        }
    }
}

impl Item {
    pub fn point(entity: Entity, center: Vec3) -> Self {
        Self {
            center,
            radius: 0.0,
            entity,
            is_ball: false,
            solid: 0,
        }
    }
}
