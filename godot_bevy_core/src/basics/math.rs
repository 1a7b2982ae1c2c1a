//! Vectors and quaternions, between the two libraries. Axes and units stay Godot's.

use bevy_math::{Quat, Vec2, Vec3, Vec4};
use godot::builtin::{Quaternion, Vector2, Vector3, Vector4};

/// Converts one of Godot's values to Bevy's type for it.
pub trait IntoBevy {
    /// Bevy's type.
    type Bevy;

    /// The same value.
    fn into_bevy(self) -> Self::Bevy;
}

/// Converts one of Bevy's values to Godot's type for it.
pub trait IntoGodot {
    /// Godot's type.
    type Godot;

    /// The same value.
    fn into_godot(self) -> Self::Godot;
}

// The casts are for gdext's `double-precision`.
macro_rules! counterparts {
    ($($bevy:ident, $godot:ident: $($part:ident)+;)*) => {$(
        impl IntoBevy for $godot {
            type Bevy = $bevy;

            #[inline]
            fn into_bevy(self) -> $bevy {
                $bevy::from_array([$(self.$part as _),+])
            }
        }

        impl IntoGodot for $bevy {
            type Godot = $godot;

            #[inline]
            fn into_godot(self) -> $godot {
                $godot::new($(self.$part as _),+)
            }
        }
    )*};
}

counterparts! {
    Vec2, Vector2: x y;
    Vec3, Vector3: x y z;
    Vec4, Vector4: x y z w;
    Quat, Quaternion: x y z w;
}
