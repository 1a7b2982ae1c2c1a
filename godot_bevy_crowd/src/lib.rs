//! Bakes a scene once, and makes its copies plain entities that Godot draws in batches.
//!
//! ```
//! # use bevy_app::prelude::*;
//! # use bevy_ecs::prelude::*;
//! # use bevy_math::Vec2;
//! use godot_bevy_crowd::prelude::*;
//!
//! fn release_bats(mut commands: Commands) {
//!     for number in 0..50_000 {
//!         let place = Vec2::from_angle(number as f32) * 900.0;
//!         commands.spawn(BakedScene::from_path("res://bat.tscn").at(place));
//!     }
//! }
//!
//! App::new().add_plugins(GodotCrowdPlugin).add_systems(Startup, release_bats);
//! ```

mod bake;
mod crowds;
mod draw;
mod looks;
mod request;
mod spawning;
mod stage;
mod switching;
mod touch;

use bevy_app::{FixedMainScheduleOrder, MainScheduleOrder, prelude::*};
use bevy_ecs::{
    prelude::*,
    schedule::{ScheduleLabel, SingleThreadedExecutor},
};
use godot_bevy_collisions::GodotCollisionsPlugin;
use godot_bevy_core::{EndOfStep, GodotBasePlugin, GodotHost, IntakeSet, SceneTreeSet, report};
use godot_bevy_scene::{
    GodotScenePlugin,
    forms::{Requests, SpawnSet},
};
use godot_bevy_transform::TransformSyncPlugin;

pub use looks::{ShaderData, SpriteAnimation, SpriteFrame, Tint, Visible};
pub use request::BakedScene;
pub use touch::{Neighbor, NeighborLayers, Neighbors};

/// What most games import.
pub mod prelude {
    pub use crate::{
        BakedScene, GodotCrowdPlugin, Neighbor, NeighborLayers, Neighbors, ShaderData,
        SpriteAnimation, SpriteFrame, Tint, Visible,
    };
}

/// Serves each new [`BakedScene`] in `SceneTreeSet::Apply`, finds its collisions at the end of each
/// physics step, and draws it after `Last`.
///
/// It needs the plugins for scenes, transforms and collisions, which `GodotDefaultPlugins` has.
#[derive(Debug, Default)]
pub struct GodotCrowdPlugin;

impl Plugin for GodotCrowdPlugin {
    fn build(&self, app: &mut App) {
        app.add_plugins(GodotBasePlugin)
            .init_resource::<touch::Index>();
        if !app.world().contains_non_send::<GodotHost>() {
            app.add_systems(AfterFixedLast, touch::update_without_engine);
            let mut order = app.world_mut().resource_mut::<FixedMainScheduleOrder>();
            order.insert_after(FixedLast, AfterFixedLast);
            return;
        }
        let before_batch = (
            draw::begin_step,
            switching::hold_between_steps,
            switching::take_nodes,
            spawning::end_levels,
        );
        let after_batch = (
            spawning::spawn_all,
            switching::release_unbaked,
            switching::resume,
        );
        let drawing = (switching::release_unbaked, draw::draw, looks::show_on_nodes);
        app.init_resource::<Requests<BakedScene>>()
            .init_resource::<request::Hooks>()
            .init_resource::<switching::Held>()
            .init_non_send::<bake::Kinds>()
            .init_non_send::<crowds::Crowds>()
            .init_non_send::<draw::Gallery>()
            .init_non_send::<draw::History>()
            .add_observer(spawning::on_first_child)
            .add_observer(spawning::on_new_parent)
            .add_observer(switching::on_godot_scene)
            .add_observer(switching::on_failure)
            .add_systems(
                First,
                (
                    (before_batch.chain().before(SpawnSet::Instantiate))
                        .in_set(SceneTreeSet::BeforeBatch),
                    (after_batch.chain().after(SpawnSet::Announce))
                        .in_set(SceneTreeSet::AfterBatch),
                ),
            )
            .add_systems(
                FixedFirst,
                (draw::begin_step, draw::remember_sorted_nodes)
                    .chain()
                    .before(IntakeSet::State),
            )
            .add_systems(
                EndOfStep,
                (switching::release_unbaked, touch::end_step)
                    .chain()
                    .after(IntakeSet::Physics),
            )
            .add_systems(Draw, drawing.chain())
            .edit_schedule(Draw, |it| {
                _ = it.set_executor(SingleThreadedExecutor::new());
            });
        (app.world_mut().resource_mut::<MainScheduleOrder>()).insert_after(Last, Draw);
        looks::install(app);
        touch::install(app);
    }

    fn finish(&self, app: &mut App) {
        if !app.world().contains_non_send::<GodotHost>() {
            return;
        }
        if !app.is_plugin_added::<GodotScenePlugin>() {
            report::missing_plugin("no `BakedScene` will be spawned", "GodotScenePlugin");
        }
        if !app.is_plugin_added::<TransformSyncPlugin>() {
            report::missing_plugin("baked entities will not be placed", "TransformSyncPlugin");
        }
        if !app.is_plugin_added::<GodotCollisionsPlugin>() {
            report::missing_plugin("baked areas will not collide", "GodotCollisionsPlugin");
        }
    }
}

#[derive(ScheduleLabel, Debug, Clone, PartialEq, Eq, Hash)]
struct Draw;

/// Stands in for `EndOfStep`, which only Godot runs.
#[derive(ScheduleLabel, Debug, Clone, PartialEq, Eq, Hash)]
struct AfterFixedLast;
