//! Waves that grow, of the kinds of enemy that the arena's spawners name.

use std::f32::consts::TAU;

use bevy::prelude::*;
use godot::prelude::*;
use godot_bevy::prelude::*;

use crate::{
    Step,
    enemies::Enemy,
    hero::Hero,
    round::{Dice, Round, Tuning},
};

/// Just out of sight.
const DISTANCE: f32 = 700.0;

pub fn plugin(app: &mut App) {
    app.add_systems(FixedUpdate, (keep_time, spawn).chain().in_set(Step::Settle))
        .add_godot_signal("wave_began", |it: &WaveBegan| (it.0,));
}

/// Adds one kind of enemy to the waves.
#[derive(Component, Default, GodotNode)]
#[gdbevy(class_name = EnemySpawner)]
struct Spawner {
    #[gdbevy(export)]
    enemy: Option<GodotResourceHandle<PackedScene>>,
    #[gdbevy(export, default = 1)]
    first_wave: u32,
    /// Its part of each wave.
    #[gdbevy(export, default = 1.0, sync = two_way, hint = RANGE, hint_string = "0,1,0.01")]
    share: f32,
    owed: f32,
}

#[derive(Event)]
struct WaveBegan(u32);

fn keep_time(
    mut round: ResMut<Round>,
    tuning: Single<&Tuning>,
    time: Res<Time>,
    mut commands: Commands,
) {
    round.steps += 1;
    round.seconds += time.delta_secs();
    round.next_wave_in -= time.delta_secs();
    if round.next_wave_in <= 0.0 {
        round.next_wave_in = tuning.wave_seconds;
        round.wave += 1;
        commands.trigger(WaveBegan(round.wave));
    }
}

fn spawn(
    mut spawners: Query<&mut Spawner>,
    hero: Single<&Transform, With<Hero>>,
    tuning: Single<&Tuning>,
    (round, mut dice, time): (Res<Round>, ResMut<Dice>, Res<Time>),
    mut commands: Commands,
) {
    let due = enemies_due(&tuning, &round, time.delta_secs());
    // No one outlasts the swarm: from the eleventh wave on, each is tougher and bites harder.
    let fury = round.wave.saturating_sub(9).clamp(1, 99).pow(2) as i32;
    for mut spawner in spawners.iter_mut().filter(|it| it.first_wave <= round.wave) {
        spawner.owed += due * spawner.share;
        while let Some(enemy) = spawner.enemy.clone().filter(|_| spawner.owed >= 1.0) {
            spawner.owed -= 1.0;
            let offset = Vec2::from_angle(dice.f32() * TAU) * DISTANCE;
            let enemy = BakedScene::from_handle(enemy).at(hero.translation.xy() + offset);
            commands.spawn(enemy.patch(move |it: &mut Enemy| {
                (it.health, it.bite) = (it.health * fury, it.bite * fury);
            }));
        }
    }
}

fn enemies_due(tuning: &Tuning, round: &Round, seconds: f32) -> f32 {
    let rate = tuning.first_rate * tuning.wave_growth.powi(round.wave as i32 - 1);
    let room = tuning.most_enemies.saturating_sub(round.enemies);
    (rate * seconds).clamp(0.0, room as f32)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn a_wave_begins_every_ten_seconds() {
        let mut app = game();
        play(&mut app, 25.0);
        assert_eq!(app.world().resource::<Round>().wave, 3);
    }

    #[test]
    fn waves_grow_until_the_arena_is_full() {
        let tuning = Tuning {
            first_rate: 2.0,
            wave_growth: 3.0,
            ..default()
        };
        let due = |wave, enemies| {
            enemies_due(
                &tuning,
                &Round {
                    wave,
                    enemies,
                    ..default()
                },
                1.0,
            )
        };
        assert_eq!([due(1, 0), due(3, 0), due(500, 29_995)], [2.0, 18.0, 5.0]);
    }
}
