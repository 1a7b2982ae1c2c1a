//! Bevy's half of each workload, built once against us and once against the peer. Godot's half is
//! in `bench/godot/workloads.gd`, under the same name.

#[cfg(not(feature = "peer"))]
mod crowds;
mod events;
mod game_loop;
#[cfg(not(feature = "peer"))]
mod ours_only;
mod placing;
mod sync;

use std::sync::atomic::{AtomicI64, Ordering};

use bevy::prelude::*;
use godot::{classes::Sprite2D, prelude::*};
use godot_bevy::prelude::*;

#[cfg(not(feature = "peer"))]
type Sprites = IsA<Sprite2D>;
#[cfg(feature = "peer")]
type Sprites = With<Sprite2DMarker>;

#[bevy_app]
fn build(app: &mut App) {
    let workload = std::env::var("WORKLOAD").unwrap();
    #[cfg(not(feature = "peer"))]
    if workload.starts_with("plugins") {
        ours_only::build(app, &workload);
        return;
    }
    if workload.starts_with("crowd_game") {
        game_loop::build_crowd(app, workload.ends_with("3d"), Proof::agents_factor());
        return;
    }
    #[cfg(not(feature = "peer"))]
    if workload.starts_with("crowd") {
        crowds::build(app, &workload);
        return;
    }
    #[cfg(not(feature = "peer"))]
    app.add_plugins((GodotCorePlugins, GodotSignalsPlugin));
    match workload.as_str() {
        "game_loop" => game_loop::build(app, 0),
        "game_loop_avoiding" => game_loop::build(app, 8),
        "idle" => {
            placing::one_way(app).add_systems(PostStartup, count_added::<GodotNodeHandle, Sprites>)
        }
        "startup" | "memory" => {
            placing::one_way(app).add_systems(Update, count_added::<GodotNodeHandle, Sprites>)
        }
        "cycle_sprites" => app.add_systems(Update, count_added::<GodotNodeHandle, Sprites>),
        "cycle_generated" => app.add_systems(Update, count_added::<sync::Speed, ()>),
        "cycle_carriers" => app.add_systems(Update, count_added::<Armor, ()>),
        name if name.starts_with("cycle_moved") => app.add_systems(Update, count_moved),
        "cycle_spawn" => placing::spawn(app),
        name if name.starts_with("move") || name.starts_with("read") => placing::build(app, name),
        #[cfg(not(feature = "peer"))]
        "with_node" => app.add_systems(Update, borrow_nodes),
        #[cfg(feature = "peer")]
        "with_node" => app.add_systems(Update, read_nodes),
        "try_get" => app.add_systems(Update, read_nodes),
        name if name.starts_with("sync") || name.starts_with("bind") => sync::build(app, name),
        name => events::build(app, name),
    };
}

fn size() -> i64 {
    std::env::var("SIZE").unwrap().parse().unwrap()
}

static TOTAL: AtomicI64 = AtomicI64::new(0);

/// Only one system or observer of a workload counts, so this need not pay for an atomic addition.
fn count(amount: i64) {
    TOTAL.store(TOTAL.load(Ordering::Relaxed) + amount, Ordering::Relaxed);
}

/// What the driver calls.
#[derive(GodotClass)]
#[class(no_init)]
struct Proof;

#[godot_api]
impl Proof {
    #[func]
    fn total() -> i64 {
        TOTAL.load(Ordering::Relaxed)
    }

    #[func]
    fn resident_bytes() -> i64 {
        memory_stats::memory_stats().unwrap().physical_mem as i64
    }

    #[func]
    fn agents_factor() -> i64 {
        let is_tenfold = std::env::var("WORKLOAD").unwrap().ends_with("tenfold");
        if is_tenfold && !cfg!(feature = "peer") { 10 } else { 1 }
    }

    #[func]
    fn microseconds_since_last() -> i64 {
        #[cfg(not(feature = "peer"))]
        if let Some(end) = *crowds::END_OF_LAST.lock().unwrap() {
            return end.elapsed().as_micros() as i64;
        }
        0
    }

    #[func]
    fn spawn_under(level: Gd<Node>) {
        placing::request_spawns(level);
    }

    #[func]
    fn send_from_rust(count: i64) {
        events::send_from_rust(count);
    }

    #[func]
    fn send_from_rust_bound(count: i64) {
        events::send_from_rust_bound(count);
    }
}

fn count_added<C: Component, F: bevy::ecs::query::QueryFilter>(added: Query<(), (Added<C>, F)>) {
    count(added.iter().count() as i64);
}

/// Counts the entities that are there in the frame after their move.
fn count_moved(
    mut frame: Local<u32>,
    nodes: Query<(), With<GodotChildOf>>,
    mut before: Local<i64>,
) {
    match *frame % 4 {
        0 => *before = nodes.iter().len() as i64,
        2 => count(nodes.iter().len() as i64 - *before),
        _ => {}
    }
    *frame += 1;
}

#[allow(unused_mut, reason = "the peer needs it")]
fn read_nodes(mut godot: GodotAccess, sprites: Query<&GodotNodeHandle, Sprites>) {
    let nodes = sprites
        .iter()
        .filter_map(|&handle| godot.try_get::<Sprite2D>(handle));
    count(nodes.map(|sprite| i64::from(sprite.get_hframes())).sum());
}

#[cfg(not(feature = "peer"))]
fn borrow_nodes(godot: GodotAccess, sprites: Query<&GodotNodeHandle, Sprites>) {
    let frames = sprites
        .iter()
        .filter_map(|&handle| godot.with(handle, |sprite: &mut Gd<Sprite2D>| sprite.get_hframes()));
    count(frames.map(i64::from).sum());
}

#[derive(Component)]
struct Armor(#[expect(dead_code, reason = "only its arrival counts")] i32);

#[derive(GodotClass, AttachableComponent)]
#[class(init, base = Node)]
#[gdbevy(target = Armor)]
struct Plate {
    #[export]
    thickness: i32,
}

impl From<&Plate> for Armor {
    fn from(plate: &Plate) -> Self {
        Self(plate.thickness)
    }
}
