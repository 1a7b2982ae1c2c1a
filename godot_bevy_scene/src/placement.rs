//! Combines an entity's `Transform` with the one that its scene's root was authored with.

use bevy_ecs::prelude::*;
use bevy_transform::prelude::*;
use godot::prelude::*;
use godot_bevy_transform::SpatialNode;

use crate::GodotScene;

/// The root's transform in the scene that the entity was last given.
#[derive(Component)]
#[component(storage = "SparseSet")]
pub(crate) struct Authored(Transform);

/// A root that is not in the tree yet.
pub(crate) struct Placement {
    root: SpatialNode,
    authored: Transform,
    placed: Option<Transform>,
}

impl Placement {
    /// Moves `root` to where the entity asks for it.
    pub fn apply(entity: EntityRef, root: &Gd<Node>) -> Option<Self> {
        let mut root = SpatialNode::new(root.clone())?;
        let given = given(entity);
        let (authored, placed) = root.edit(|transform| {
            if let Some(given) = given {
                transform.translation = given.translation;
                transform.rotation = given.rotation * transform.rotation;
                transform.scale *= given.scale;
            }
        });
        Some(Self {
            root,
            authored,
            placed: given.map(|_| placed),
        })
    }

    /// Tells the entity where its root has ended up, after `_ready`.
    pub fn finish(self, entity: &mut EntityWorldMut) {
        if let (Some(placed), Some(mut transform)) = (self.placed, entity.get_mut::<Transform>()) {
            *transform = self.root.transform();
            if !self.root.has_depth() {
                transform.translation.z = placed.translation.z;
            }
        }
        let is_plain = self
            .authored
            .with_translation(Transform::IDENTITY.translation)
            == Transform::IDENTITY;
        match is_plain {
            true => entity.remove::<Authored>(),
            false => entity.insert(Authored(self.authored)),
        };
    }
}

/// The entity's `Transform`, less what an earlier scene has multiplied into it.
fn given(entity: EntityRef) -> Option<Transform> {
    let transform = entity.get_ref::<Transform>()?;
    let came_with_scene =
        transform.last_changed() == entity.get_ref::<GodotScene>()?.last_changed();
    let mut given = *transform;
    if let Some(Authored(earlier)) = entity.get().filter(|_| !came_with_scene) {
        // A part that has been reset has nothing left in it.
        let scale = given.scale / earlier.scale;
        if given.scale != Transform::IDENTITY.scale && scale.is_finite() {
            given.scale = scale;
        }
        if given.rotation != Transform::IDENTITY.rotation {
            given.rotation *= earlier.rotation.inverse();
        }
    }
    Some(given)
}
