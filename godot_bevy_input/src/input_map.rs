//! Follows Godot's actions, less the presses that the interface has taken.
//!
//! `Input` knows how far each action is pressed, by whatever keys and devices, but not who handled
//! the press. So an action is hidden when its event comes, and shown if that event goes unhandled.

use godot::{
    classes::{Input, InputEvent, InputMap},
    prelude::*,
};
use godot_bevy_core::report;

use crate::actions::{GodotActions, Level};

pub(crate) struct ActionTracker {
    input: Gd<Input>,
    names: Array<StringName>,
    actions: Vec<Tracked>,
    /// In the order in which they happened.
    changes: Vec<(String, Level)>,
    has_new_actions: bool,
    has_focus: bool,
}

struct Tracked {
    name: StringName,
    level: Level,
    is_hidden: bool,
    /// Whether it has been pressed since the last physics step began, as far as we know.
    was_pressed: bool,
}

impl ActionTracker {
    pub fn new() -> Self {
        let mut tracker = Self {
            input: Input::singleton(),
            names: Array::new(),
            actions: Vec::new(),
            changes: Vec::new(),
            has_new_actions: false,
            has_focus: true,
        };
        tracker.follow_map();
        tracker
    }

    /// Godot has updated `Input` by the time that it passes an event on.
    pub fn hear(&mut self, event: &InputEvent, is_unhandled: bool) {
        if !event.is_action_type() || event.is_echo() {
            return;
        }
        self.follow_map();
        for action in self
            .actions
            .iter_mut()
            .filter(|it| event.is_action(&it.name))
        {
            if !action.level.is_pressed && event.is_action_pressed(&action.name) {
                action.is_hidden = !is_unhandled;
            }
            action.read(&self.input, &mut self.changes);
        }
    }

    /// Finds what `Input.action_press` has pressed, even if it is released again. Godot remembers a
    /// press until the end of the next physics step.
    pub fn catch_up_with_scripts(&mut self) {
        self.follow_map();
        let input: &Input = &self.input;
        for action in &mut self.actions {
            let is_new = !action.was_pressed
                && action.level == Level::default()
                && input.is_action_just_pressed(&action.name);
            if is_new && self.has_focus && !action.is_hidden {
                if !input.is_action_pressed(&action.name) {
                    let tap = Level {
                        is_pressed: true,
                        strength: 1.0,
                        raw: 1.0,
                    };
                    action.set(tap, &mut self.changes);
                }
                action.read(input, &mut self.changes);
            }
            action.was_pressed = false;
        }
    }

    /// Another window's events change `Input` without our hearing of them.
    pub fn set_focus(&mut self, has_focus: bool) {
        self.has_focus = has_focus;
        for action in self.actions.iter_mut().filter(|_| !has_focus) {
            action.is_hidden = true;
            action.set(Level::default(), &mut self.changes);
        }
    }

    pub fn deliver(&mut self, actions: &mut GodotActions) {
        let unknown = actions.take_unknown();
        self.poll(!unknown.is_empty());
        if std::mem::take(&mut self.has_new_actions) {
            let mut map = InputMap::singleton();
            for Tracked { name, .. } in &self.actions {
                actions.declare(&name.to_string(), map.action_get_deadzone(name));
            }
        }
        for (name, level) in self.changes.drain(..) {
            if level.raw > 0.0 && InputMap::singleton().has_action(&name) {
                actions.declare(&name, InputMap::singleton().action_get_deadzone(&name));
            }
            actions.set(&name, level);
        }
        for name in unknown {
            if !InputMap::singleton().has_action(&name) {
                self.report(&name);
                // From now on it is known, so it is reported once.
                actions.declare(&name, 0.0);
            }
        }
    }

    /// `Input.action_press` and `action_release` make no event.
    fn poll(&mut self, is_map_in_doubt: bool) {
        let is_anything_pressed = self.input.is_anything_pressed();
        let is_active = |it: &Tracked| it.is_hidden || it.level != Level::default();
        if !(is_anything_pressed || is_map_in_doubt || self.actions.iter().any(is_active)) {
            return;
        }
        self.follow_map();
        let input = &self.input;
        for action in &mut self.actions {
            if is_active(action) || (is_anything_pressed && input.is_action_pressed(&action.name)) {
                action.is_hidden |= !self.has_focus && action.level == Level::default();
                action.read(input, &mut self.changes);
            }
        }
    }

    /// The Input Map has no signals, and `Input` logs an error for an action that has gone.
    fn follow_map(&mut self) {
        let names = InputMap::singleton().get_actions();
        if names == self.names {
            return;
        }
        for gone in self
            .actions
            .iter_mut()
            .filter(|it| !names.contains(&it.name))
        {
            gone.set(Level::default(), &mut self.changes);
        }
        self.actions.retain(|it| names.contains(&it.name));
        let new = names.iter_shared().filter(|it| !self.names.contains(it));
        self.actions.extend(new.map(|name| Tracked {
            name,
            level: Level::default(),
            is_hidden: false,
            was_pressed: false,
        }));
        (self.names, self.has_new_actions) = (names, true);
    }

    fn report(&self, unknown: &str) {
        let is_built_in = |name: &str| name.starts_with("ui_");
        let names = self.actions.iter().map(|it| it.name.to_string());
        let known: Vec<_> = names
            .filter(|name| is_built_in(name) == is_built_in(unknown))
            .map(|name| format!("`{name}`"))
            .collect();
        report::error(format_args!(
            "there is no input action `{unknown}`; add it in Project Settings > Input Map. \
             {} are: {}",
            if is_built_in(unknown) {
                "Godot's own"
            } else {
                "Besides Godot's `ui_*`, there"
            },
            if known.is_empty() {
                "none".into()
            } else {
                known.join(", ")
            },
        ));
    }
}

impl Tracked {
    fn read(&mut self, input: &Input, changes: &mut Vec<(String, Level)>) {
        let level = Level {
            is_pressed: input.is_action_pressed(&self.name),
            strength: input.get_action_strength(&self.name),
            raw: input.get_action_raw_strength(&self.name),
        };
        self.is_hidden &= level.is_pressed;
        self.was_pressed |= level.is_pressed && !self.level.is_pressed;
        self.set(
            if self.is_hidden {
                Level::default()
            } else {
                level
            },
            changes,
        );
    }

    fn set(&mut self, level: Level, changes: &mut Vec<(String, Level)>) {
        if std::mem::replace(&mut self.level, level) != level {
            changes.push((self.name.to_string(), level));
        }
    }
}
