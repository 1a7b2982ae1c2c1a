//! Attachable components.

mod attaching;
mod rejection;

use godot::classes::Curve;

use crate::support::*;

#[derive(Component, Debug, Clone, Copy, PartialEq)]
pub struct Armor(pub i32);

/// A thickness of 666 makes the conversion panic.
#[derive(GodotClass, AttachableComponent)]
#[class(init, base = Node)]
#[gdbevy(target = Armor)]
pub struct Plate {
    #[export]
    thickness: i32,
}

thread_local! {
    static CONVERSIONS: std::cell::Cell<u32> = const { std::cell::Cell::new(0) };
}

impl From<&Plate> for Armor {
    fn from(plate: &Plate) -> Self {
        CONVERSIONS.set(CONVERSIONS.get() + 1);
        assert!(plate.thickness != 666, "cursed plate");
        Self(plate.thickness)
    }
}

pub fn plate(thickness: i32) -> Gd<Plate> {
    named(Gd::from_object(Plate { thickness }), "Plate")
}

/// A second class for the same component.
#[derive(GodotClass, AttachableComponent)]
#[class(init, base = Node2D)]
#[gdbevy(target = Armor)]
struct Hide {}

impl From<&Hide> for Armor {
    fn from(_: &Hide) -> Self {
        Self(1)
    }
}

#[derive(Component, Clone)]
struct Weapon {
    falloff: Option<GodotResourceHandle<Curve>>,
    muzzle: Option<GodotNodeHandle>,
}

#[derive(GodotClass, AttachableComponent)]
#[class(init, base = Node)]
#[gdbevy(target = Weapon)]
struct WeaponMount {
    #[export]
    falloff: Option<Gd<Curve>>,
    #[export]
    muzzle: Option<Gd<Node>>,
}

impl From<&WeaponMount> for Weapon {
    fn from(mount: &WeaponMount) -> Self {
        Self {
            falloff: mount.falloff.clone().map(GodotResourceHandle::new),
            muzzle: mount.muzzle.as_ref().map(GodotNodeHandle::new),
        }
    }
}
