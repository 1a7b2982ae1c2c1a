//! Weapons fire by themselves at the nearest enemy, and grow with the hero's level.

use bevy::prelude::*;
use godot::prelude::*;
use godot_bevy::prelude::*;

use crate::{
    Step,
    enemies::{ENEMY_LAYER, Enemy},
    hero::Hero,
    round::Round,
};

const RANGE: f32 = 450.0;

pub fn plugin(app: &mut App) {
    app.add_systems(FixedUpdate, fly.in_set(Step::Move))
        .add_systems(FixedUpdate, fire.in_set(Step::Fight))
        .add_observer(hit);
}

#[derive(Component, Reflect, Default)]
struct Weapon {
    #[reflect(ignore)]
    shot: Option<GodotResourceHandle<PackedScene>>,
    first_level: u32,
    cooldown: f32,
    shots: u32,
    spread: f32,
    ready_in: f32,
}

/// Makes its parent one of the hero's weapons.
#[derive(GodotClass, AttachableComponent)]
#[class(init, base = Node)]
#[gdbevy(target = Weapon)]
struct WeaponStats {
    #[export]
    shot: Option<Gd<PackedScene>>,
    /// The level at which the hero gets it.
    #[export]
    first_level: u32,
    /// Seconds between volleys.
    #[export]
    cooldown: f32,
    /// Every level adds one.
    #[export]
    shots: u32,
    /// The degrees over which a volley fans out.
    #[export]
    spread: f32,
}

impl From<&WeaponStats> for Weapon {
    fn from(stats: &WeaponStats) -> Self {
        Self {
            shot: stats.shot.clone().map(GodotResourceHandle::new),
            first_level: stats.first_level,
            cooldown: stats.cooldown,
            shots: stats.shots,
            spread: stats.spread.to_radians(),
            ready_in: 0.0,
        }
    }
}

#[derive(Component, Reflect)]
#[require(DetectCollisions)]
struct Shot {
    speed: f32,
    damage: i32,
    hits_left: u32,
}

/// Makes its parent, an area, a shot that flies along its x axis.
#[derive(GodotClass, AttachableComponent)]
#[class(init, base = Node)]
#[gdbevy(target = Shot)]
struct ShotStats {
    #[export]
    speed: f32,
    #[export]
    damage: i32,
    /// How many enemies it goes through. Every second level adds one.
    #[export]
    pierce: u32,
}

impl From<&ShotStats> for Shot {
    fn from(stats: &ShotStats) -> Self {
        Self {
            speed: stats.speed,
            damage: stats.damage,
            hits_left: stats.pierce + 1,
        }
    }
}

fn fire(
    mut weapons: Query<&mut Weapon>,
    hero: Single<&Transform, With<Hero>>,
    neighbors: Neighbors,
    (round, time): (Res<Round>, Res<Time>),
    mut commands: Commands,
) {
    let nearest = neighbors.nearest(hero.translation, ENEMY_LAYER);
    for mut weapon in weapons
        .iter_mut()
        .filter(|it| it.first_level <= round.level)
    {
        weapon.ready_in -= time.delta_secs() * (1.0 + 0.1 * round.level as f32);
        if let Some(target) = nearest.filter(|it| it.distance < RANGE && weapon.ready_in <= 0.0)
            && let Some(shot) = weapon.shot.clone()
        {
            weapon.ready_in = weapon.cooldown;
            let level = round.level;
            let shot =
                BakedScene::from_handle(shot).patch(move |it: &mut Shot| it.hits_left += level / 2);
            for angle in fan(weapon.shots + round.level, weapon.spread) {
                let aim = (target.position - hero.translation).truncate().to_angle();
                let heading = Quat::from_rotation_z(aim + angle);
                commands.spawn((shot.clone(), hero.with_rotation(heading)));
            }
        }
    }
}

/// Even angles, one of which is straight ahead.
fn fan(shots: u32, spread: f32) -> impl Iterator<Item = f32> {
    (0..shots).map(move |shot| (shot as f32 - (shots / 2) as f32) * spread / shots as f32)
}

fn fly(mut shots: Query<(&Shot, &mut Transform)>, time: Res<Time>) {
    for (shot, mut transform) in &mut shots {
        let step = transform.local_x() * shot.speed * time.delta_secs();
        transform.translation += step;
    }
}

fn hit(
    hit: On<CollisionStarted>,
    mut shots: Query<&mut Shot>,
    mut enemies: Query<&mut Enemy>,
    mut commands: Commands,
) {
    if let Ok(mut shot) = shots.get_mut(hit.entity)
        && let Some(Ok(mut enemy)) = hit.other.map(|other| enemies.get_mut(other))
        && shot.hits_left > 0
    {
        enemy.health -= shot.damage;
        shot.hits_left -= 1;
        if shot.hits_left == 0 {
            commands.entity(hit.entity).despawn();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn a_volley_fans_out_around_its_target() {
        assert_eq!(Vec::from_iter(fan(1, 30.0)), [0.0]);
        assert_eq!(Vec::from_iter(fan(4, 360.0)), [-180.0, -90.0, 0.0, 90.0]);
    }

    #[test]
    fn a_shot_hurts_only_as_many_as_it_can_pierce() {
        let mut app = game();
        let world = app.world_mut();
        let entity = world
            .spawn(Shot {
                speed: 0.0,
                damage: 3,
                hits_left: 2,
            })
            .id();
        let enemies = [(); 3].map(|()| {
            world
                .spawn(Enemy {
                    health: 10,
                    ..default()
                })
                .id()
        });
        for enemy in enemies {
            world.trigger(CollisionStarted::between(entity, enemy));
        }
        assert_eq!(
            enemies.map(|it| world.get::<Enemy>(it).unwrap().health),
            [7, 7, 10]
        );
        app.update();
        assert_eq!(count::<Shot>(&mut app), 0);
    }
}
