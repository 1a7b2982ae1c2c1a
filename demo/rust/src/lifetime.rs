//! Shots and pickups do not last.

use bevy::prelude::*;
use godot::prelude::*;
use godot_bevy::prelude::*;

use crate::Step;

pub fn plugin(app: &mut App) {
    app.add_systems(FixedUpdate, expire.in_set(Step::Settle));
}

#[derive(Component, Reflect)]
struct SecondsLeft(f32);

/// Frees its parent after a while.
#[derive(GodotClass, AttachableComponent)]
#[class(init, base = Node)]
#[gdbevy(target = SecondsLeft)]
struct Lifetime {
    #[export]
    seconds: f32,
}

impl From<&Lifetime> for SecondsLeft {
    fn from(lifetime: &Lifetime) -> Self {
        Self(lifetime.seconds)
    }
}

fn expire(mut mortals: Query<(Entity, &mut SecondsLeft)>, time: Res<Time>, mut commands: Commands) {
    for (entity, mut left) in &mut mortals {
        left.0 -= time.delta_secs();
        if left.0 <= 0.0 {
            commands.entity(entity).despawn();
        }
    }
}
