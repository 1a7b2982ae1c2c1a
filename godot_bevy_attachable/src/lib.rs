//! Turns a child node that a designer added into a component on its parent's entity.
//!
//! The child is a *carrier*. It never gets an entity, and is freed once its component has landed.
//!
//! ```
//! # use bevy_app::App;
//! # use bevy_ecs::prelude::Component;
//! use godot::prelude::*;
//! use godot_bevy_attachable::prelude::*;
//!
//! #[derive(Component)]
//! struct Armor(i32);
//!
//! #[derive(GodotClass, AttachableComponent)]
//! #[class(init, base = Node)]
//! #[gdbevy(target = Armor)]
//! struct ArmorPlate {
//!     #[export]
//!     thickness: i32,
//! }
//!
//! impl From<&ArmorPlate> for Armor {
//!     fn from(plate: &ArmorPlate) -> Self {
//!         Self(plate.thickness)
//!     }
//! }
//!
//! App::new().add_plugins(AttachablePlugin);
//! ```

mod carriers;
mod placement;
mod pooling;

use bevy_app::prelude::*;
use godot_bevy_core::GodotBasePlugin;

#[doc(hidden)]
pub use carriers::register_carrier;
pub use godot_bevy_derive::AttachableComponent;

/// What most games import.
pub mod prelude {
    pub use crate::{AttachableComponent, AttachablePlugin};
}

/// Attaches the carriers that have entered the tree, at the end of `SceneTreeSet::Apply`.
///
/// Every class that derives [`AttachableComponent`] is registered by itself.
#[derive(Debug, Default)]
pub struct AttachablePlugin;

impl Plugin for AttachablePlugin {
    fn build(&self, app: &mut App) {
        app.add_plugins(GodotBasePlugin);
        carriers::enable(app);
        pooling::install(app);
    }
}
