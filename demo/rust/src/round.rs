//! The score of one round, and the numbers that a designer tunes.

use bevy::prelude::*;
use fastrand::Rng;
use godot_bevy::prelude::*;

pub fn plugin(app: &mut App) {
    app.init_resource::<Round>()
        .insert_resource(Dice(Rng::with_seed(0)))
        .add_godot_signal("leveled_up", |it: &LeveledUp| (it.0,))
        .add_observer(begin);
}

/// The game's balance. Change it in the remote Inspector while you play.
#[derive(Component, Reflect, GodotNode)]
#[gdbevy(class_name = SwarmTuning)]
pub struct Tuning {
    /// Pixels a second.
    #[gdbevy(export, sync = two_way)]
    pub hero_speed: f32,
    #[gdbevy(export, sync = two_way, hint = RANGE, hint_string = "1,60")]
    pub wave_seconds: f32,
    /// Enemies a second in the first wave.
    #[gdbevy(export, sync = two_way)]
    pub first_rate: f32,
    /// How many times larger each wave is than the last.
    #[gdbevy(export, sync = two_way)]
    pub wave_growth: f32,
    #[gdbevy(export, sync = two_way)]
    pub most_enemies: u32,
    /// Rounds with one seed have the same waves.
    #[gdbevy(export, sync = two_way)]
    pub seed: i64,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            hero_speed: 230.0,
            wave_seconds: 10.0,
            first_rate: 3.0,
            wave_growth: 2.2,
            most_enemies: 30_000,
            seed: 1,
        }
    }
}

#[derive(Resource, Reflect, Default)]
pub struct Round {
    pub seconds: f32,
    pub steps: usize,
    pub wave: u32,
    pub next_wave_in: f32,
    pub enemies: u32,
    pub kills: u32,
    pub level: u32,
    pub experience: u32,
}

impl Round {
    pub fn experience_for_next_level(&self) -> u32 {
        5 + 3 * self.level * (self.level + 1)
    }
}

#[derive(Resource, Deref, DerefMut)]
pub struct Dice(Rng);

#[derive(Event)]
pub struct LeveledUp(pub u32);

fn begin(_: On<CurrentSceneReady>, tuning: Single<&Tuning>, mut commands: Commands) {
    commands.insert_resource(Round::default());
    commands.insert_resource(Dice(Rng::with_seed(tuning.seed.cast_unsigned())));
}
