//! Live property sync, and bindings to native properties.

mod authors;
mod bindings;
mod boundaries;
mod converters;
mod lifetimes;
mod model;

use crate::support::*;

/// The same mapping on both kinds of class: this generates `Tuned`, and `HandTuned` is written out.
#[derive(Component, Debug, Clone, Default, PartialEq, GodotNode)]
#[gdbevy(class_name = Tuned)]
struct Tuning {
    #[gdbevy(export, default = 1.0, sync = two_way)]
    speed: f32,
    #[gdbevy(export, default = 2, sync = two_way)]
    lives: i32,
    #[gdbevy(export, default = 3, sync = to_godot)]
    score: i32,
    #[gdbevy(export, default = 4)]
    seed: i32,
    /// Lossy in both directions.
    #[gdbevy(export, as = f32, sync = two_way, with = to_level, into = to_height)]
    level: i32,
    runtime: u8,
}

fn to_level(height: f32) -> i32 {
    (height / 10.0) as i32
}

fn to_height(level: i32) -> f32 {
    level.min(5) as f32 * 10.0
}

#[derive(GodotClass, BevyComponents)]
#[class(init, base = Node)]
#[gdbevy(require(Tuning { speed, lives, score, seed: seed, level }))]
struct HandTuned {
    #[export]
    #[init(val = 1.0)]
    #[gdbevy(sync = two_way)]
    speed: f32,
    #[var]
    #[init(val = 2)]
    #[gdbevy(sync = two_way)]
    lives: i32,
    #[export]
    #[init(val = 3)]
    #[gdbevy(sync = to_godot)]
    score: i32,
    #[export]
    #[init(val = 4)]
    seed: i32,
    #[export]
    #[gdbevy(sync = two_way, with = to_level, into = to_height)]
    level: f32,
}

const CLASSES: [fn() -> Gd<Node>; 2] = [
    || Tuned::new_alloc().upcast(),
    || HandTuned::new_alloc().upcast(),
];

/// A node of one of the two classes, in a new app.
struct Subject {
    test: TestContext,
    node: Gd<Node>,
    new_node: fn() -> Gd<Node>,
    steps: u32,
}

/// Runs `check` on both classes, on frames of zero, one and three steps, and with each kind of
/// pause. The subject has not had a frame yet.
async fn in_every_setting(test: &TestContext, mut check: impl AsyncFnMut(Subject)) {
    for new_node in CLASSES {
        for (steps, pauses_tree, pauses_time) in [
            (0, false, false),
            (3, false, false),
            (1, true, false),
            (1, false, true),
            (1, false, false),
        ] {
            BevyApp::restart(&test.app()).unwrap();
            test.start_core(|_| {});
            test.tree().set_pause(pauses_tree);
            if pauses_time {
                test.world(|world| world.resource_mut::<Time<Virtual>>().pause());
            }
            let node = test.add(new_node());
            println!(
                "{} with {steps} steps, paused: {pauses_tree} {pauses_time}",
                node.get_class()
            );
            check(Subject {
                test: test.clone(),
                node: node.clone(),
                new_node,
                steps,
            })
            .await;
            test.root().get_children().iter_shared().for_each(Gd::free);
        }
    }
}

impl Subject {
    async fn frame(&self) {
        self.test.frame_with_steps(self.steps).await;
    }

    #[track_caller]
    fn bevy(&self) -> Tuning {
        self.test.component(&self.node).unwrap()
    }

    fn godot<T: FromGodot>(&self, property: &str) -> T {
        self.node.get(property).to()
    }

    fn set(&self, property: &str, value: impl ToGodot) {
        self.node.clone().set(property, &value.to_variant());
    }

    fn edit(&self, edit: impl FnOnce(&mut Tuning)) {
        self.test
            .edit(&self.node, |entity| edit(&mut entity.get_mut().unwrap()));
    }

    /// Edits the component in the next run of `schedule`.
    fn edit_in(&self, schedule: impl bevy::ecs::schedule::ScheduleLabel, edit: fn(&mut Tuning)) {
        self.test
            .once(schedule, move |world| edit(&mut the_tuning(world)));
    }

    /// Sets the property in the next run of `schedule`.
    fn set_in(
        &self,
        schedule: impl bevy::ecs::schedule::ScheduleLabel,
        property: &'static str,
        value: impl ToGodot,
    ) {
        let (mut node, value) = (self.node.clone(), value.to_variant());
        self.test
            .once(schedule, move |_| node.set(property, &value));
    }

    fn add_system<M>(
        &self,
        schedule: impl bevy::ecs::schedule::ScheduleLabel,
        system: impl IntoScheduleConfigs<bevy::ecs::system::ScheduleSystem, M>,
    ) {
        self.test.world(|world| {
            world
                .resource_mut::<Schedules>()
                .add_systems(schedule, system);
        });
    }
}

fn the_tuning(world: &mut World) -> Mut<'_, Tuning> {
    world.query::<&mut Tuning>().single_mut(world).unwrap()
}
