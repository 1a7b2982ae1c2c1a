use bevy::input::{
    keyboard::{Key as LogicalKey, KeyboardInput},
    mouse::{AccumulatedMouseMotion, AccumulatedMouseScroll, MouseMotion},
};
use godot::{
    classes::{Button, InputEventMouseMotion, LineEdit, notify::NodeNotification},
    global::KeyLocation,
};

use super::*;

fn move_mouse(to: real, by: real) {
    let mut event = InputEventMouseMotion::new_gd();
    event.set_position(Vector2::splat(to));
    event.set_relative(Vector2::new(by, 0.0));
    send(event);
}

fn motion(test: &TestContext) -> Vec2 {
    test.world(|world| world.resource::<AccumulatedMouseMotion>().delta)
}

#[godot_test]
async fn bevys_keys_are_physical_and_its_messages_carry_the_layouts_text(test: TestContext) {
    let typed = Trace::new();
    start(&test, |app| {
        let typed = typed.clone();
        app.add_systems(Update, move |mut keys: MessageReader<KeyboardInput>| {
            for key in keys.read().filter(|it| it.state.is_pressed()) {
                typed.push((key.logical_key.clone(), key.repeat));
            }
        });
    })
    .await;
    let mut azerty = key(Key::A, true).cast::<InputEventKey>();
    azerty.set_physical_keycode(Key::Q);
    let mut shift = key(Key::SHIFT, true).cast::<InputEventKey>();
    shift.set_location(KeyLocation::RIGHT);
    send(azerty.clone());
    send(shift.clone());
    azerty.set_echo(true);
    send(azerty.clone());
    test.frame().await;
    assert!(keys(&test).all_just_pressed([KeyCode::KeyQ, KeyCode::ShiftRight]));
    let a = LogicalKey::Character("a".into());
    assert_eq!(
        typed.take(),
        [(a.clone(), false), (LogicalKey::Shift, false), (a, true)]
    );

    for mut event in [azerty, shift] {
        event.set_echo(false);
        event.set_pressed(false);
        send(event);
    }
    test.frame().await;
    assert!(keys(&test).all_just_released([KeyCode::KeyQ, KeyCode::ShiftRight]));
}

#[godot_test]
async fn bevy_gets_the_mouses_buttons_motion_and_wheel(test: TestContext) {
    start(&test, |_| {}).await;
    move_mouse(5.0, 3.0);
    move_mouse(5.0, 4.0);
    for which in [
        GodotButton::WHEEL_DOWN,
        GodotButton::WHEEL_DOWN,
        GodotButton::RIGHT,
    ] {
        send(button(which, true, 5.0));
        send(button(which, false, 5.0));
    }
    test.frame().await;
    assert_eq!(motion(&test), Vec2::new(7.0, 0.0));
    let scroll = test.world(|world| world.resource::<AccumulatedMouseScroll>().delta);
    assert_eq!(scroll, Vec2::new(0.0, -2.0));
    assert_eq!(
        Vec::from_iter(buttons(&test).get_just_pressed()),
        [&MouseButton::Right]
    );
    test.frame().await;
    assert_eq!(motion(&test), Vec2::ZERO);
}

#[godot_test]
async fn typing_in_a_line_edit_presses_nothing_but_ends_what_was_held(test: TestContext) {
    start(&test, |_| {}).await;
    send(key(Key::K, true));
    test.frame().await;
    let mut line = test.add(LineEdit::new_alloc());
    line.grab_focus();
    send(key(Key::K, false));
    test.frame().await;
    assert!(
        actions(&test, |it| it.just_released("jump")) && keys(&test).just_released(KeyCode::KeyK)
    );

    send(key(Key::J, true));
    for _ in 0..2 {
        test.frame().await;
        assert!(actions(&test, |it| !it.just_pressed("jump")
            && it.strength("jump") == 0.0));
        assert_eq!(keys(&test).get_pressed().len(), 0);
        line.release_focus();
    }
    assert_eq!(line.get_text(), "j");
    send(key(Key::J, false));
    tap(Key::J);
    test.frame().await;
    assert!(actions(&test, |it| it.just_pressed("jump")));
}

#[godot_test]
async fn clicking_a_button_fires_nothing_but_motion_over_it_arrives(test: TestContext) {
    start(&test, |_| {}).await;
    let mut control = test.add(Button::new_alloc());
    control.set_size(Vector2::splat(40.0));
    control.set_toggle_mode(true);
    for (at, is_for_the_game) in [(20.0, false), (50.0, true)] {
        move_mouse(at, 2.0);
        send(button(GodotButton::LEFT, true, at));
        send(button(GodotButton::LEFT, false, at));
        test.frame().await;
        assert!(control.is_pressed());
        assert_eq!(
            actions(&test, |it| it.just_pressed("fire")),
            is_for_the_game
        );
        assert_eq!(
            buttons(&test).just_pressed(MouseButton::Left),
            is_for_the_game
        );
        assert_eq!(motion(&test).x, 2.0);
    }
}

#[godot_test]
async fn a_script_that_handles_every_event_hides_presses_but_no_release(test: TestContext) {
    start(&test, |_| {}).await;
    send(key(Key::J, true));
    test.frame().await;
    test.add_script("extends Node\nfunc _input(_event): get_viewport().set_input_as_handled()");
    send(key(Key::J, false));
    send(button(GodotButton::LEFT, true, 50.0));
    test.frame().await;
    assert!(actions(&test, |it| it.just_released("jump") && !it.pressed("fire")));
    assert!(keys(&test).just_released(KeyCode::KeyJ));
    send(button(GodotButton::LEFT, false, 50.0));
}

#[godot_test]
async fn losing_focus_releases_what_was_held(test: TestContext) {
    start(&test, |_| {}).await;
    let hold = |is_held| {
        send(key(Key::J, is_held));
        send(button(GodotButton::LEFT, is_held, 50.0));
    };
    hold(true);
    test.frame().await;
    let mut window = test.tree().get_root().unwrap();
    window.propagate_notification(NodeNotification::WM_WINDOW_FOCUS_OUT.into());
    test.frame().await;
    assert!(actions(&test, |it| it.just_released("jump")
        && it.just_released("fire")));
    assert!(
        keys(&test).just_released(KeyCode::KeyJ) && buttons(&test).just_released(MouseButton::Left)
    );

    window.propagate_notification(NodeNotification::WM_WINDOW_FOCUS_IN.into());
    test.frame().await;
    assert!(!actions(&test, |it| it.pressed("jump")));
    hold(false);
    hold(true);
    test.frame().await;
    assert!(actions(&test, |it| it.just_pressed("jump")));
    hold(false);
}

#[godot_test]
async fn messages_do_not_pile_up_in_a_pause(test: TestContext) {
    start(&test, |_| {}).await;
    test.tree().set_pause(true);
    for _ in 0..20 {
        move_mouse(5.0, 1.0);
        test.frame().await;
        assert_eq!(motion(&test).x, 1.0);
    }
    assert!(test.world(|world| world.resource::<Messages<MouseMotion>>().len()) <= 2);
}

#[godot_test]
async fn a_click_in_a_viewport_that_picks_arrives_unless_its_interface_takes_it(test: TestContext) {
    let script = "
        var container := SubViewportContainer.new()
        var viewport := SubViewport.new()
        viewport.physics_object_picking = true
        var button := Button.new()
        button.size = Vector2(20, 20)
        viewport.add_child(button)
        container.add_child(viewport)
        return container";
    let container = test.add(test.run_script(script, &[]).to::<Gd<Node>>());
    start(&test, |_| {}).await;
    for is_picking in [true, false] {
        (container.get_child(0).unwrap()).set("physics_object_picking", &is_picking.to_variant());
        for (at, arrives) in [(40.0, true), (10.0, false)] {
            send(button(GodotButton::LEFT, true, at));
            test.frame().await;
            assert_eq!(
                buttons(&test).pressed(MouseButton::Left),
                arrives,
                "{is_picking}"
            );
            assert_eq!(actions(&test, |it| it.just_pressed("fire")), arrives);
            send(button(GodotButton::LEFT, false, at));
            test.frame().await;
        }
        send(button(GodotButton::WHEEL_UP, true, 40.0));
        send(button(GodotButton::WHEEL_UP, false, 40.0));
        test.frame().await;
        let scroll = test.world(|world| *world.resource::<AccumulatedMouseScroll>());
        assert_eq!(scroll.delta.y, 1.0);
    }
}

#[godot_test]
async fn a_release_in_a_pause_reaches_the_fixed_schedules_after_other_keys(test: TestContext) {
    let seen = Trace::new();
    let noted = seen.clone();
    start(&test, |app| {
        app.add_systems(
            FixedUpdate,
            move |mut keys: MessageReader<KeyboardInput>| {
                let of_w = keys.read().filter(|it| it.key_code == KeyCode::KeyW);
                of_w.for_each(|it| noted.push(it.state.is_pressed()));
            },
        );
    })
    .await;
    send(key(Key::W, true));
    test.frame().await;
    test.tree().set_pause(true);
    send(key(Key::W, false));
    for _ in 0..4 {
        test.frame().await;
        tap(Key::A);
    }
    test.tree().set_pause(false);
    test.frame().await;
    assert_eq!(seen.take(), [true, false]);
}
