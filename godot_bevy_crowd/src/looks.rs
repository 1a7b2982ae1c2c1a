//! The components that change how one copy looks.

mod nodes;
mod reel;

use bevy_ecs::{
    intern::{Interned, Interner},
    lifecycle::HookContext,
    prelude::*,
    world::DeferredWorld,
};
use bevy_math::Vec4;
use bevy_reflect::prelude::*;
use godot::builtin::Color;

use crate::{bake::color_to_vec, crowds::Crowds};
pub(crate) use nodes::{animation_of, install, show_on_nodes};
pub(crate) use reel::Reel;

/// Shows or hides a baked entity, or the node of any other, in place of the root's `visible`.
#[derive(Component, Reflect, Debug, Clone, Copy, PartialEq, Eq)]
#[component(on_remove = restore)]
#[reflect(Component, Debug, Clone, PartialEq)]
pub struct Visible(pub bool);

/// Multiplies an entity's colours by this red, green, blue and alpha, in place of the root's
/// `modulate`. In 3D it multiplies the albedo, and only that of a baked entity.
#[derive(Component, Reflect, Debug, Clone, Copy, PartialEq)]
#[component(on_remove = restore)]
#[reflect(Component, Debug, Clone, PartialEq)]
pub struct Tint(pub Vec4);

impl Tint {
    /// An opaque tint.
    pub const fn rgb(red: f32, green: f32, blue: f32) -> Self {
        Self(Vec4::new(red, green, blue, 1.0))
    }
}

impl From<Color> for Tint {
    fn from(color: Color) -> Self {
        Self(color_to_vec(color))
    }
}

/// Four numbers that a baked entity's shaders read as `INSTANCE_CUSTOM`, in `vertex()`.
#[derive(Component, Reflect, Debug, Default, Clone, Copy, PartialEq)]
#[component(on_remove = restore)]
#[reflect(Component, Debug, Default, Clone, PartialEq)]
pub struct ShaderData(pub Vec4);

/// Holds an entity's sprite sheets and animations at this frame, or at their last if they have fewer.
#[derive(Component, Reflect, Debug, Default, Clone, Copy, PartialEq, Eq)]
#[component(on_remove = restore)]
#[reflect(Component, Debug, Default, Clone, PartialEq)]
pub struct SpriteFrame(pub u32);

/// Plays an entity's `AnimatedSprite2D`s. A baked entity that has any gets this, and plays what
/// was authored.
///
/// ```
/// # use bevy_ecs::prelude::*;
/// # use godot_bevy_crowd::prelude::*;
/// # #[derive(Component)]
/// # struct Dying;
/// fn die(mut dying: Query<(Entity, &mut SpriteAnimation), With<Dying>>, mut commands: Commands) {
///     for (entity, mut animation) in &mut dying {
///         animation.play("die");
///         if animation.is_finished() {
///             commands.entity(entity).despawn();
///         }
///     }
/// }
/// ```
#[derive(Component, Reflect, Debug, Clone, Copy, PartialEq)]
#[component(on_remove = restore)]
#[reflect(Component, Debug, Default, Clone, PartialEq)]
pub struct SpriteAnimation {
    #[reflect(ignore)]
    name: Option<Interned<str>>,
    /// How long it has played. Set it to start over, or to put a crowd out of step.
    pub seconds: f64,
    /// How many seconds pass for it in each of the game's. Zero pauses it.
    pub speed: f32,
    is_finished: bool,
}

impl Default for SpriteAnimation {
    fn default() -> Self {
        Self {
            name: None,
            seconds: 0.0,
            speed: 1.0,
            is_finished: false,
        }
    }
}

impl SpriteAnimation {
    /// Plays the animation `name` from its start.
    pub fn new(name: &str) -> Self {
        Self {
            name: Some(intern(name)),
            ..Self::default()
        }
    }

    /// Changes to the animation `name`, unless that is the one already. A sprite that has none of
    /// that name plays what was authored.
    pub fn play(&mut self, name: &str) {
        if self.name() != Some(name) {
            *self = Self {
                speed: self.speed,
                ..Self::new(name)
            };
        }
    }

    /// The name that was last given to [`play`](Self::play).
    pub fn name(&self) -> Option<&str> {
        self.name.map(|it| it.0)
    }

    /// Whether an animation that does not loop has been shown to its end.
    pub fn is_finished(&self) -> bool {
        self.is_finished
    }

    /// Returns whether its sprites may show another frame now.
    #[inline]
    pub(crate) fn advance<'a>(
        &mut self,
        reels: impl Iterator<Item = &'a Reel>,
        delta: f64,
    ) -> bool {
        let step = Some(delta * f64::from(self.speed)).filter(|it| it.is_finite());
        let step = step.unwrap_or_default();
        let (mut is_running, mut has_ended, mut is_known) = (false, false, self.name.is_none());
        for reel in reels {
            let (is_named, outlook) = (
                self.name.is_none_or(|it| reel.has(it)),
                reel.outlook(self, step),
            );
            is_running |= outlook.0;
            has_ended |= is_named && outlook.1;
            is_known |= is_named;
        }
        if !is_known {
            reel::warn_unknown(self.name().unwrap_or_default());
        }
        self.is_finished = has_ended;
        if is_running {
            self.seconds += step;
        }
        is_running && step != 0.0
    }
}

fn intern(name: &str) -> Interned<str> {
    static NAMES: Interner<str> = Interner::new();
    NAMES.intern(name)
}

/// The entity looks as it was authored again.
fn restore(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    if let Some(mut crowds) = world.get_non_send_mut::<Crowds>() {
        crowds.restored.push(entity);
    }
}
