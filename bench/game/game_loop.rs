//! A whole game: agents steer towards a point, take damage, die and respawn.

use bevy::prelude::*;
use godot_bevy::prelude::*;

use crate::{count, placing, size};

const LIFE: i64 = 100;
const GOAL: Vec2 = Vec2::new(5000.0, 3000.0);

#[derive(Component)]
struct Agent {
    slot: i64,
    health: i64,
    velocity: Vec2,
}

#[derive(Resource)]
struct Level(GodotNodeHandle);

#[derive(Resource)]
struct Obstacles(Vec<Vec2>);

pub fn build(app: &mut App, obstacles: u8) -> &mut App {
    let scene = |level| GodotScene::from_path("res://agent.tscn").with_parent(level);
    add_rules(placing::scenes(placing::one_way(app)), obstacles, size(), scene)
}

/// The same game, with every default plugin and one word changed. The peer plays it with nodes.
pub fn build_crowd(app: &mut App, is_3d: bool, factor: i64) -> &mut App {
    #[cfg(feature = "peer")]
    use GodotScene as BakedScene;
    #[cfg(feature = "peer")]
    placing::scenes(placing::one_way(app));
    #[cfg(not(feature = "peer"))]
    app.add_plugins(GodotDefaultPlugins);
    let path = if is_3d { "res://agent_3d.tscn" } else { "res://agent.tscn" };
    add_rules(app, 8, factor * size(), move |level| BakedScene::from_path(path).with_parent(level))
}

fn add_rules<S: Component>(
    app: &mut App,
    obstacles: u8,
    agents: i64,
    scene: impl Fn(GodotNodeHandle) -> S + Copy + Send + Sync + 'static,
) -> &mut App {
    let obstacle = |i: f32| Vec2::new(150.5 + i * 60.0, 0.5 + i * 70.0);
    let hurt = move |mut agents: Query<(Entity, &mut Agent)>, level: Res<Level>, mut commands: Commands| {
        for (entity, mut victim) in &mut agents {
            victim.health -= 1;
            if victim.health == 0 {
                count(1);
                commands.entity(entity).despawn();
                commands.spawn((scene(level.0), agent(victim.slot, LIFE)));
            }
        }
    };
    app.insert_resource(Obstacles((0..obstacles).map(f32::from).map(obstacle).collect()))
        .add_observer(move |level: On<placing::SpawnUnder>, mut commands: Commands| {
            commands.insert_resource(Level(level.0));
            for slot in 0..agents {
                commands.spawn((scene(level.0), agent(slot, LIFE / 2 + slot % LIFE)));
            }
        })
        .add_systems(FixedUpdate, (steer, hurt.run_if(resource_exists::<Level>)).chain())
}

fn agent(slot: i64, health: i64) -> impl Bundle {
    (
        Transform::from_xyz((slot % 100) as f32, (slot / 100 % 100) as f32, 0.0),
        Agent {
            slot,
            health,
            velocity: Vec2::ZERO,
        },
    )
}

fn steer(mut agents: Query<(&mut Agent, &mut Transform)>, obstacles: Res<Obstacles>) {
    agents.par_iter_mut().for_each(|(mut agent, mut transform)| {
        let place = transform.translation.truncate();
        let mut wanted = (GOAL - place).normalize() * 4.0;
        for obstacle in &obstacles.0 {
            let away = place - obstacle;
            wanted += away * (20.0 / (away.length_squared() + 100.0));
        }
        agent.velocity = agent.velocity.lerp(wanted, 0.125);
        transform.translation += agent.velocity.extend(0.0);
    });
}
