//! Baked entities, in the workloads for which the peer has nothing. Godot's half is in
//! `bench/godot/crowds.gd`.

use std::{sync::Mutex, time::Instant};

use bevy::prelude::*;
use godot_bevy::prelude::*;

use crate::{count, placing::SpawnUnder, size};

const FIELD: f32 = 4000.0;

pub static END_OF_LAST: Mutex<Option<Instant>> = Mutex::new(None);

#[derive(Component)]
struct Velocity(Vec3);

#[derive(Resource, Default)]
struct Step(u32);

pub fn build<'a>(app: &'a mut App, workload: &str) -> &'a mut App {
    app.add_plugins(GodotDefaultPlugins);
    if workload.starts_with("crowd_bullets") {
        return shoot(app);
    }
    if workload.starts_with("crowd_turning") {
        app.add_systems(FixedUpdate, turn_all);
    }
    if workload != "crowd_still" {
        app.add_systems(FixedUpdate, move_all);
    }
    if workload.starts_with("crowd_upload") {
        app.add_systems(Last, || *END_OF_LAST.lock().unwrap() = Some(Instant::now()));
    }
    match workload {
        "crowd_memory" => app.add_systems(Update, |mut commands: Commands, mut next: Local<i64>, level: Res<Level>| {
            for number in *next..(*next + 10_000).min(1_000_000) {
                commands.spawn(member(level.0, number, 1));
            }
            *next += 10_000;
        })
        .add_observer(|level: On<SpawnUnder>, mut commands: Commands| commands.insert_resource(Level(level.0))),
        "crowd_kinds" | "crowd_kinds_3d" => populate(app, 50, |_| ()),
        "crowd_materials" => populate(app, 2, |_| ()),
        "crowd_tinted" | "crowd_upload_tinted" => populate(app, 1, |it| Tint::rgb(1.0, it as f32 / 1e6, 0.5)),
        "crowd_animated" => populate(app, 1, |number| {
            let mut animation = SpriteAnimation::default();
            animation.seconds = number as f64 * 0.37;
            animation
        }),
        "crowd_neighbors" => populate(app, 1, |_| NeighborLayers(1)).add_systems(FixedUpdate, look_around),
        _ => populate(app, 1, |_| ()),
    }
}

#[derive(Resource)]
struct Level(GodotNodeHandle);

fn populate<B: Bundle>(app: &mut App, kinds: i64, more: fn(i64) -> B) -> &mut App {
    app.add_observer(move |level: On<SpawnUnder>, mut commands: Commands| {
        for number in 0..10 * size() {
            commands.spawn((member(level.0, number, kinds), more(number)));
        }
    })
}

fn member(level: GodotNodeHandle, number: i64, kinds: i64) -> impl Bundle {
    let kind = (number * number * 31 + number) / 2 % 9973 % kinds;
    (
        BakedScene::from_path(format!("res://kind_{kind}.tscn")).with_parent(level),
        Transform::from_xyz((number % 1000) as f32, (number / 1000) as f32, 0.0),
    )
}

fn move_all(mut transforms: Query<&mut Transform, With<BakedScene>>) {
    (transforms.iter_mut()).for_each(|mut it| it.translation.x += 1.0);
}

fn turn_all(mut transforms: Query<&mut Transform, With<BakedScene>>) {
    for mut transform in &mut transforms {
        let half_angle = Vec2::new(500.0, transform.translation.x * 0.1).normalize();
        transform.rotation = Quat::from_xyzw(0.0, 0.0, half_angle.y, half_angle.x);
    }
}

/// A tenth of the crowd asks for its nearest neighbour, and for all that are close.
fn look_around(places: Query<(Entity, &GlobalTransform), With<NeighborLayers>>, neighbors: Neighbors) {
    for (entity, place) in places.iter().step_by(10) {
        let nearest = neighbors.nearest_where(place.translation(), 1, |it| it.entity != entity);
        count(nearest.into_iter().chain(neighbors.within(place.translation(), 1.5, 1)).count() as i64);
    }
}

fn shoot(app: &mut App) -> &mut App {
    app.init_resource::<Step>()
        .add_systems(FixedUpdate, fly)
        .add_observer(|_: On<CollisionStarted>, step: Res<Step>| count((10..50).contains(&step.0).into()))
        .add_observer(|level: On<SpawnUnder>, mut commands: Commands| {
            for number in 0..size() + size() / 5 {
                let is_bullet = number >= size();
                let x = (number * number * 7919 + number * 131) % 3989;
                let y = (number * number * 104_729 + number * 17) % 3967;
                let speed = if is_bullet { 10.0 } else { 1.0 };
                let scene = BakedScene::from_path(format!("res://kind_{}.tscn", u8::from(is_bullet)));
                let mut entity = commands.spawn((
                    scene.with_parent(level.0),
                    Transform::from_xyz(x as f32, y as f32, 0.0),
                    Velocity(Vec2::from_angle(number as f32).extend(0.0) * speed),
                ));
                entity.insert_if(DetectCollisions, || is_bullet);
            }
        })
}

fn fly(mut flying: Query<(&mut Transform, &Velocity)>, mut step: ResMut<Step>) {
    step.0 += 1;
    for (mut transform, velocity) in &mut flying {
        let place = transform.translation + velocity.0;
        let lap = |is_out| Vec3::select(is_out, Vec3::splat(FIELD), Vec3::ZERO);
        transform.translation = place + lap(place.cmplt(Vec3::ZERO)) - lap(place.cmpge(Vec3::splat(FIELD)));
    }
}
