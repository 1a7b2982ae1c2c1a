//! What a `GodotScene` changes of what was authored.

use std::{
    any::type_name,
    fmt,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use bevy_ecs::prelude::*;
use bevy_math::{Vec2, Vec3};
use bevy_transform::prelude::*;
use godot::prelude::*;
use godot_bevy_core::{IntoBevy, report};

use crate::{SceneSource, request::SceneRequest};

/// A `Vec2`, a `Vec3`, a `Vector2` or a `Vector3`.
pub trait Position: Copy + Send + Sync + 'static {
    /// This position, with the z of `old` if it has none.
    fn replace(self, old: Vec3) -> Vec3;
}

impl Position for Vec2 {
    fn replace(self, old: Vec3) -> Vec3 {
        self.extend(old.z)
    }
}

impl Position for Vec3 {
    fn replace(self, _: Vec3) -> Vec3 {
        self
    }
}

impl Position for Vector2 {
    fn replace(self, old: Vec3) -> Vec3 {
        self.into_bevy().replace(old)
    }
}

impl Position for Vector3 {
    fn replace(self, _: Vec3) -> Vec3 {
        self.into_bevy()
    }
}

#[derive(Clone)]
pub(crate) enum Patch {
    Node(Arc<dyn Fn(&Gd<Node>) -> Result<(), PatchError> + Send + Sync>),
    Place(Arc<dyn Fn(&mut Transform) + Send + Sync>),
    Component(Arc<dyn Fn(&mut EntityWorldMut) -> Result<(), PatchError> + Send + Sync>),
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum PatchError {
    #[error("its `setup` takes a {expected}, but its root is a {found}")]
    WrongClass { expected: String, found: String },
    #[error("its root has no `{0}` to patch; spawn the entity with that component instead")]
    NoComponent(&'static str),
}

impl Patch {
    pub fn node<T: Inherits<Node>>(setup: impl Fn(&mut Gd<T>) + Send + Sync + 'static) -> Self {
        Self::Node(Arc::new(move |root| match root.clone().try_cast() {
            Ok(mut root) => {
                setup(&mut root);
                Ok(())
            }
            Err(root) => Err(PatchError::WrongClass {
                expected: T::class_id().to_string(),
                found: root.get_class().to_string(),
            }),
        }))
    }

    pub fn place(patch: impl Fn(&mut Transform) + Send + Sync + 'static) -> Self {
        Self::Place(Arc::new(patch))
    }

    pub fn component<C: Component>(patch: impl Fn(&mut C) + Send + Sync + 'static) -> Self {
        Self::Component(Arc::new(move |entity| {
            // Bevy would be left between the two halves of the change.
            let culprit = || format!("a patch of `{}`", type_name::<C>());
            let patched = entity.modify_component(|it| _ = report::guard(culprit, || patch(it)));
            patched.ok_or(PatchError::NoComponent(type_name::<C>()))
        }))
    }

    fn address(&self) -> *const () {
        match self {
            Self::Node(it) => Arc::as_ptr(it).cast(),
            Self::Place(it) => Arc::as_ptr(it).cast(),
            Self::Component(it) => Arc::as_ptr(it).cast(),
        }
    }
}

#[derive(Default)]
pub struct Changes {
    patches: Vec<Patch>,
    /// The entity's components have been patched, so a copy of them must not be again. It is atomic
    /// because the component is immutable.
    was_spawned: AtomicBool,
    /// The same for its `Transform` alone, which may be patched sooner.
    was_placed: AtomicBool,
}

impl Changes {
    pub(crate) fn add(&mut self, patch: Patch) {
        self.renew();
        self.patches.push(patch);
    }

    /// Makes a copy from a spawned entity a request like any other.
    pub fn renew(&mut self) {
        if *self.was_spawned.get_mut() || *self.was_placed.get_mut() {
            self.patches = self.due();
        }
        (self.was_spawned, self.was_placed) = Default::default();
    }

    pub fn is_empty(&self) -> bool {
        self.patches.is_empty()
    }

    pub fn was_spawned(&self) -> bool {
        self.was_spawned.load(Relaxed)
    }

    /// The patches that are due, which from now on count as applied.
    pub fn spend(&self) -> Patches {
        let due = self.due();
        self.was_spawned.store(true, Relaxed);
        Patches(due)
    }

    /// As [`spend`](Self::spend), but only those of `Transform` count as applied.
    pub fn spend_place(&self) -> Patches {
        let due = self.due();
        self.was_placed.store(true, Relaxed);
        Patches(due)
    }

    fn due(&self) -> Vec<Patch> {
        let is_due = |it: &&Patch| match it {
            Patch::Node(_) => true,
            Patch::Place(_) => !self.was_spawned() && !self.was_placed.load(Relaxed),
            Patch::Component(_) => !self.was_spawned(),
        };
        self.patches.iter().filter(is_due).cloned().collect()
    }
}

impl Clone for Changes {
    fn clone(&self) -> Self {
        Self {
            patches: self.patches.clone(),
            was_spawned: self.was_spawned().into(),
            was_placed: self.was_placed.load(Relaxed).into(),
        }
    }
}

impl PartialEq for Changes {
    fn eq(&self, other: &Self) -> bool {
        (self.patches.iter().map(Patch::address)).eq(other.patches.iter().map(Patch::address))
    }
}

impl Eq for Changes {}

impl fmt::Debug for Changes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} patches", self.patches.len())
    }
}

/// The patches of one instance. One that fails is reported, and the others still apply.
pub struct Patches(Vec<Patch>);

impl Patches {
    pub(crate) fn set_up(&self, root: &Gd<Node>, source: &SceneSource) {
        for patch in &self.0 {
            if let Patch::Node(setup) = patch
                && root.is_instance_valid()
                && let Some(Err(error)) =
                    report::guard(|| format!("the `setup` of {source}"), || setup(root))
            {
                report::error(format_args!("{source} is not set up: {error}"));
            }
        }
    }

    /// Whether any is of `Transform`.
    pub fn has_place(&self) -> bool {
        self.0.iter().any(|it| matches!(it, Patch::Place(_)))
    }

    /// Applies those of `Transform`.
    pub fn place(&self, transform: &mut Transform, source: &SceneSource) {
        for patch in &self.0 {
            if let Patch::Place(patch) = patch {
                report::guard(|| format!("a patch of {source}"), || patch(transform));
            }
        }
    }

    /// Applies those of other components.
    pub fn patch_components<R: SceneRequest>(&self, world: &mut World, entity: Entity) {
        for patch in &self.0 {
            if let Patch::Component(patch) = patch
                && let Ok(mut entity) = world.get_entity_mut(entity)
                && let Err(error) = patch(&mut entity)
                && let Some(request) = entity.get::<R>()
            {
                let source = request.scene().source();
                report::error(format_args!("{source} is not patched: {error}"));
            }
        }
    }
}
