mod actions;
mod devices;

use godot::{
    classes::{Input, InputEvent, InputEventKey, InputEventMouseButton, InputMap},
    global::{Key, MouseButton as GodotButton},
};

use crate::support::*;

/// Starts the app with the actions `jump`, on J and K, and `fire`, on the left button.
async fn start(test: &TestContext, builder: impl FnOnce(&mut App)) {
    bind("jump", &[key(Key::J, true), key(Key::K, true)]);
    bind("fire", &[button(GodotButton::LEFT, true, 0.0)]);
    test.start(|app| builder(app.add_plugins(GodotInputPlugin)));
    test.frame().await;
}

fn bind(action: &str, events: &[Gd<InputEvent>]) {
    let mut map = InputMap::singleton();
    if !map.has_action(action) {
        map.add_action(action);
    }
    events
        .iter()
        .for_each(|event| map.action_add_event(action, event));
}

/// As the display server does.
fn send(event: Gd<impl Inherits<InputEvent>>) {
    Input::singleton().parse_input_event(&event.upcast::<InputEvent>().duplicate_resource());
    Input::singleton().flush_buffered_events();
}

fn key(key: Key, is_pressed: bool) -> Gd<InputEvent> {
    let mut event = InputEventKey::new_gd();
    event.set_physical_keycode(key);
    event.set_keycode(key);
    if (Key::A.ord()..=Key::Z.ord()).contains(&key.ord()) {
        event.set_unicode(key.ord() as u32 + 32);
    }
    event.set_pressed(is_pressed);
    event.upcast()
}

fn tap(which: Key) {
    send(key(which, true));
    send(key(which, false));
}

fn button(button: GodotButton, is_pressed: bool, at: real) -> Gd<InputEvent> {
    let mut event = InputEventMouseButton::new_gd();
    event.set_button_index(button);
    event.set_pressed(is_pressed);
    event.set_position(Vector2::splat(at));
    event.upcast()
}

fn actions<R>(test: &TestContext, look: impl FnOnce(&GodotActions) -> R) -> R {
    test.world(|world| look(world.resource()))
}

fn keys(test: &TestContext) -> ButtonInput<KeyCode> {
    test.world(|world| world.resource::<ButtonInput<KeyCode>>().clone())
}

fn buttons(test: &TestContext) -> ButtonInput<MouseButton> {
    test.world(|world| world.resource::<ButtonInput<MouseButton>>().clone())
}
