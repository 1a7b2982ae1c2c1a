use godot::{classes::InputEventJoypadMotion, global::JoyAxis};

use super::*;

async fn watch_jumps(test: &TestContext) -> Trace<&'static str> {
    let trace = Trace::new();
    start(test, |app| {
        let note = |place| trace.note(place).run_if(action_just_pressed("jump"));
        app.add_systems(Update, note("frame"))
            .add_systems(FixedUpdate, note("step"));
    })
    .await;
    trace
}

#[godot_test]
async fn a_press_is_seen_once_in_update_and_once_in_a_step_however_many_there_are(
    test: TestContext,
) {
    let trace = watch_jumps(&test).await;
    for is_released_at_once in [false, true] {
        for steps in [0, 1, 3] {
            send(key(Key::J, true));
            if is_released_at_once {
                send(key(Key::J, false));
            }
            test.frame_with_steps(steps).await;
            let expected: &[_] = if steps == 0 {
                &["frame"]
            } else {
                &["step", "frame"]
            };
            assert_eq!(trace.take(), expected);
            assert_eq!(
                actions(&test, |it| it.pressed("jump")),
                !is_released_at_once
            );
            assert_eq!(
                actions(&test, |it| it.just_released("jump")),
                is_released_at_once
            );
            test.frame_with_steps(2).await;
            assert_eq!(trace.take(), ["step"][..usize::from(steps == 0)]);
            send(key(Key::J, false));
            test.frames(2).await;
            assert!(trace.take().is_empty());
        }
    }
}

#[godot_test]
async fn two_taps_in_one_frame_are_both_seen(test: TestContext) {
    let trace = watch_jumps(&test).await;
    tap(Key::J);
    tap(Key::K);
    test.frames(4).await;
    assert_eq!(trace.take(), ["step", "frame", "step", "frame"]);
}

#[godot_test]
async fn an_action_is_held_until_its_last_key_is_released(test: TestContext) {
    let trace = watch_jumps(&test).await;
    for (which, is_down, is_held) in [
        (Key::J, true, true),
        (Key::K, true, true),
        (Key::J, false, true),
        (Key::K, false, false),
    ] {
        send(key(which, is_down));
        test.frame().await;
        assert_eq!(actions(&test, |it| it.pressed("jump")), is_held);
    }
    assert_eq!(trace.take(), ["step", "frame"]);
}

#[godot_test]
async fn a_press_during_a_pause_does_not_fire_in_a_step_afterwards(test: TestContext) {
    let trace = watch_jumps(&test).await;
    test.tree().set_pause(true);
    tap(Key::J);
    test.frame().await;
    test.tree().set_pause(false);
    test.frames(3).await;
    assert_eq!(trace.take(), ["frame"]);
}

#[godot_test]
async fn a_release_during_a_pause_is_seen_by_a_step_afterwards(test: TestContext) {
    let releases = Trace::new();
    start(&test, |app| {
        let is_released = |actions: Res<GodotActions>| actions.just_released("jump");
        app.add_systems(FixedUpdate, releases.note(()).run_if(is_released));
    })
    .await;
    for (is_paused, is_down) in [(false, true), (true, false), (false, false)] {
        test.tree().set_pause(is_paused);
        send(key(Key::J, is_down));
        test.frames(3).await;
    }
    assert_eq!(releases.take().len(), 1);
}

#[godot_test]
async fn a_key_that_is_pressed_in_a_pause_and_kept_down_is_held_in_the_steps_after(
    test: TestContext,
) {
    let held = Trace::new();
    start(&test, |app| {
        _ = app.add_systems(FixedUpdate, held.note(()).run_if(action_pressed("jump")));
    })
    .await;
    for (is_paused, is_down) in [(true, true), (false, true), (false, false)] {
        test.tree().set_pause(is_paused);
        send(key(Key::J, is_down));
        test.frames(3).await;
    }
    assert_eq!(held.take().len(), 3);
}

#[godot_test]
async fn a_script_can_press_an_action(test: TestContext) {
    let trace = watch_jumps(&test).await;
    test.run_script("Input.action_press(\"jump\", 0.5)", &[]);
    test.frames(2).await;
    assert_eq!(actions(&test, |it| it.strength("jump")), 0.5);
    Input::singleton().action_release("jump");
    test.frame().await;
    assert!(actions(&test, |it| it.just_released("jump")));
    assert_eq!(trace.take(), ["step", "frame"]);
}

fn stick(axis: JoyAxis, value: f32) -> Gd<InputEvent> {
    let mut event = InputEventJoypadMotion::new_gd();
    event.set_axis(axis);
    event.set_axis_value(value);
    event.upcast()
}

#[godot_test]
async fn a_stick_reads_as_it_does_in_godot(test: TestContext) {
    start(&test, |_| {}).await;
    let (x, y) = (JoyAxis::RIGHT_X, JoyAxis::RIGHT_Y);
    for (action, axis, value) in [("l", x, -1.0), ("r", x, 1.0), ("u", y, -1.0), ("d", y, 1.0)] {
        bind(action, &[stick(axis, value)]);
    }
    for [right, down] in [
        [0.1, 0.0],
        [0.18, -0.18],
        [-0.6, 0.3],
        [1.0, 1.0],
        [0.0, 0.0],
    ] {
        send(stick(x, right));
        send(stick(y, down));
        test.frame().await;
        let ours = actions(&test, |it| {
            (it.vector("l", "r", "u", "d"), it.axis("l", "r"))
        });
        let vector = Input::singleton()
            .get_vector("l", "r", "u", "d")
            .into_bevy();
        assert!(ours.0.distance(vector) < 1e-6, "{ours:?} is not {vector}");
        assert_eq!(ours.1, Input::singleton().get_axis("l", "r"));
        assert_eq!(vector == Vec2::ZERO, down == 0.0);
    }
}

#[godot_test]
async fn a_misspelt_action_gives_one_error_and_one_that_comes_or_goes_gives_none(
    test: TestContext,
) {
    start(&test, |app| {
        app.add_systems(Update, |actions: Res<GodotActions>| {
            assert!(!actions.pressed("jmup"));
        });
    })
    .await;
    bind("late", &[key(Key::L, true)]);
    assert!(!actions(&test, |it| it.pressed("late")));
    send(key(Key::L, true));
    test.frames(3).await;
    assert!(actions(&test, |it| it.pressed("late")));
    InputMap::singleton().erase_action("late");
    test.frame().await;
    assert!(actions(&test, |it| it.just_released("late")));
    send(key(Key::L, false));
    test.expect_log(&["ERROR", "no input action `jmup`", "`jump`", "`fire`"]);
}

#[godot_test]
async fn a_scripts_tap_between_two_frames_is_seen_once(test: TestContext) {
    let jumps = Trace::new();
    let count = jumps.note(());
    start(&test, |app| {
        _ = app.add_systems(Update, count.run_if(action_just_pressed("jump")));
    })
    .await;
    for steps in [1, 0, 3] {
        Input::singleton().action_press("jump");
        Input::singleton().action_release("jump");
        test.frame_with_steps(steps).await;
        test.frames(3).await;
        assert_eq!(jumps.take().len(), 1, "{steps} steps");
        assert!(!actions(&test, |it| it.pressed("jump")));
    }
}
