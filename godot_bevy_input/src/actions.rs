//! The actions, as a frame or a physics step sees them.

use std::{
    collections::{BTreeSet, VecDeque},
    mem::take,
    sync::{Mutex, PoisonError},
};

use bevy_ecs::prelude::*;
use bevy_math::Vec2;
use bevy_platform::collections::HashMap;

/// The state of the actions in Godot's Input Map.
///
/// Like `Time`, it reads differently in the fixed schedules: each press and each release shows in
/// exactly one frame, and in exactly one physics step. Several presses show one after another,
/// up to 32 at a time.
///
/// A name that the Input Map lacks reads as released, and gives one error.
#[derive(Resource, Default)]
pub struct GodotActions {
    actions: HashMap<String, Action>,
    /// The actions that have something to show or to forget.
    stirring: Vec<String>,
    is_in_step: bool,
    unknown: Mutex<BTreeSet<String>>,
}

#[derive(Default)]
struct Action {
    level: Level,
    deadzone: f32,
    frame: Timeline,
    step: Timeline,
}

/// How far an action is pressed.
#[derive(Default, Clone, Copy, PartialEq)]
pub(crate) struct Level {
    pub is_pressed: bool,
    pub strength: f32,
    /// Before the deadzone.
    pub raw: f32,
}

/// What frames, or physics steps, have seen of one action.
#[derive(Default)]
struct Timeline {
    /// Presses are `true`.
    unseen: VecDeque<bool>,
    is_pressed: bool,
    /// It was pressed during a pause, and is still held.
    is_held_unseen: bool,
    just_pressed: bool,
    just_released: bool,
}

impl GodotActions {
    /// How many presses of one action can wait to be seen. Further ones are dropped.
    const BACKLOG: usize = 32;

    /// Whether the action is held.
    pub fn pressed(&self, action: &str) -> bool {
        self.timeline(action)
            .is_some_and(|it| it.is_pressed || it.is_held_unseen)
    }

    /// Whether this frame or step is the one that sees a press.
    pub fn just_pressed(&self, action: &str) -> bool {
        self.timeline(action).is_some_and(|it| it.just_pressed)
    }

    /// Whether this frame or step is the one that sees a release.
    pub fn just_released(&self, action: &str) -> bool {
        self.timeline(action).is_some_and(|it| it.just_released)
    }

    /// From 0 to 1. A key gives one of the two, and a stick or a trigger anything between.
    pub fn strength(&self, action: &str) -> f32 {
        self.get(action).map_or(0.0, |it| it.level.strength)
    }

    /// From -1 to 1.
    pub fn axis(&self, negative: &str, positive: &str) -> f32 {
        self.strength(positive) - self.strength(negative)
    }

    /// A vector of length 1 at most, with a round deadzone, as `Input.get_vector` gives.
    pub fn vector(
        &self,
        negative_x: &str,
        positive_x: &str,
        negative_y: &str,
        positive_y: &str,
    ) -> Vec2 {
        let actions = [negative_x, positive_x, negative_y, positive_y].map(|it| self.get(it));
        let [left, right, up, down] = actions.map(|it| it.map_or(0.0, |it| it.level.raw));
        let deadzone = actions.iter().flatten().map(|it| it.deadzone).sum::<f32>() / 4.0;
        let raw = Vec2::new(right - left, down - up);
        match raw.length() {
            length if length <= deadzone => Vec2::ZERO,
            length if length >= 1.0 => raw / length,
            length => raw / length * (length - deadzone) / (1.0 - deadzone),
        }
    }

    /// Presses an action from the next frame or step on, for testing a system with no engine.
    pub fn press(&mut self, action: &str) {
        let level = Level {
            is_pressed: true,
            strength: 1.0,
            raw: 1.0,
        };
        self.set(action, level);
    }

    /// The opposite of [`press`](Self::press).
    pub fn release(&mut self, action: &str) {
        self.set(action, Level::default());
    }

    pub(crate) fn declare(&mut self, action: &str, deadzone: f32) {
        self.actions.entry_ref(action).or_default().deadzone = deadzone;
    }

    pub(crate) fn set(&mut self, name: &str, level: Level) {
        let action = self.actions.entry_ref(name).or_default();
        if std::mem::replace(&mut action.level, level).is_pressed != level.is_pressed {
            action.frame.add(level.is_pressed);
            action.step.add(level.is_pressed);
            if !self.stirring.iter().any(|it| it == name) {
                self.stirring.push(name.into());
            }
        }
    }

    /// The names that were asked for in vain since the last call.
    pub(crate) fn take_unknown(&mut self) -> BTreeSet<String> {
        take(
            self.unknown
                .get_mut()
                .unwrap_or_else(PoisonError::into_inner),
        )
    }

    pub(crate) fn begin_frame(&mut self, is_paused: bool) {
        self.stirring.retain(|name| {
            self.actions.get_mut(name).is_some_and(|action| {
                action.frame.advance();
                // What was pressed in a pause menu must not fire when the game goes on.
                if is_paused {
                    action.step.skip(action.level.is_pressed);
                }
                !(action.frame.is_quiet() && action.step.is_quiet())
            })
        });
    }

    pub(crate) fn begin_step(&mut self) {
        self.is_in_step = true;
        for name in &self.stirring {
            if let Some(action) = self.actions.get_mut(name) {
                action.step.advance();
            }
        }
    }

    pub(crate) fn end_step(&mut self) {
        self.is_in_step = false;
    }

    fn timeline(&self, action: &str) -> Option<&Timeline> {
        (self.get(action)).map(|it| if self.is_in_step { &it.step } else { &it.frame })
    }

    fn get(&self, name: &str) -> Option<&Action> {
        let action = self.actions.get(name);
        if action.is_none() {
            // Only the main thread can tell whether the Input Map has got it meanwhile.
            let mut unknown = self.unknown.lock().unwrap_or_else(PoisonError::into_inner);
            unknown.insert(name.into());
        }
        action
    }
}

impl Timeline {
    fn add(&mut self, is_press: bool) {
        // Presses and releases alternate, so this drops a pair.
        match self.unseen.len() < 2 * GodotActions::BACKLOG {
            true => self.unseen.push_back(is_press),
            false => _ = self.unseen.pop_back(),
        }
    }

    /// Takes a press and a release at most.
    fn advance(&mut self) {
        (self.just_pressed, self.just_released) = (false, false);
        for is_press in self.unseen.drain(..self.unseen.len().min(2)) {
            (self.is_pressed, self.is_held_unseen) = (is_press, false);
            self.just_pressed |= is_press;
            self.just_released |= !is_press;
        }
    }

    /// Forgets what is unseen, except for the release of a press that steps have seen.
    fn skip(&mut self, is_held: bool) {
        self.unseen.clear();
        (self.just_pressed, self.just_released) = (false, false);
        self.is_held_unseen = is_held && !self.is_pressed;
        self.unseen
            .extend((self.is_pressed && !is_held).then_some(false));
    }

    fn is_quiet(&self) -> bool {
        self.unseen.is_empty() && !self.just_pressed && !self.just_released
    }
}

/// A run condition for [`GodotActions::just_pressed`].
pub fn action_just_pressed(action: &'static str) -> impl Fn(Res<GodotActions>) -> bool + Clone {
    move |actions| actions.just_pressed(action)
}

/// A run condition for [`GodotActions::pressed`].
pub fn action_pressed(action: &'static str) -> impl Fn(Res<GodotActions>) -> bool + Clone {
    move |actions| actions.pressed(action)
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn every_press_and_release_shows_in_one_frame_and_one_step(frames in vec((0..4_usize, 0..4), 0..16)) {
            let mut actions = GodotActions::default();
            let (mut edges, mut seen) = ([0, 0], [[0, 0]; 2]);
            let look = |actions: &GodotActions, seen: &mut [usize; 2]| {
                seen[0] += usize::from(actions.just_pressed("fire"));
                seen[1] += usize::from(actions.just_released("fire"));
            };
            for (toggles, steps) in frames.into_iter().chain([(0, 1); 32]) {
                for _ in 0..toggles {
                    let is_held = edges[0] > edges[1];
                    if is_held { actions.release("fire") } else { actions.press("fire") }
                    edges[usize::from(is_held)] += 1;
                }
                actions.begin_frame(false);
                for _ in 0..steps {
                    actions.begin_step();
                    look(&actions, &mut seen[0]);
                    actions.end_step();
                }
                look(&actions, &mut seen[1]);
            }
            prop_assert_eq!(seen, [edges; 2]);
            prop_assert_eq!(actions.pressed("fire"), edges[0] > edges[1]);
            prop_assert!(actions.stirring.is_empty());
        }
    }

    #[test]
    fn a_flood_of_presses_is_cut_short_and_leaves_nothing_held() {
        let mut actions = GodotActions::default();
        for _ in 0..1000 {
            actions.press("fire");
            actions.release("fire");
        }
        let presses = (0..1000).filter(|_| {
            actions.begin_frame(false);
            actions.just_pressed("fire")
        });
        assert_eq!(presses.count(), GodotActions::BACKLOG);
        assert!(!actions.pressed("fire"));
    }
}
