//! The component that asks for a baked scene.

use std::sync::Arc;

use bevy_ecs::{lifecycle::HookContext, prelude::*, world::DeferredWorld};
use bevy_reflect::prelude::*;
use godot::prelude::*;
use godot_bevy_core::{AwaitsNode, GodotHost, GodotNodeHandle, GodotResourceHandle, report};
use godot_bevy_scene::{
    GodotScene, Position, SceneSource,
    forms::{Request, Requests, SceneRequest, changes_of, explicit_parent_of, patch_transform},
};
use godot_bevy_transform::{ExpectedParent, ParentNode, update_global_transform};

use crate::{spawning, switching};

/// Makes this entity a copy of a scene, with no nodes, in the next `First`.
///
/// It gets the components that the root of a [`GodotScene`] would, and is drawn and collides as the
/// nodes would. Its own components, patches, parent, `SceneReady` and `SceneFailed` work in the same
/// way too.
///
/// ```
/// # use bevy_ecs::prelude::*;
/// # use bevy_math::Vec2;
/// # use godot_bevy_crowd::prelude::*;
/// # #[derive(Component)]
/// # struct Health(i32);
/// fn hatch(mut commands: Commands) {
///     let larva = BakedScene::from_path("res://larva.tscn").at(Vec2::new(64.0, 0.0));
///     commands.spawn((larva, Health(3)));
/// }
/// ```
///
/// Inserting a `GodotScene` gives the entity nodes in its place, and inserting this takes them away.
#[derive(Component, Reflect, Debug, PartialEq, Eq)]
#[component(immutable, on_add = on_add, on_insert = on_insert)]
#[component(on_remove = switching::on_remove, on_despawn = switching::on_despawn)]
#[reflect(opaque, Component, Debug, Clone, PartialEq)]
#[require(AwaitsNode)]
pub struct BakedScene(Arc<GodotScene>);

impl BakedScene {
    /// The scene at a `res://` path or a `uid://`. It is baked once, however often it is spawned.
    pub fn from_path(path: impl AsRef<str>) -> Self {
        Self(Arc::new(GodotScene::from_path(path)))
    }

    /// A scene that is loaded already, such as one from an exported field.
    pub fn from_handle(scene: GodotResourceHandle<PackedScene>) -> Self {
        Self(Arc::new(GodotScene::from_handle(scene)))
    }

    /// Where the scene comes from.
    pub fn source(&self) -> &SceneSource {
        self.0.source()
    }

    /// Puts the copy under `parent`, and not under the entity's `ChildOf` or the current scene.
    #[must_use]
    pub fn with_parent(self, parent: GodotNodeHandle) -> Self {
        self.change(|it| it.with_parent(parent))
    }

    /// Puts the copy at `position` within its parent, with the authored rotation and scale.
    #[must_use]
    pub fn at(self, position: impl Position) -> Self {
        self.change(|it| it.at(position))
    }

    /// Changes a part of one of the entity's components, as [`GodotScene::patch`] does.
    #[must_use]
    pub fn patch<C: Component>(self, patch: impl Fn(&mut C) + Send + Sync + 'static) -> Self {
        self.change(|it| it.patch(patch))
    }

    fn change(mut self, change: impl FnOnce(GodotScene) -> GodotScene) -> Self {
        let scene = Arc::make_mut(&mut self.0);
        let blank = SceneSource::Path(String::new()).into();
        *scene = change(std::mem::replace(scene, blank));
        self
    }

    /// This without its patches. Equal ones share their memory, through `last`.
    pub(crate) fn spent(&self, last: &mut Option<Self>) -> Self {
        let parent = explicit_parent_of(&self.0);
        let is_it = |it: &Self| it.source() == self.source() && explicit_parent_of(&it.0) == parent;
        let spent = last.take().filter(is_it).unwrap_or_else(|| {
            let plain = Self::from(self.source().clone());
            parent.into_iter().fold(plain, Self::with_parent)
        });
        last.insert(spent).clone()
    }
}

impl From<SceneSource> for BakedScene {
    fn from(source: SceneSource) -> Self {
        Self(Arc::new(source.into()))
    }
}

impl Clone for BakedScene {
    fn clone(&self) -> Self {
        // Patches note that they were applied, for each entity.
        match changes_of(&self.0).is_empty() {
            true => Self(self.0.clone()),
            false => Self(Arc::new((*self.0).clone())),
        }
    }
}

impl SceneRequest for BakedScene {
    const REPLACES_NODE: bool = true;

    fn scene(&self) -> &GodotScene {
        &self.0
    }
}

#[derive(Resource, Default)]
pub(crate) struct Hooks {
    /// The entity whose next insertion is no new request.
    pub served: Option<Entity>,
    /// Entities that had a node when they asked to be baked.
    pub with_nodes: Vec<Entity>,
}

/// Observers of the entity's other components run before `on_insert`.
fn on_add(mut world: DeferredWorld, context: HookContext) {
    let hooks = world.get_resource_mut::<Hooks>();
    if hooks.is_none_or(|mut it| it.served.replace(context.entity) != Some(context.entity)) {
        request(&mut world, context.entity);
    }
}

fn on_insert(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let served = world
        .get_resource_mut::<Hooks>()
        .map(|mut it| it.served.take());
    if served.is_some_and(|it| it != Some(entity)) {
        request(&mut world, entity);
    }
}

fn request(world: &mut DeferredWorld, entity: Entity) {
    if patch_transform::<BakedScene>(world, entity) {
        update_global_transform(world, entity);
    }
    let request = Request::new::<BakedScene>(world, entity);
    let Some(((request, expected), mut requests)) =
        request.zip(world.get_resource_mut::<Requests<BakedScene>>())
    else {
        if world.contains_non_send::<GodotHost>() {
            report::missing_plugin("a `BakedScene` will not be spawned", "GodotCrowdPlugin");
        }
        return;
    };
    requests.waiting.insert(entity, request);
    if let Some(expected @ (ExpectedParent::Node(id) | ExpectedParent::ChildOfOr(id))) = expected {
        let parent = ParentNode {
            id,
            is_fallback: matches!(expected, ExpectedParent::ChildOfOr(_)),
            is_followed: true,
        };
        parent.set(world, entity);
    }
    let asker = world.entity(entity);
    let has_children = asker.contains::<Children>();
    if asker.contains::<GodotScene>() || asker.contains::<GodotNodeHandle>() {
        world.resource_mut::<Hooks>().with_nodes.push(entity);
        switching::replace::<GodotScene, BakedScene>(&mut world.commands(), entity);
    }
    if has_children {
        (world.commands()).queue(move |world: &mut World| _ = spawning::place_early(world, entity));
    }
}
