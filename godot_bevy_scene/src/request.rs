//! The component that asks for a scene.

use bevy_ecs::{entity::EntityIndexMap, lifecycle::HookContext, prelude::*, world::DeferredWorld};
use godot::prelude::*;
use godot_bevy_core::{AwaitsNode, GodotHost, GodotNodeHandle, GodotResourceHandle, report};

use crate::SceneSource;

/// Instantiates a scene in the next `First`, and makes this entity its root's entity.
///
/// The components that the entity has by then win over those that the scene would give it. A
/// `Transform` sets the root's position and multiplies its rotation and scale, before `_ready`. A
/// `Name` names it.
///
/// Then comes [`SceneReady`](crate::SceneReady) or [`SceneFailed`](crate::SceneFailed). An entity
/// that has outlived its node can be given a `GodotScene` again.
#[derive(Component, Debug, Clone, PartialEq, Eq)]
#[component(immutable, on_insert = request)]
#[require(AwaitsNode)]
pub struct GodotScene {
    pub(crate) source: SceneSource,
    pub(crate) parent: Option<GodotNodeHandle>,
}

impl GodotScene {
    /// The scene at a `res://` path or a `uid://`. It is loaded once, however often it is spawned.
    pub fn from_path(path: impl AsRef<str>) -> Self {
        Self {
            source: path.as_ref().into(),
            parent: None,
        }
    }

    /// A scene that is loaded already, such as one from an exported field.
    pub fn from_handle(scene: GodotResourceHandle<PackedScene>) -> Self {
        Self {
            source: scene.into(),
            parent: None,
        }
    }

    /// Puts the instance under `parent`, and not under the current scene.
    #[must_use]
    pub fn with_parent(self, parent: GodotNodeHandle) -> Self {
        Self {
            parent: Some(parent),
            ..self
        }
    }
}

#[derive(Resource, Default)]
pub(crate) struct Requests(pub EntityIndexMap<Request>);

#[derive(Clone, Copy)]
pub(crate) struct Request {
    /// The scene that was current when the entity asked, if one was.
    pub level: Option<InstanceId>,
    pub has_waited: bool,
}

fn request(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let Some(host) = world.get_non_send::<GodotHost>() else {
        return;
    };
    let level = host
        .tree()
        .get_current_scene()
        .map(|it| it.instance_id_unchecked());
    match world.get_resource_mut::<Requests>() {
        Some(mut requests) => {
            requests.0.insert(
                entity,
                Request {
                    level,
                    has_waited: false,
                },
            );
        }
        None => report::missing_plugin("a `GodotScene` will not be spawned", "GodotScenePlugin"),
    }
}
