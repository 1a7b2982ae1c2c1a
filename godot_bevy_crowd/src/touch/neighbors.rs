//! Questions about what is near.

use bevy_ecs::{entity::Entities, prelude::*, system::SystemParam};
use bevy_math::{Vec3, Vec3A};
use bevy_reflect::prelude::*;
use godot_bevy_scene::Position;

use super::index::{Group, Index, Item};

/// Has [`Neighbors`] find this entity on these layers, in place of those of its areas. It needs no
/// area, no scene and no engine.
#[derive(Component, Reflect, Debug, Clone, Copy, PartialEq, Eq)]
#[reflect(Component, Debug, Clone, PartialEq)]
pub struct NeighborLayers(pub u32);

/// An entity that [`Neighbors`] has found.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Neighbor {
    /// The entity.
    pub entity: Entity,
    /// Its global position at the end of the last physics step.
    pub position: Vec3,
    /// From the point that was asked about to `position`.
    pub distance: f32,
}

/// A system parameter that finds baked entities, and mirrored areas and bodies, by their global
/// position and their collision layers. It works on any thread, in `par_iter` too.
///
/// ```
/// # use bevy_ecs::prelude::*;
/// # use bevy_transform::prelude::*;
/// # use godot_bevy_crowd::prelude::*;
/// # #[derive(Component)]
/// # struct Turret { target: Option<Entity> }
/// const ENEMIES: u32 = 0b100;
///
/// fn aim(mut turrets: Query<(&mut Turret, &GlobalTransform)>, neighbors: Neighbors) {
///     turrets.par_iter_mut().for_each(|(mut turret, place)| {
///         let nearest = neighbors.nearest(place.translation(), ENEMIES);
///         turret.target = nearest.filter(|it| it.distance < 300.0).map(|it| it.entity);
///     });
/// }
/// ```
///
/// It answers as of the end of the last physics step, less the entities that were despawned since.
#[derive(SystemParam)]
pub struct Neighbors<'w, 's> {
    _reader: Local<'s, Reader>,
    #[system_param(
        validation_message = "`Neighbors` needs `GodotCrowdPlugin` or `GodotDefaultPlugins`"
    )]
    index: Res<'w, Index>,
    entities: &'w Entities,
}

/// Makes the index keep every layer.
struct Reader;

impl FromWorld for Reader {
    fn from_world(world: &mut World) -> Self {
        super::start_indexing(world);
        Self
    }
}

impl Neighbors<'_, '_> {
    /// Those on any of `layers` that are at most `radius` from `point`, in no set order.
    pub fn within(
        &self,
        point: impl Position,
        radius: f32,
        layers: u32,
    ) -> impl Iterator<Item = Neighbor> {
        self.groups(point, layers).flat_map(move |(group, point)| {
            let items = (group.grid.around(point, radius)).flat_map(|it| &group.items[it.points]);
            items.filter_map(move |item| {
                let squared = point.distance_squared(item.center.into());
                (squared <= radius * radius.abs()).then(|| self.neighbor(item, squared))?
            })
        })
    }

    /// The nearest to `point` of those on any of `layers`.
    pub fn nearest(&self, point: impl Position, layers: u32) -> Option<Neighbor> {
        self.nearest_where(point, layers, |_| true)
    }

    /// The nearest that `accept` agrees to, such as any but the one that is asking.
    pub fn nearest_where(
        &self,
        point: impl Position,
        layers: u32,
        mut accept: impl FnMut(Neighbor) -> bool,
    ) -> Option<Neighbor> {
        let (mut best, mut best_squared) = (None::<Neighbor>, f32::INFINITY);
        for (group @ Group { grid, .. }, point) in self.groups(point, layers) {
            let gap = point.distance(point.clamp(grid.low, grid.high));
            let span = (point - grid.low)
                .abs()
                .max((point - grid.high).abs())
                .max_element();
            let mut margin = grid.spacing_at(point).max(f32::MIN_POSITIVE);
            loop {
                let reach = (gap + margin).min(best_squared.sqrt());
                for run in grid.around(point, reach) {
                    for item in &group.items[run.points] {
                        let squared = point.distance_squared(item.center.into());
                        if squared < best_squared {
                            if let Some(nearer) =
                                self.neighbor(item, squared).filter(|&it| accept(it))
                            {
                                (best, best_squared) = (Some(nearer), squared);
                            }
                        } else if run.is_one_spot {
                            break;
                        }
                    }
                }
                if reach >= best_squared.sqrt().min(span) {
                    break;
                }
                margin *= 4.0;
            }
        }
        best
    }

    /// Each comes with the point as it sees it: in 2D, z does not count.
    fn groups(&self, point: impl Position, layers: u32) -> impl Iterator<Item = (&Group, Vec3A)> {
        let point = Vec3A::from(point.replace(Vec3::ZERO));
        let groups = self
            .index
            .baked
            .groups
            .iter()
            .chain(&self.index.nodes.groups);
        (groups.filter(move |it| it.key.neighbor_layers & layers != 0 && point.is_finite())).map(
            move |it| {
                (
                    it,
                    if it.key.is_flat {
                        point.with_z(0.0)
                    } else {
                        point
                    },
                )
            },
        )
    }

    #[inline]
    fn neighbor(&self, item: &Item, distance_squared: f32) -> Option<Neighbor> {
        self.entities
            .contains_spawned(item.entity)
            .then(|| Neighbor {
                entity: item.entity,
                position: item.center,
                distance: distance_squared.sqrt(),
            })
    }
}
