//! Enemies swarm towards the hero, and drop something when they die.

use bevy::{platform::collections::HashMap, prelude::*};
use godot::prelude::*;
use godot_bevy::prelude::*;

use crate::{Step, hero::Hero, round::Round};

/// Enemies in one square of this size push each other apart.
const ELBOW_ROOM: f32 = 36.0;
const HASTE_PER_WAVE: f32 = 0.05;
const BLAST_RADIUS: f32 = 340.0;

pub fn plugin(app: &mut App) {
    app.add_systems(FixedUpdate, swarm.in_set(Step::Move))
        .add_systems(FixedUpdate, bury.in_set(Step::Settle))
        .add_godot_event_from::<Blast>("blast")
        .add_observer(blast);
}

#[derive(Component, Reflect, Default)]
pub struct Enemy {
    pub health: i32,
    pub speed: f32,
    pub bite: i32,
    #[reflect(ignore)]
    pub loot: Option<GodotResourceHandle<PackedScene>>,
}

/// Makes its parent an enemy.
#[derive(GodotClass, AttachableComponent)]
#[class(init, base = Node)]
#[gdbevy(target = Enemy)]
struct EnemyStats {
    #[export]
    health: i32,
    /// Pixels a second.
    #[export]
    speed: f32,
    /// The health that the hero loses on touching it.
    #[export]
    bite: i32,
    #[export]
    loot: Option<Gd<PackedScene>>,
}

impl From<&EnemyStats> for Enemy {
    fn from(stats: &EnemyStats) -> Self {
        Self {
            health: stats.health,
            speed: stats.speed,
            bite: stats.bite,
            loot: stats.loot.clone().map(GodotResourceHandle::new),
        }
    }
}

/// A shrine's script sends this, with its position.
#[derive(Event, GodotConvert)]
#[godot(transparent)]
struct Blast(Vector2);

fn swarm(
    mut enemies: Query<(&Enemy, &mut Transform), Without<Hero>>,
    hero: Single<&Transform, With<Hero>>,
    round: Res<Round>,
    time: Res<Time>,
) {
    // The squares shift from step to step, or the swarm would line up along their edges.
    let shift = Vec2::new(997.0, 613.0) * round.seconds;
    let square = |place: Vec3| ((place.truncate() + shift) / ELBOW_ROOM).floor().as_ivec2();
    let mut crowds = HashMap::<IVec2, (Vec3, f32)>::new();
    for (_, transform) in &enemies {
        let (sum, count) = crowds.entry(square(transform.translation)).or_default();
        (*sum, *count) = (*sum + transform.translation, *count + 1.0);
    }
    let haste = 1.0 + HASTE_PER_WAVE * round.wave.saturating_sub(1) as f32;
    for (enemy, mut transform) in &mut enemies {
        let place = transform.translation;
        let (sum, count) = crowds[&square(place)];
        let chase = (hero.translation - place).normalize_or_zero() * enemy.speed * haste;
        let push = (place - sum / count).normalize_or_zero() * 45.0 * (count - 1.0).min(5.0);
        transform.translation += (chase + push) * time.delta_secs();
    }
}

fn blast(blast: On<Blast>, mut enemies: Query<(&mut Enemy, &Transform)>) {
    for (mut enemy, transform) in &mut enemies {
        if transform
            .translation
            .truncate()
            .distance(blast.0.into_bevy())
            < BLAST_RADIUS
        {
            enemy.health = 0;
        }
    }
}

fn bury(
    enemies: Query<(Entity, &Enemy, &Transform)>,
    mut round: ResMut<Round>,
    mut commands: Commands,
) {
    round.enemies = enemies.iter().len() as u32;
    for (entity, enemy, place) in enemies.iter().filter(|(_, enemy, _)| enemy.health <= 0) {
        round.kills += 1;
        commands.entity(entity).despawn();
        if let Some(loot) = enemy.loot.clone() {
            commands.spawn(GodotScene::from_handle(loot).at(place.translation));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    fn enemy_at(app: &mut App, x: f32, y: f32) -> Entity {
        let enemy = Enemy {
            health: 1,
            speed: 50.0,
            ..default()
        };
        app.world_mut()
            .spawn((enemy, Transform::from_xyz(x, y, 0.0)))
            .id()
    }

    #[test]
    fn enemies_close_in_on_the_hero_and_make_room_for_each_other() {
        let mut app = game();
        app.world_mut()
            .spawn((Hero::default(), Transform::default()));
        let pair = [
            enemy_at(&mut app, 300.0, 1.0),
            enemy_at(&mut app, 300.0, 2.0),
        ];
        play(&mut app, 2.0);
        let [a, b] = pair.map(|it| app.world().get::<Transform>(it).unwrap().translation);
        assert!(a.length() < 210.0 && b.length() < 210.0, "{a} {b}");
        assert!(a.distance(b) > 20.0, "{a} {b}");
    }

    #[test]
    fn a_blast_kills_those_that_are_near() {
        let mut app = game();
        enemy_at(&mut app, 100.0, 0.0);
        let far = enemy_at(&mut app, 1000.0, 0.0);
        app.world_mut().trigger(Blast(Vector2::ZERO));
        app.update();
        assert_eq!(app.world().resource::<Round>().kills, 1);
        assert!(app.world().get::<Enemy>(far).is_some());
    }
}
