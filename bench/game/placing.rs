//! Transforms and scenes.

use bevy::{ecs::query::QueryFilter, prelude::*};
use godot::prelude::*;
#[cfg(feature = "peer")]
use godot_bevy::app::BevyApp;
use godot_bevy::prelude::*;

use crate::{Sprites, count, count_added, size};

pub fn build<'a>(app: &'a mut App, workload: &str) -> &'a mut App {
    match workload {
        "move_2d_scenes" => one_way(app).add_systems(FixedUpdate, move_all::<Sprites>),
        "read_2d" | "read_2d_scenes" => two_way(app).add_systems(FixedUpdate, sum_changed),
        "move_2d_two_way" => two_way(app).add_systems(FixedUpdate, move_all::<()>),
        #[cfg(not(feature = "peer"))]
        "move_2d_defaults" => two_way(app).add_systems(FixedUpdate, move_all::<()>),
        _ => one_way(app).add_systems(FixedUpdate, move_all::<()>),
    }
}

pub fn one_way(app: &mut App) -> &mut App {
    #[cfg(not(feature = "peer"))]
    return app.add_plugins(TransformSyncPlugin {
        default_mode: TransformSync::ToGodot,
    });
    #[cfg(feature = "peer")]
    return app.add_plugins(GodotTransformSyncPlugin::default());
}

fn two_way(app: &mut App) -> &mut App {
    #[cfg(not(feature = "peer"))]
    return app.add_plugins(TransformSyncPlugin::default());
    #[cfg(feature = "peer")]
    return app.add_plugins(GodotTransformSyncPlugin {
        sync_mode: TransformSyncMode::TwoWay,
        ..default()
    });
}

fn move_all<F: QueryFilter>(mut transforms: Query<&mut Transform, F>) {
    transforms
        .iter_mut()
        .for_each(|mut it| it.translation.x += 1.0);
}

fn sum_changed(changed: Query<&Transform, Changed<Transform>>) {
    count(changed.iter().map(|it| it.translation.x as i64).sum());
}

#[derive(Event, Clone)]
pub struct SpawnUnder(pub GodotNodeHandle);

pub fn request_spawns(level: Gd<Node>) {
    let level = GodotNodeHandle::from_instance_id(level.instance_id());
    BevyApp::try_singleton()
        .unwrap()
        .bind()
        .send_event(SpawnUnder(level));
}

pub fn scenes(app: &mut App) -> &mut App {
    #[cfg(not(feature = "peer"))]
    return app.add_plugins(GodotScenePlugin);
    #[cfg(feature = "peer")]
    return app.add_plugins((GodotAssetsPlugin, GodotPackedScenePlugin));
}

pub fn spawn(app: &mut App) -> &mut App {
    scenes(app)
        .add_systems(Update, count_added::<GodotNodeHandle, Sprites>)
        .add_observer(|level: On<SpawnUnder>, mut commands: Commands| {
            for _ in 0..size() {
                commands.spawn(GodotScene::from_path("res://enemy.tscn").with_parent(level.0));
            }
        })
}
