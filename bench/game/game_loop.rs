//! A whole game: agents steer towards a point, take damage, die and respawn.

use bevy::prelude::*;
use godot_bevy::prelude::*;

use crate::{count, placing, size};

const LIFE: i64 = 100;
const GOAL: Vec3 = Vec3::new(5000.0, 3000.0, 0.0);

#[derive(Component)]
struct Agent {
    slot: i64,
    health: i64,
    velocity: Vec3,
}

#[derive(Resource)]
struct Level(GodotNodeHandle);

#[derive(Resource)]
struct Obstacles(Vec<Vec3>);

pub fn build(app: &mut App, obstacles: u8) -> &mut App {
    let obstacle = |i: f32| Vec3::new(150.5 + i * 60.0, 0.5 + i * 70.0, 0.0);
    placing::scenes(placing::one_way(app))
        .insert_resource(Obstacles(
            (0..obstacles).map(f32::from).map(obstacle).collect(),
        ))
        .add_observer(|level: On<placing::SpawnUnder>, mut commands: Commands| {
            commands.insert_resource(Level(level.0));
            for slot in 0..size() {
                commands.spawn(agent(level.0, slot, LIFE / 2 + slot % LIFE));
            }
        })
        .add_systems(
            FixedUpdate,
            (steer, hurt.run_if(resource_exists::<Level>)).chain(),
        )
}

fn agent(level: GodotNodeHandle, slot: i64, health: i64) -> impl Bundle {
    (
        GodotScene::from_path("res://agent.tscn").with_parent(level),
        Transform::from_xyz((slot % 100) as f32, (slot / 100) as f32, 0.0),
        Agent {
            slot,
            health,
            velocity: Vec3::ZERO,
        },
    )
}

fn steer(mut agents: Query<(&mut Agent, &mut Transform)>, obstacles: Res<Obstacles>) {
    for (mut agent, mut transform) in &mut agents {
        let mut wanted = (GOAL - transform.translation).normalize() * 4.0;
        for obstacle in &obstacles.0 {
            let away = transform.translation - obstacle;
            wanted += away * (20.0 / (away.length_squared() + 100.0));
        }
        agent.velocity = agent.velocity.lerp(wanted, 0.125);
        transform.translation += agent.velocity;
    }
}

fn hurt(mut agents: Query<(Entity, &mut Agent)>, level: Res<Level>, mut commands: Commands) {
    for (entity, mut victim) in &mut agents {
        victim.health -= 1;
        if victim.health == 0 {
            count(1);
            commands.entity(entity).despawn();
            commands.spawn(agent(level.0, victim.slot, LIFE));
        }
    }
}
