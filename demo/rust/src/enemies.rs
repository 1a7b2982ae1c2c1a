//! Enemies swarm towards the hero, and drop something when they die.

use bevy::prelude::*;
use godot::prelude::*;
use godot_bevy::prelude::*;

use crate::{Step, hero::Hero, round::Round};

/// The collision layer that the enemies' scenes have.
pub const ENEMY_LAYER: u32 = 4;
/// An enemy backs away from another that is nearer than this.
const ELBOW_ROOM: f32 = 22.0;
const SHOVE_SPEED: f32 = 260.0;
/// Each enemy looks around in one of this many steps.
const STEPS_PER_LOOK: usize = 4;
const HASTE_PER_WAVE: f32 = 0.05;
const BLAST_RADIUS: f32 = 340.0;

pub fn plugin(app: &mut App) {
    app.add_systems(FixedUpdate, (make_room, swarm).chain().in_set(Step::Move))
        .add_systems(FixedUpdate, bury.in_set(Step::Settle))
        .add_godot_event_from::<Blast>("blast")
        .add_observer(blast);
}

#[derive(Component, Reflect, Default)]
pub struct Enemy {
    pub health: i32,
    pub speed: f32,
    pub bite: i32,
    pub shove: Vec3,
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
            shove: Vec3::ZERO,
            loot: stats.loot.clone().map(GodotResourceHandle::new),
        }
    }
}

/// A shrine's script sends this, with its position.
#[derive(Event, GodotConvert)]
#[godot(transparent)]
struct Blast(Vector2);

fn make_room(
    mut enemies: Query<(Entity, &mut Enemy, &Transform)>,
    neighbors: Neighbors,
    round: Res<Round>,
) {
    let turn = round.steps % STEPS_PER_LOOK;
    for (entity, mut enemy, transform) in enemies.iter_mut().skip(turn).step_by(STEPS_PER_LOOK) {
        let place = transform.translation;
        let nearest = neighbors.nearest_where(place, ENEMY_LAYER, |it| it.entity != entity);
        enemy.shove = nearest.map_or(Vec3::ZERO, |other| {
            let closeness = (1.0 - other.distance / ELBOW_ROOM).max(0.0);
            (place - other.position).normalize_or_zero() * closeness * SHOVE_SPEED
        });
    }
}

fn swarm(
    mut enemies: Query<(&Enemy, &mut Transform), Without<Hero>>,
    hero: Single<&Transform, With<Hero>>,
    round: Res<Round>,
    time: Res<Time>,
) {
    let haste = 1.0 + HASTE_PER_WAVE * round.wave.saturating_sub(1) as f32;
    for (enemy, mut transform) in &mut enemies {
        let chase = (hero.translation - transform.translation).normalize_or_zero() * enemy.speed;
        transform.translation += (chase * haste + enemy.shove) * time.delta_secs();
    }
}

fn blast(blast: On<Blast>, neighbors: Neighbors, mut enemies: Query<&mut Enemy>) {
    for victim in neighbors.within(blast.0, BLAST_RADIUS, ENEMY_LAYER) {
        if let Ok(mut enemy) = enemies.get_mut(victim.entity) {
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
            commands.spawn(BakedScene::from_handle(loot).at(place.translation));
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
        // With no engine there is no scene, and so no area that has the layer.
        let place = (Transform::from_xyz(x, y, 0.0), NeighborLayers(ENEMY_LAYER));
        app.world_mut().spawn((enemy, place)).id()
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
        assert!(a.distance(b) > 0.8 * ELBOW_ROOM, "{a} {b}");
    }

    #[test]
    fn a_blast_kills_those_that_are_near() {
        let mut app = game();
        enemy_at(&mut app, 100.0, 0.0);
        let far = enemy_at(&mut app, 1000.0, 0.0);
        app.update();
        app.world_mut().trigger(Blast(Vector2::ZERO));
        app.update();
        assert_eq!(app.world().resource::<Round>().kills, 1);
        assert!(app.world().get::<Enemy>(far).is_some());
    }
}
