//! The tree's current scene.

use bevy_ecs::prelude::*;
use godot::global::Error;
use godot_bevy_core::{GodotHost, NodeEntityIndex, report, write_last_edits};

use crate::{SceneError, SceneSource, library::Library};

/// A scene has become the current one, whoever made it so, and is mirrored with its carriers. The
/// last scene's entities have gone by then. The scene that the game starts with counts too.
#[derive(EntityEvent, Debug, Clone, PartialEq, Eq)]
pub struct CurrentSceneReady {
    /// The entity of the scene's root.
    pub entity: Entity,
}

/// Changes or pauses the current scene from a system.
///
/// The old scene leaves the tree when the command is applied, and the new one enters at the end of
/// the frame. [`CurrentSceneReady`] follows at the end of the next `First`.
pub trait SceneCommandsExt {
    /// Changes to `scene`: a path, a `uid://` or a handle. If that cannot be loaded, this logs an
    /// error and the current scene stays.
    fn change_scene(&mut self, scene: impl Into<SceneSource>);

    /// Starts the current scene afresh.
    fn reload_scene(&mut self);

    /// Pauses or resumes the scene tree, and with it Bevy's fixed schedules and virtual time.
    fn set_tree_paused(&mut self, is_paused: bool);
}

impl SceneCommandsExt for Commands<'_, '_> {
    fn change_scene(&mut self, scene: impl Into<SceneSource>) {
        let source = scene.into();
        self.queue(move |world: &mut World| {
            prepare_to_leave(world);
            let Some(host) = world.get_non_send::<GodotHost>() else {
                return;
            };
            // Not the app's library, which would keep every level that was ever visited.
            let changed = Library::default().get(&source).and_then(|scene| {
                (host.tree().change_scene_to_packed(&scene) == Error::OK)
                    .then_some(())
                    .ok_or(SceneError::Damaged)
            });
            if let Err(error) = changed {
                report::error(format_args!("cannot change to {source}: {error}"));
            }
        });
    }

    fn reload_scene(&mut self) {
        self.queue(|world: &mut World| {
            prepare_to_leave(world);
            let Some(mut tree) = world.get_non_send().map(GodotHost::tree) else {
                return;
            };
            match tree.get_current_scene() {
                Some(scene) if scene.get_scene_file_path().is_empty() => {
                    report::error(format_args!(
                        "{} cannot be reloaded, because it did not come from a file",
                        report::describe(&scene)
                    ));
                }
                // Godot logs its own error if this fails.
                Some(_) => _ = tree.reload_current_scene(),
                // If a change is under way, the scene starts afresh anyway.
                None => world.insert_resource(AwaitedReload { frames: 2 }),
            }
        });
    }

    fn set_tree_paused(&mut self, is_paused: bool) {
        self.queue(move |world: &mut World| {
            if let Some(host) = world.get_non_send::<GodotHost>() {
                host.tree().set_pause(is_paused);
            }
        });
    }
}

/// `reload_scene` has found no current scene, and one may come within so many frames.
#[derive(Resource)]
struct AwaitedReload {
    frames: u8,
}

fn check_reload(world: &mut World) {
    let Some(AwaitedReload { frames }) = world.remove_resource() else {
        return;
    };
    if world
        .non_send::<GodotHost>()
        .tree()
        .get_current_scene()
        .is_none()
    {
        match frames {
            0 => report::error(
                "there is no current scene to reload; use `change_scene` with its path",
            ),
            _ => world.insert_resource(AwaitedReload { frames: frames - 1 }),
        }
    }
}

pub(crate) fn announce(world: &mut World, mut announced: Local<Option<Entity>>) {
    check_reload(world);
    if let Some(entity) = current_scene(world)
        && announced.replace(entity) != Some(entity)
    {
        world.trigger(CurrentSceneReady { entity });
    }
}

fn prepare_to_leave(world: &mut World) {
    if let Some(entity) = current_scene(world) {
        write_last_edits(world, entity);
    }
}

fn current_scene(world: &World) -> Option<Entity> {
    let scene = world
        .get_non_send::<GodotHost>()?
        .tree()
        .get_current_scene()?;
    (world.resource::<NodeEntityIndex>()).get(scene.instance_id_unchecked())
}
