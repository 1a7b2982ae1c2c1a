//! Gems and hearts, which fly to a hero who comes near.

use bevy::prelude::*;
use godot::prelude::*;
use godot_bevy::prelude::*;

use crate::{
    Step,
    hero::{FULL_HEALTH, Hero, Hurtbox},
    round::{LeveledUp, Round},
};

const MAGNET_RANGE: f32 = 170.0;
const MAGNET_SPEED: f32 = 480.0;

pub fn plugin(app: &mut App) {
    app.add_systems(FixedUpdate, attract.in_set(Step::Move))
        .add_observer(collect);
}

#[derive(Component, Reflect, Clone, Copy)]
struct Pickup {
    experience: u32,
    healing: i32,
}

/// Makes its parent, an area, something to pick up.
#[derive(GodotClass, AttachableComponent)]
#[class(init, base = Node)]
#[gdbevy(target = Pickup)]
struct Reward {
    #[export]
    experience: u32,
    #[export]
    healing: i32,
}

impl From<&Reward> for Pickup {
    fn from(
        &Reward {
            experience,
            healing,
        }: &Reward,
    ) -> Self {
        Self {
            experience,
            healing,
        }
    }
}

fn attract(
    mut pickups: Query<&mut Transform, (With<Pickup>, Without<Hero>)>,
    hero: Single<&Transform, With<Hero>>,
    time: Res<Time>,
) {
    let reach = MAGNET_SPEED * time.delta_secs();
    for mut pickup in &mut pickups {
        if pickup.translation.distance(hero.translation) < MAGNET_RANGE {
            pickup.translation = pickup.translation.move_towards(hero.translation, reach);
        }
    }
}

fn collect(
    touch: On<CollisionStarted>,
    (hurtboxes, pickups): (Query<&Hurtbox>, Query<&Pickup>),
    mut hero: Single<&mut Hero>,
    mut round: ResMut<Round>,
    mut commands: Commands,
) {
    if hurtboxes.contains(touch.entity)
        && let Some(other) = touch.other
        && let Ok(pickup) = pickups.get(other)
    {
        commands.entity(other).despawn();
        hero.health = FULL_HEALTH.min(hero.health + pickup.healing);
        round.experience += pickup.experience;
        while let Some(rest) = round
            .experience
            .checked_sub(round.experience_for_next_level())
        {
            (round.level, round.experience) = (round.level + 1, rest);
            commands.trigger(LeveledUp(round.level));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn a_pickup_heals_no_further_than_full_and_can_give_several_levels() {
        let mut app = game();
        let world = app.world_mut();
        let mut hero = Hero::default();
        hero.health = 95;
        let hero = world.spawn(hero).id();
        let hurtbox = world.spawn(Hurtbox).id();
        let pickup = world
            .spawn(Pickup {
                experience: 20,
                healing: 10,
            })
            .id();
        world.trigger(CollisionStarted::between(hurtbox, pickup));

        assert_eq!(world.get::<Hero>(hero).unwrap().health, FULL_HEALTH);
        let round = world.resource::<Round>();
        assert_eq!((round.level, round.experience), (2, 4));
    }
}
