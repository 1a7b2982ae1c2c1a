//! Loading scenes, once each.

use std::{cell::RefCell, fmt, rc::Rc};

use bevy_ecs::{prelude::*, system::SystemParam};
use bevy_platform::collections::HashMap;
use bevy_reflect::prelude::*;
use godot::{
    classes::{ResourceLoader, ResourceUid},
    prelude::*,
};
use godot_bevy_core::{
    GodotAccess, GodotNodeHandle, GodotResourceHandle, IncludeDisabled, NodeEntityIndex, has_engine,
};

use crate::SceneError;

/// Where a scene comes from.
#[derive(Reflect, Debug, Clone, PartialEq, Eq)]
#[reflect(Debug, Clone, PartialEq)]
pub enum SceneSource {
    /// A `res://` path or a `uid://`.
    Path(String),
    /// A scene that is loaded already.
    Packed(GodotResourceHandle<PackedScene>),
}

impl From<&str> for SceneSource {
    fn from(path: &str) -> Self {
        Self::Path(path.into())
    }
}

impl From<String> for SceneSource {
    fn from(path: String) -> Self {
        Self::Path(path)
    }
}

impl From<GodotResourceHandle<PackedScene>> for SceneSource {
    fn from(scene: GodotResourceHandle<PackedScene>) -> Self {
        Self::Packed(scene)
    }
}

impl SceneSource {
    /// The path that was given, or on the main thread that of the loaded scene, if it has one.
    pub fn path(&self) -> Option<String> {
        match self {
            Self::Path(path) => Some(path.clone()),
            Self::Packed(scene) => {
                Some(scene.get()?.get_path().to_string()).filter(|it| !it.is_empty())
            }
        }
    }
}

impl fmt::Display for SceneSource {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.path() {
            Some(path) => write!(f, "the scene `{path}`"),
            None => write!(f, "a scene without a path"),
        }
    }
}

/// A system parameter for loading scenes ahead of time, and for finding entities in them. It keeps
/// its system on the main thread.
#[derive(SystemParam)]
pub struct GodotScenes<'w, 's> {
    #[system_param(
        validation_message = "`GodotScenes` needs `GodotScenePlugin` or `GodotDefaultPlugins`"
    )]
    library: NonSend<'w, Library>,
    godot: GodotAccess<'w>,
    index: Res<'w, NodeEntityIndex>,
    handles: Query<'w, 's, &'static GodotNodeHandle, IncludeDisabled>,
}

impl GodotScenes<'_, '_> {
    /// Loads the scene at `path` now, so that its first spawn does not have to.
    pub fn preload(&self, path: &str) -> Result<GodotResourceHandle<PackedScene>, SceneError> {
        self.library.get(&path.into()).map(GodotResourceHandle::new)
    }

    /// Lets go of the scene at `path`, which is otherwise kept for the life of the app.
    pub fn unload(&self, path: &str) {
        // It may have been loaded by its `uid://`, or the other way round.
        let file = has_engine().then(|| ResourceUid::ensure_path(path));
        let is_it = |key: &String, scene: &mut Gd<PackedScene>| {
            key == path || Some(scene.get_path()) == file
        };
        let scenes = Vec::from_iter(self.library.0.borrow_mut().extract_if(is_it));
        drop(scenes);
    }

    /// The entity of the node at `path`, such as `Arm/Gun` or `%Muzzle`, from the node of `origin`.
    pub fn find(&self, origin: Entity, path: &str) -> Option<Entity> {
        let origin = self
            .godot
            .try_get::<Node>(*self.handles.get(origin).ok()?)?;
        // Godot logs an error for an absolute path from outside the tree.
        let node = (!path.starts_with('/') || origin.is_inside_tree())
            .then(|| origin.get_node_or_null(path))??;
        self.index.get(node.instance_id_unchecked())
    }
}

/// The scenes that were loaded by path. Godot's own cache forgets a scene as soon as nothing holds it.
#[derive(Default, Clone)]
pub struct Library(Rc<RefCell<HashMap<String, Gd<PackedScene>>>>);

impl Library {
    /// That of the scene, which is quicker than the scene itself.
    pub fn id_of(&self, source: &SceneSource) -> Result<InstanceId, SceneError> {
        let known = match source {
            SceneSource::Path(path) => self.0.borrow().get(path).map(Gd::instance_id_unchecked),
            SceneSource::Packed(scene) => Some(scene.instance_id()),
        };
        known.map_or_else(|| Ok(self.get(source)?.instance_id_unchecked()), Ok)
    }

    /// Loads the scene, unless it has been.
    pub fn get(&self, source: &SceneSource) -> Result<Gd<PackedScene>, SceneError> {
        let path = match source {
            SceneSource::Path(path) => path,
            SceneSource::Packed(scene) => return usable(scene.get().ok_or(SceneError::NoEngine)?),
        };
        if let Some(scene) = self.0.borrow().get(path) {
            return Ok(scene.clone());
        }
        let scene = usable(load(path)?)?;
        self.0.borrow_mut().insert(path.clone(), scene.clone());
        Ok(scene)
    }
}

fn usable(scene: Gd<PackedScene>) -> Result<Gd<PackedScene>, SceneError> {
    scene
        .can_instantiate()
        .then_some(scene)
        .ok_or(SceneError::Damaged)
}

fn load(path: &str) -> Result<Gd<PackedScene>, SceneError> {
    if !has_engine() {
        return Err(SceneError::NoEngine);
    }
    let (mut loader, uids) = (ResourceLoader::singleton(), ResourceUid::singleton());
    // Asked first, because Godot would log errors of its own.
    if (path.starts_with("uid://") && !uids.has_id(uids.text_to_id(path))) || !loader.exists(path) {
        return Err(SceneError::NotFound);
    }
    let resource = loader.load(path).ok_or(SceneError::Damaged)?;
    resource
        .try_cast()
        .map_err(|other| SceneError::NotAScene(other.get_class().to_string()))
}
