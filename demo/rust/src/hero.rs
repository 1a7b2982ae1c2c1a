//! The player's character: walking, dashing and being bitten.

use bevy::prelude::*;
use godot_bevy::prelude::*;

use crate::{
    Step,
    enemies::Enemy,
    round::{Round, Tuning},
    screens::{GoTo, Screen},
};

pub const FULL_HEALTH: i32 = 100;
const DASH_SECONDS: f32 = 0.25;
const DASH_COOLDOWN: f32 = 1.5;
const SECONDS_SAFE_AFTER_BITE: f32 = 0.6;

pub fn plugin(app: &mut App) {
    app.add_systems(FixedUpdate, (dash, walk).chain().in_set(Step::Move))
        .add_systems(FixedUpdate, (get_bitten, die).chain().in_set(Step::Fight))
        .add_systems(OnEnter(Screen::GameOver), sum_up)
        .add_godot_signal("bitten", |it: &Bitten| (it.0,))
        .add_godot_signal("died", |it: &Died| (it.0.clone(),));
}

#[derive(Component, Reflect, Default, GodotNode)]
#[gdbevy(base = CharacterBody2D, class_name = SwarmHero)]
pub struct Hero {
    #[gdbevy(export, default = FULL_HEALTH, sync = two_way)]
    pub health: i32,
    /// The hero's script makes it blink meanwhile.
    #[gdbevy(export, sync = to_godot)]
    safe_for: f32,
    dash_ready_in: f32,
}

/// The area in which the hero meets enemies and pickups.
#[derive(Component, Default, GodotNode)]
#[gdbevy(base = Area2D, class_name = SwarmHurtbox, require(DetectCollisions))]
pub struct Hurtbox;

#[derive(Event)]
struct Bitten(i32);

#[derive(Event)]
struct Died(String);

fn dash(mut hero: Single<&mut Hero>, actions: Res<GodotActions>, time: Res<Time>) {
    hero.safe_for = (hero.safe_for - time.delta_secs()).max(0.0);
    hero.dash_ready_in = (hero.dash_ready_in - time.delta_secs()).max(0.0);
    if actions.just_pressed("dash") && hero.dash_ready_in == 0.0 {
        hero.dash_ready_in = DASH_COOLDOWN;
        hero.safe_for = hero.safe_for.max(2.0 * DASH_SECONDS);
    }
}

fn walk(
    hero: Single<(Entity, &Hero), With<GodotNodeHandle>>,
    tuning: Single<&Tuning>,
    actions: Res<GodotActions>,
    bodies: CharacterBodies,
) -> Result {
    let (entity, hero) = *hero;
    let is_dashing = hero.dash_ready_in > DASH_COOLDOWN - DASH_SECONDS;
    let speed = tuning.hero_speed * if is_dashing { 3.5 } else { 1.0 };
    bodies.slide(
        entity,
        actions.vector("left", "right", "up", "down") * speed,
    )?;
    Ok(())
}

fn get_bitten(
    mut hero: Single<&mut Hero>,
    hurtbox: Single<Entity, With<Hurtbox>>,
    collisions: Res<Collisions>,
    enemies: Query<&Enemy>,
    mut commands: Commands,
) {
    let biters = enemies.iter_many(collisions.touching(*hurtbox));
    if let Some(bite) = biters.map(|enemy| enemy.bite).max()
        && hero.safe_for == 0.0
    {
        hero.health -= bite;
        hero.safe_for = SECONDS_SAFE_AFTER_BITE;
        commands.trigger(Bitten(bite));
    }
}

fn die(hero: Single<&Hero>, mut commands: Commands) {
    if hero.health <= 0 {
        commands.trigger(GoTo(Screen::GameOver));
    }
}

fn sum_up(round: Res<Round>, mut commands: Commands) {
    commands.trigger(Died(format!(
        "You lasted {:.0} s, until wave {}: {} enemies defeated, {} left",
        round.seconds, round.wave, round.kills, round.enemies
    )));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn the_worst_biter_bites_at_intervals_until_the_game_is_over() {
        let mut app = game();
        let world = app.world_mut();
        world.trigger(GoTo(Screen::Playing));
        let hero = world
            .spawn(Hero {
                health: 50,
                ..default()
            })
            .id();
        let hurtbox = world.spawn(Hurtbox).id();
        for bite in [5, 20] {
            let enemy = world
                .spawn(Enemy {
                    bite,
                    health: 1,
                    ..default()
                })
                .id();
            let touch = CollisionStarted::between(hurtbox, enemy);
            world.resource_mut::<Collisions>().start(touch);
        }
        play(&mut app, 1.0);
        assert_eq!(app.world().get::<Hero>(hero).unwrap().health, 10);
        play(&mut app, 0.5);
        assert_eq!(*app.world().resource::<State<Screen>>(), Screen::GameOver);
    }
}
