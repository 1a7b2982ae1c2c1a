use std::time::Duration;

use crate::support::*;

fn clock<T: Default + Copy + Send + Sync + 'static>(test: &TestContext) -> Time<T> {
    test.world(|world| *world.resource::<Time<T>>())
}

#[track_caller]
fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() < 1e-4, "{found} is not {expected}");
}

fn delta(world: &mut World) -> f64 {
    world.resource::<Time>().delta_secs_f64()
}

#[godot_test]
async fn six_hundred_frames_are_ten_seconds_whatever_the_wall_clock_says(test: TestContext) {
    let start = std::time::Instant::now();
    test.frames(600).await;
    assert_close(clock::<Virtual>(&test).elapsed_secs_f64(), 10.0);
    assert_close(clock::<Fixed>(&test).elapsed_secs_f64(), 10.0);
    let real = clock::<Real>(&test).elapsed();
    assert!(!real.is_zero() && real <= start.elapsed());
}

#[godot_test]
async fn update_sees_this_frames_delta_and_earlier_schedules_the_last(test: TestContext) {
    let trace = Trace::new();
    test.start_core(|app| {
        app.add_systems(PreUpdate, trace.watch(delta))
            .add_systems(FixedUpdate, trace.watch(delta))
            .add_systems(Update, trace.watch(delta));
    });
    test.frame().await;
    trace.take();
    Engine::singleton().set_time_scale(0.5);
    test.frame().await;
    let deltas = trace.take();
    assert_eq!(deltas.len(), 3);
    for (found, expected) in deltas.into_iter().zip([1.0 / 60.0, 0.5 / 60.0, 0.5 / 60.0]) {
        assert_close(found, expected);
    }
}

#[godot_test]
async fn slow_motion_is_one_setting_from_either_side(test: TestContext) {
    test.frame().await;
    test.once(Update, |world| {
        world
            .resource_mut::<Time<Virtual>>()
            .set_relative_speed(0.25);
    });
    test.frames(2).await;
    assert_eq!(Engine::singleton().get_time_scale(), 0.25);
    assert_close(clock::<Virtual>(&test).delta_secs_f64(), 0.25 / 60.0);

    // Past the quarter of a second at which Bevy would clamp a delta.
    Engine::singleton().set_time_scale(30.0);
    test.frame().await;
    let time = clock::<Virtual>(&test);
    assert_eq!(
        (time.relative_speed(), time.effective_speed()),
        (30.0, 30.0)
    );
    assert_close(time.delta_secs_f64(), 0.5);
}

#[godot_test]
async fn the_tick_rate_is_one_setting_from_either_side(test: TestContext) {
    // Bevy's own default, which must not be mistaken for no choice.
    test.start_core(|app| {
        app.insert_resource(Time::<Fixed>::from_hz(64.0));
    });
    test.frame().await;
    assert_eq!(Engine::singleton().get_physics_ticks_per_second(), 64);

    Engine::singleton().set_physics_ticks_per_second(20);
    test.frame().await;
    assert_eq!(clock::<Fixed>(&test).timestep(), Duration::from_millis(50));
    let fraction = Engine::singleton().get_physics_interpolation_fraction();
    assert_close(clock::<Fixed>(&test).overstep_fraction_f64(), fraction);

    test.once(Update, |world| {
        world.resource_mut::<Time<Fixed>>().set_timestep_hz(99.8);
    });
    test.frame().await;
    assert_eq!(Engine::singleton().get_physics_ticks_per_second(), 100);
    assert_eq!(clock::<Fixed>(&test).timestep(), Duration::from_millis(10));
}

#[godot_test]
async fn time_stands_still_at_a_scale_of_zero_or_less(test: TestContext) {
    let steps = Trace::new();
    test.start_core(|app| {
        app.add_systems(FixedUpdate, steps.watch(delta));
    });
    for scale in [0.0, -1.0] {
        Engine::singleton().set_time_scale(scale);
        test.frames(3).await;
        assert_eq!(steps.take(), [0.0; 3]);
        assert_eq!(clock::<Virtual>(&test).elapsed(), Duration::ZERO);
        assert_eq!(Engine::singleton().get_time_scale(), scale);
    }
}

#[godot_test]
async fn a_pause_on_either_side_stops_only_time_and_fixed_steps(test: TestContext) {
    let trace = Trace::new();
    test.start_core(|app| {
        app.add_systems(FixedUpdate, trace.note("fixed"))
            .add_systems(Update, trace.note("update"));
    });
    test.tree().set_pause(true);
    let menu = test.add(node("Menu"));
    test.frames(2).await;
    assert_eq!(trace.take(), ["update"; 2]);
    assert!(test.entity(&menu).is_some());
    let time = clock::<Virtual>(&test);
    assert!(time.elapsed().is_zero() && time.was_paused() && !time.is_paused());

    test.tree().set_pause(false);
    test.world(|world| world.resource_mut::<Time<Virtual>>().pause());
    test.frame().await;
    assert_eq!(trace.take(), ["update"]);
    assert!(clock::<Virtual>(&test).elapsed().is_zero() && !test.tree().is_paused());

    test.world(|world| world.resource_mut::<Time<Virtual>>().unpause());
    test.frame().await;
    assert_eq!(trace.take(), ["fixed", "update"]);
}

#[godot_test]
async fn a_long_pause_piles_nothing_up_and_keeps_messages_for_the_next_step(test: TestContext) {
    #[derive(Message)]
    struct Jump;
    let jumps = Trace::new();
    test.start_core(|app| {
        let jumps = jumps.clone();
        app.add_message::<Jump>()
            .add_systems(FixedUpdate, move |mut it: MessageReader<Jump>| {
                jumps.push(it.read().count());
            });
    });
    test.frames(3).await;
    jumps.take();
    test.tree().set_pause(true);
    test.world(|world| world.write_message(Jump));
    test.frames(5_000).await;
    assert!(test.world(|world| world.resource::<Messages<SceneTreeMessage>>().is_empty()));

    test.tree().set_pause(false);
    test.frames(2).await;
    assert_eq!(jumps.take(), [1, 0]);
    assert_close(clock::<Virtual>(&test).elapsed_secs_f64(), 5.0 / 60.0);
}

/// A scene that the editor has saved may say `Inherit`.
#[godot_test]
async fn an_app_runs_on_in_a_pause_unless_it_was_made_pausable(test: TestContext) {
    use godot::classes::node::ProcessMode;
    test.tree().set_pause(true);
    for (mode, frames) in [(ProcessMode::INHERIT, 2), (ProcessMode::PAUSABLE, 0)] {
        let (mut app, trace) = (BevyApp::new_alloc(), Trace::new());
        app.set_process_mode(mode);
        BevyApp::build_with(&app, |app| _ = app.add_systems(Update, trace.note(()))).unwrap();
        test.add(app);
        test.frames(2).await;
        assert_eq!(trace.take().len(), frames);
    }
}

#[godot_test]
async fn the_mirrors_messages_are_limited_in_a_pause(test: TestContext) {
    test.start(|_| {});
    test.frame().await;
    test.tree().set_pause(true);
    let (entity, node) = (Entity::PLACEHOLDER, GodotNodeHandle::new(test.root()));
    for _ in 0..10 {
        let renamed = SceneTreeMessage::Renamed { entity, node };
        test.world(|world| _ = world.write_message_batch(std::iter::repeat_n(renamed, 60_000)));
        test.frame().await;
    }
    assert!(test.world(|world| world.resource::<Messages<SceneTreeMessage>>().len()) < 250_000);
    test.expect_log(&["WARNING", "`SceneTreeMessage`s of this pause"]);
}
