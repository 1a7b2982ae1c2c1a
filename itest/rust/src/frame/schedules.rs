use std::sync::atomic::{AtomicU32, Ordering};

use bevy::{
    app::{AppLabel, MainScheduleOrder, SubApp},
    ecs::schedule::ScheduleLabel,
    state::app::StatesPlugin,
    time::TimeSystems,
};

use crate::support::*;

#[derive(ScheduleLabel, Debug, Clone, PartialEq, Eq, Hash)]
struct AfterPreUpdate;

#[godot_test]
async fn each_schedule_runs_once_a_frame_and_fixed_once_a_step(test: TestContext) {
    use RunFixedMainLoopSystems::*;
    let trace = Trace::new();
    test.start_core(|app| {
        app.world_mut()
            .resource_mut::<MainScheduleOrder>()
            .insert_after(PreUpdate, AfterPreUpdate);
        app.add_systems(Startup, trace.note("startup"))
            .add_systems(First, trace.note("first"))
            .add_systems(PreUpdate, trace.note("pre"))
            .add_systems(AfterPreUpdate, trace.note("custom"))
            .add_systems(
                RunFixedMainLoop,
                trace.note("before").in_set(BeforeFixedMainLoop),
            )
            .add_systems(FixedUpdate, trace.note("fixed"))
            .add_systems(
                RunFixedMainLoop,
                trace.note("after").in_set(AfterFixedMainLoop),
            )
            .add_systems(Update, trace.note("update"))
            .add_systems(PostUpdate, trace.note("post"))
            .add_systems(Last, trace.note("last"));
    });
    let mut expected = "startup ".to_owned();
    for steps in [0, 1, 3, 0, 2] {
        test.frame_with_steps(steps).await;
        let fixed = "fixed ".repeat(steps as usize);
        expected += &format!("first pre custom before {fixed}after update post last");
        assert_eq!(trace.take().join(" "), std::mem::take(&mut expected));
    }
}

#[godot_test]
async fn first_runs_in_the_physics_step_and_update_does_not(test: TestContext) {
    let trace = Trace::new();
    let in_physics = |_: &mut World| Engine::singleton().is_in_physics_frame();
    test.start_core(|app| {
        app.add_systems(First, trace.watch(in_physics))
            .add_systems(Update, trace.watch(in_physics));
    });
    test.physics_frame().await;
    assert_eq!(trace.take(), [true]);
    test.frame().await;
    assert_eq!(trace.take(), [false]);
    test.frame_with_steps(0).await;
    assert_eq!(trace.take(), [false, false]);
}

#[godot_test]
async fn systems_and_conditions_around_the_fixed_loop_get_one_turn_a_frame(test: TestContext) {
    use RunFixedMainLoopSystems::*;
    #[derive(SystemSet, Debug, Clone, PartialEq, Eq, Hash)]
    struct BothSides;
    let every_other = |mut is_on: Local<bool>| {
        *is_on = !*is_on;
        *is_on
    };
    let trace = Trace::new();
    test.start_core(|app| {
        app.configure_sets(RunFixedMainLoop, BothSides.run_if(every_other))
            .add_systems(
                RunFixedMainLoop,
                (
                    trace.note("loose"),
                    trace
                        .note("once")
                        .run_if(run_once)
                        .in_set(AfterFixedMainLoop),
                    trace.note("early").in_set(BothSides).before(FixedMainLoop),
                    trace.note("late").in_set(BothSides).after(FixedMainLoop),
                ),
            );
    });
    for expected in ["early late loose once", "loose", "early late loose"] {
        test.frame().await;
        let mut seen = trace.take();
        seen.sort_unstable();
        assert_eq!(seen.join(" "), expected);
    }
}

#[godot_test]
async fn startup_waits_for_plugins_and_sees_the_mirrored_scene(test: TestContext) {
    struct Slow(AtomicU32, Trace<&'static str>);
    impl Plugin for Slow {
        fn build(&self, _: &mut App) {}
        fn ready(&self, _: &App) -> bool {
            Engine::singleton().get_process_frames() >= self.0.load(Ordering::Relaxed).into()
        }
        fn finish(&self, _: &mut App) {
            self.1.push("finish");
        }
        fn cleanup(&self, _: &mut App) {
            self.1.push("cleanup");
        }
    }
    let trace = Trace::new();
    let ready_at = Engine::singleton().get_process_frames() as u32 + 3;
    test.start_core(|app| {
        let look = |world: &mut World| {
            let mut names = world.query::<&Name>();
            if names.iter(world).any(|it| it.as_str() == "Early") {
                "mirrored"
            } else {
                "empty"
            }
        };
        app.add_plugins(Slow(ready_at.into(), trace.clone()))
            .add_systems(Startup, trace.watch(look));
    });
    test.add(node("Early"));
    test.frames(2).await;
    assert!(trace.take().is_empty());
    test.frames(2).await;
    assert_eq!(trace.take(), ["finish", "cleanup", "mirrored"]);
}

#[godot_test]
async fn first_has_the_tree_and_time_before_events(test: TestContext) {
    #[derive(Event)]
    struct Ping;
    let trace = Trace::new();
    test.start_core(|app| {
        let heard = trace.note("event");
        app.add_observer(move |_: On<Ping>| heard())
            .add_systems(First, trace.note("tree").in_set(SceneTreeSet::Apply))
            .add_systems(First, trace.note("time").in_set(TimeSystems));
    });
    send_event(&test.app(), Ping);
    test.frame().await;
    assert_eq!(trace.take(), ["time", "tree", "event"]);
}

#[godot_test]
async fn bevys_own_plugins_states_and_sub_apps_work(test: TestContext) {
    #[derive(States, Default, Debug, Clone, PartialEq, Eq, Hash)]
    enum Mode {
        #[default]
        Menu,
        Play,
    }
    #[derive(AppLabel, Debug, Clone, Copy, PartialEq, Eq, Hash)]
    struct Helper;
    let trace = Trace::new();
    test.start_core(|app| {
        let mut helper = SubApp::new();
        helper.update_schedule = Some(Update.intern());
        helper.add_systems(Update, trace.note("sub"));
        app.add_plugins((MinimalPlugins, StatesPlugin))
            .init_state::<Mode>()
            .add_systems(OnEnter(Mode::Menu), trace.note("menu"))
            .add_systems(OnEnter(Mode::Play), trace.note("play"))
            .add_systems(Update, |mut next: ResMut<NextState<Mode>>| {
                next.set(Mode::Play);
            })
            .insert_sub_app(Helper, helper);
    });
    test.frames(2).await;
    assert_eq!(trace.take(), ["menu", "sub", "play", "sub"]);
}

#[godot_test]
async fn a_system_can_use_the_apps_own_node(test: TestContext) {
    test.frame().await;
    let mut app = test.app();
    let outcome = Trace::new();
    let seen = outcome.clone();
    test.once(Update, move |_| {
        drop(app.bind_mut());
        seen.push((BevyApp::with_world(&app, |_| ()), BevyApp::restart(&app)));
    });
    test.frame().await;
    let busy = Err(godot_bevy::AppError::Busy);
    assert_eq!(outcome.take(), [(busy, busy)]);
}

#[godot_test]
async fn a_run_condition_that_fails_in_a_split_schedule_is_reported(test: TestContext) {
    #[derive(bevy::prelude::Resource)]
    struct Absent;
    test.start(|app| _ = app.add_systems(RunFixedMainLoop, (|| {}).run_if(|_: Res<Absent>| true)));
    test.frame().await;
    test.expect_log(&["ERROR", "does not exist"]);
}
