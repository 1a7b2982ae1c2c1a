//! Spawning and changing scenes.

mod changing;
mod failing;
mod loading;
mod parents;
mod patching;
mod spawning;

use crate::{carriers::Armor, support::*};

/// A `Goblin` of scale 2 and rotation 0.5, with health 60 and a plate of 4. It notes its position
/// in `_ready`.
const OGRE: &str = "res://scenes/ogre.tscn";

/// Starts the app, and notes each `SceneReady` and `SceneFailed`.
fn start(test: &TestContext) -> (Trace<SceneReady>, Trace<SceneFailed>) {
    let (ready, failed) = (Trace::<SceneReady>::new(), Trace::<SceneFailed>::new());
    test.start(|app| {
        ready.observe(app.add_plugins(GodotDefaultPlugins));
        failed.observe(app);
    });
    (ready, failed)
}

fn spawn(test: &TestContext, bundle: impl Bundle) -> Entity {
    test.world(|world| world.spawn(bundle).id())
}

#[track_caller]
fn root_of(test: &TestContext, entity: Entity) -> Gd<Node2D> {
    Gd::from_instance_id(
        test.world(|world| *world.get::<GodotNodeHandle>(entity).unwrap())
            .instance_id(),
    )
}

fn with_scenes<R>(test: &TestContext, action: impl FnOnce(&GodotScenes) -> R) -> R {
    test.world(|world| {
        action(
            &bevy::ecs::system::SystemState::<GodotScenes>::new(world)
                .get_mut(world)
                .unwrap(),
        )
    })
}

fn with_commands(test: &TestContext, action: impl FnOnce(&mut Commands) + 'static) {
    test.once(Update, |world| action(&mut world.commands()));
}
