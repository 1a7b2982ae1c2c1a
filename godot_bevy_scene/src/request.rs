//! The component that asks for a scene.

use std::{
    any::{Any, TypeId},
    marker::PhantomData,
};

use bevy_ecs::{
    component::ComponentId, entity::EntityIndexMap, lifecycle::HookContext, prelude::*,
    world::DeferredWorld,
};
use bevy_reflect::prelude::*;
use bevy_transform::prelude::*;
use godot::prelude::*;
use godot_bevy_core::{
    AwaitsNode, GodotChildOf, GodotHost, GodotNodeHandle, GodotResourceHandle, report,
};
use godot_bevy_transform::{ExpectedParent, ParentNode, expect_parent};

use crate::{
    Position, SceneSource,
    changes::{Changes, Patch},
    early::{self, EarlyRoots},
};

/// Instantiates a scene in the next `First`, and makes this entity its root's entity.
///
/// The components that the entity has by then replace those that the scene would give it. Its
/// `Transform`, `Name` and live fields are on the root before that enters the tree. To change only a
/// part of what was authored, use [`at`](Self::at), [`patch`](Self::patch) or
/// [`setup`](Self::setup).
///
/// ```
/// # use bevy_ecs::prelude::*;
/// # use bevy_math::Vec2;
/// # use godot_bevy_scene::prelude::*;
/// # #[derive(Component)]
/// # struct Guard { patience: f32 }
/// fn post_guard(mut commands: Commands) {
///     commands.spawn(
///         GodotScene::from_path("res://guard.tscn")
///             .at(Vec2::new(64.0, 0.0))
///             .patch(|guard: &mut Guard| guard.patience /= 2.0),
///     );
/// }
/// ```
///
/// Then comes [`SceneReady`](crate::SceneReady) or [`SceneFailed`](crate::SceneFailed), unless the
/// entity has gone with its level by then. An entity that has outlived its node can be given a `GodotScene` again.
#[derive(Component, Reflect, Debug, Clone, PartialEq, Eq)]
#[component(immutable, on_add = on_add, on_insert = on_insert)]
#[reflect(Component, Debug, Clone, PartialEq)]
#[require(AwaitsNode)]
pub struct GodotScene {
    source: SceneSource,
    #[reflect(ignore)]
    parent: Option<GodotNodeHandle>,
    #[reflect(ignore)]
    pub(crate) changes: Changes,
}

impl GodotScene {
    /// The scene at a `res://` path or a `uid://`. It is loaded once, however often it is spawned.
    pub fn from_path(path: impl AsRef<str>) -> Self {
        SceneSource::from(path.as_ref()).into()
    }

    /// A scene that is loaded already, such as one from an exported field.
    pub fn from_handle(scene: GodotResourceHandle<PackedScene>) -> Self {
        SceneSource::from(scene).into()
    }

    /// Where the scene comes from.
    pub fn source(&self) -> &SceneSource {
        &self.source
    }

    /// Puts the instance under `parent`, and not under the entity's `ChildOf` or the current scene.
    #[must_use]
    pub fn with_parent(mut self, parent: GodotNodeHandle) -> Self {
        self.changes.renew();
        self.parent = Some(parent);
        self
    }

    /// Puts the root at `position` within its parent, with the authored rotation and scale.
    #[must_use]
    pub fn at(self, position: impl Position) -> Self {
        self.patch(move |it: &mut Transform| it.translation = position.replace(it.translation))
    }

    /// Changes a part of one of the root's components, and keeps the rest.
    ///
    /// A `Transform` is patched before the root enters the tree. Other components are patched once
    /// mappings and carriers have given them, before [`SceneReady`](crate::SceneReady). A clone of
    /// the entity has the results, and is not patched again.
    #[must_use]
    pub fn patch<C: Component>(mut self, patch: impl Fn(&mut C) + Send + Sync + 'static) -> Self {
        self.changes
            .add(if TypeId::of::<C>() == TypeId::of::<Transform>() {
                Patch::place(move |it| _ = (it as &mut dyn Any).downcast_mut().map(&patch))
            } else {
                Patch::component(patch)
            });
        self
    }

    /// Has `setup` change the root node, before it is placed and enters the tree. Mappings read what
    /// it sets as if that were authored. A clone of the entity is set up in the same way.
    #[must_use]
    pub fn setup<T: Inherits<Node>>(
        mut self,
        setup: impl Fn(&mut Gd<T>) + Send + Sync + 'static,
    ) -> Self {
        self.changes.add(Patch::node(setup));
        self
    }
}

impl From<SceneSource> for GodotScene {
    fn from(source: SceneSource) -> Self {
        Self {
            source,
            parent: None,
            changes: Changes::default(),
        }
    }
}

/// A component that asks for a scene, in one form or another.
pub trait SceneRequest: Component {
    /// Whether an entity that has a node gives that up, and stays under its parent.
    const REPLACES_NODE: bool;

    /// Which scene, where, and with which changes.
    fn scene(&self) -> &GodotScene;
}

impl SceneRequest for GodotScene {
    const REPLACES_NODE: bool = false;

    fn scene(&self) -> &GodotScene {
        self
    }
}

/// What `at`, `patch` and `setup` have asked for.
pub fn changes_of(scene: &GodotScene) -> &Changes {
    &scene.changes
}

/// What `with_parent` has asked for.
pub fn explicit_parent_of(scene: &GodotScene) -> Option<GodotNodeHandle> {
    scene.parent
}

/// Each kind of [`SceneRequest`] that the app serves.
#[derive(Resource, Default)]
pub(crate) struct Forms(pub Vec<ComponentId>);

/// The entities whose `R` is still to be served.
#[derive(Resource)]
pub struct Requests<R: SceneRequest> {
    /// In the order in which they asked.
    pub waiting: EntityIndexMap<Request>,
    form: PhantomData<R>,
}

impl<R: SceneRequest> FromWorld for Requests<R> {
    fn from_world(world: &mut World) -> Self {
        let form = world.register_component::<R>();
        world.get_resource_or_init::<Forms>().0.push(form);
        Self {
            waiting: EntityIndexMap::new(),
            form: PhantomData,
        }
    }
}

impl<R: SceneRequest> Requests<R> {
    /// Whether `entity` is one of them.
    pub fn is_waiting(world: &World, entity: Entity) -> bool {
        (world.get_resource::<Self>()).is_some_and(|it| it.waiting.contains_key(&entity))
    }
}

/// What an entity's parent depends on, as of when it asked.
#[derive(Clone, Copy, Default)]
pub struct Request {
    /// The parent, whatever `ChildOf` says.
    pub parent: Option<GodotNodeHandle>,
    /// The node that the entity goes under, and with, unless it has a `parent` or a `ChildOf`.
    pub level: Option<InstanceId>,
    /// An inherited `ChildOf`, which is no choice of parent.
    pub cloned_child_of: Option<Entity>,
    /// Whether a frame has passed without a current scene.
    pub has_waited: bool,
}

/// Observers of the entity's other components run before `on_insert`.
fn on_add(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    if world.get::<GlobalTransform>(entity).is_some() {
        patch_transform::<GodotScene>(&mut world, entity);
        request(&mut world, entity);
    }
}

fn on_insert(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    patch_transform::<GodotScene>(&mut world, entity);
    let Some(request) = request(&mut world, entity) else {
        return;
    };
    let Some(mut requests) = world.get_resource_mut::<Requests<GodotScene>>() else {
        return report::missing_plugin("a `GodotScene` will not be spawned", "GodotScenePlugin");
    };
    if requests.waiting.insert(entity, request).is_some() {
        world.non_send_mut::<EarlyRoots>().0.remove(&entity);
    }
    if world.get::<Children>(entity).is_some() {
        (world.commands()).queue(move |world: &mut World| _ = early::instantiate(world, entity));
    }
}

/// Systems can read a `Transform` that the entity came with, so it must not wait for the node.
/// Returns whether there was a patch.
pub fn patch_transform<R: SceneRequest>(world: &mut DeferredWorld, entity: Entity) -> bool {
    if let Some(scene) = world.get::<R>(entity).map(R::scene)
        && !scene.changes.is_empty()
        && let Some(&(mut transform)) = world.get(entity)
        && world.get::<GodotNodeHandle>(entity).is_none()
        && let patches = scene.changes.spend_place()
        && patches.has_place()
    {
        patches.place(&mut transform, &scene.source);
        if let Some(mut stored) = world.get_mut::<Transform>(entity) {
            *stored = transform;
        }
        return true;
    }
    false
}

/// Also tells transform sync of the parent.
fn request(world: &mut DeferredWorld, entity: Entity) -> Option<Request> {
    let (request, expected) = Request::new::<GodotScene>(world, entity)?;
    expected.inspect(|&it| expect_parent(world, entity, it));
    Some(request)
}

impl Request {
    /// For the entity's `R`, with the parent that it will get. `None` with no engine.
    pub fn new<R: SceneRequest>(
        world: &World,
        entity: Entity,
    ) -> Option<(Self, Option<ExpectedParent>)> {
        let (host, scene) = (
            world.get_non_send::<GodotHost>()?,
            world.get::<R>(entity)?.scene(),
        );
        // A clone goes beside its original, since its `Transform` is relative to that one's parent.
        let is_placed = scene.changes.was_spawned() || (R::REPLACES_NODE && scene.parent.is_none());
        let old_parent = (is_placed.then(|| world.get(entity).map(GodotChildOf::parent))).flatten();
        let inherited = old_parent.and_then(|it| world.get::<GodotNodeHandle>(it));
        let inherited = inherited.map(|it| it.instance_id());
        let mut parent = scene.parent.filter(|_| inherited.is_none());
        // So does an entity that has stood there without a node.
        let kept = (parent.is_none() && inherited.is_none())
            .then(|| ParentNode::of(world, entity))
            .flatten();
        if let Some(kept) = kept.filter(|it| !it.is_fallback) {
            parent = Some(GodotNodeHandle::from_instance_id(kept.id));
        }
        let fixed = inherited.or(parent.map(GodotNodeHandle::instance_id));
        let current = || {
            // What is spawned after a level was despawned is meant to follow it.
            let current = host.tree().get_current_scene();
            (current.filter(|it| !it.is_queued_for_deletion())).map(|it| it.instance_id_unchecked())
        };
        let level = (fixed.is_none())
            .then(|| kept.map(|it| it.id).or_else(current))
            .flatten();
        let child_of = inherited.and_then(|_| world.get(entity).map(ChildOf::parent));
        let request = Self {
            parent,
            level: inherited.or(level),
            cloned_child_of: child_of.filter(|&it| !R::REPLACES_NODE || Some(it) != old_parent),
            has_waited: false,
        };
        let expected = fixed.map(ExpectedParent::Node);
        Some((request, expected.or(level.map(ExpectedParent::ChildOfOr))))
    }
}
