//! Turns Godot's key and mouse events into Bevy's messages.

use std::{iter::once, mem::take};

use bevy_ecs::prelude::*;
use bevy_input::{
    ButtonState,
    keyboard::{Key, KeyCode, KeyboardFocusLost, KeyboardInput},
    mouse::{MouseButton, MouseButtonInput, MouseMotion, MouseScrollUnit, MouseWheel},
    touch::TouchPhase,
};
use bevy_math::Vec2;
use godot::{
    classes::{
        InputEvent, InputEventKey, InputEventMouseButton, InputEventMouseMotion,
        InputEventPanGesture,
    },
    global::MouseButton as GodotButton,
    prelude::*,
};
use godot_bevy_core::IntoBevy;

use crate::keys;

/// Godot's windows have no entities of Bevy's kind.
const WINDOW: Entity = Entity::PLACEHOLDER;
/// So many presses and releases wait for the fixed schedules, so that no key sticks there.
const KEPT_IN_A_PAUSE: usize = 256;

#[derive(Default)]
pub(crate) struct Devices {
    /// Each key with the meaning that it had when it was pressed.
    held_keys: Vec<(KeyCode, Key)>,
    held_buttons: Vec<MouseButton>,
    keys: Vec<KeyboardInput>,
    buttons: Vec<MouseButtonInput>,
    motion: Vec2,
    scroll: Vec2,
    has_lost_focus: bool,
}

impl Devices {
    /// Each event comes once before anything has handled it, and again if nothing did. Releases
    /// and motion count the first time, so that nothing sticks, and presses the second.
    pub fn hear(&mut self, event: Gd<InputEvent>, is_unhandled: bool) {
        match_class! { event,
            motion @ InputEventMouseMotion => if !is_unhandled {
                self.motion += motion.get_relative().into_bevy();
            },
            key @ InputEventKey => self.hear_key(&key, is_unhandled),
            button @ InputEventMouseButton => self.hear_button(&button, is_unhandled),
            pan @ InputEventPanGesture => if is_unhandled {
                self.scroll -= pan.get_delta().into_bevy();
            },
            _ => {},
        }
    }

    pub fn lose_focus(&mut self) {
        for (code, key) in take(&mut self.held_keys) {
            self.note_key(code, key, ButtonState::Released);
        }
        for button in take(&mut self.held_buttons) {
            self.note_button(button, ButtonState::Released);
        }
        self.has_lost_focus = true;
    }

    pub fn deliver(&mut self, world: &mut World, is_paused: bool) {
        let (motion, scroll) = (take(&mut self.motion), take(&mut self.scroll));
        let wheel = MouseWheel {
            unit: MouseScrollUnit::Line,
            x: scroll.x,
            y: scroll.y,
            window: WINDOW,
            phase: TouchPhase::Moved,
        };
        let focus = take(&mut self.has_lost_focus).then_some(KeyboardFocusLost);
        let motion = (motion != Vec2::ZERO).then_some(MouseMotion { delta: motion });
        let (presses, moves) = (is_paused.then_some(KEPT_IN_A_PAUSE), is_paused.then_some(0));
        write(world, presses, self.keys.drain(..));
        write(world, presses, self.buttons.drain(..));
        write(world, presses, focus.into_iter());
        write(world, moves, motion.into_iter());
        write(
            world,
            moves,
            (scroll != Vec2::ZERO).then_some(wheel).into_iter(),
        );
    }

    fn hear_key(&mut self, event: &InputEventKey, is_unhandled: bool) {
        let (code, key) = keys::convert(event);
        let held = self.held_keys.iter().position(|(it, _)| *it == code);
        match (event.is_pressed(), held) {
            (false, Some(held)) => {
                let (_, key) = self.held_keys.remove(held);
                self.note_key(code, key, ButtonState::Released);
            }
            (true, held) if is_unhandled && event.is_echo() == held.is_some() => {
                let key = held.map_or(key, |held| self.held_keys[held].1.clone());
                self.held_keys
                    .extend(held.is_none().then(|| (code, key.clone())));
                let message = self.note_key(code, key, ButtonState::Pressed);
                message.repeat = held.is_some();
                message.text = keys::text(event).map(|it| once(it).collect());
            }
            _ => {}
        }
    }

    fn hear_button(&mut self, event: &InputEventMouseButton, is_unhandled: bool) {
        let is_new_press = event.is_pressed() && is_unhandled;
        let mut scroll = |direction: Vec2| {
            // Some systems report no factor.
            let lines = Some(event.get_factor()).filter(|it| *it > 0.0);
            self.scroll += direction * f32::from(is_new_press) * lines.unwrap_or(1.0);
        };
        let button = match event.get_button_index() {
            GodotButton::WHEEL_UP => return scroll(Vec2::Y),
            GodotButton::WHEEL_DOWN => return scroll(Vec2::NEG_Y),
            GodotButton::WHEEL_LEFT => return scroll(Vec2::X),
            GodotButton::WHEEL_RIGHT => return scroll(Vec2::NEG_X),
            GodotButton::LEFT => MouseButton::Left,
            GodotButton::RIGHT => MouseButton::Right,
            GodotButton::MIDDLE => MouseButton::Middle,
            GodotButton::XBUTTON1 => MouseButton::Back,
            GodotButton::XBUTTON2 => MouseButton::Forward,
            other => MouseButton::Other(other.ord() as u16),
        };
        match self.held_buttons.iter().position(|it| *it == button) {
            Some(held) if !event.is_pressed() => {
                self.held_buttons.remove(held);
                self.note_button(button, ButtonState::Released);
            }
            None if is_new_press => {
                self.held_buttons.push(button);
                self.note_button(button, ButtonState::Pressed);
            }
            _ => {}
        }
    }

    fn note_key(&mut self, code: KeyCode, key: Key, state: ButtonState) -> &mut KeyboardInput {
        self.keys.push_mut(KeyboardInput {
            key_code: code,
            logical_key: key,
            state,
            text: None,
            repeat: false,
            window: WINDOW,
        })
    }

    fn note_button(&mut self, button: MouseButton, state: ButtonState) {
        self.buttons.push(MouseButtonInput {
            button,
            state,
            window: WINDOW,
        });
    }
}

/// `kept` is how many earlier messages must stay, if the game is paused.
fn write<M: Message>(
    world: &mut World,
    kept: Option<usize>,
    new: impl ExactSizeIterator<Item = M>,
) {
    if new.len() > 0 {
        let mut messages = world.resource_mut::<Messages<M>>();
        // Bevy drops old messages only after a physics step, so they would pile up in a pause.
        if kept.is_some_and(|it| messages.iter_current_update_messages().len() >= it) {
            messages.update();
        }
        messages.write_batch(new);
    }
}
