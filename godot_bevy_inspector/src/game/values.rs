//! The reflected types that have an editor of their own.

use std::{borrow::Cow, fmt::Display, time::Duration};

use bevy_ecs::prelude::*;
use bevy_math::{DQuat, DVec3, DVec4, Dir2, Dir3, EulerRot, Quat, Rot2, Vec2, Vec3, Vec3A, Vec4};
use bevy_reflect::{
    PartialReflect, ReflectRef,
    enums::{DynamicEnum, DynamicVariant, Enum, VariantInfo},
};

use super::{
    editing::Refusal,
    text::{self, LONGEST, clipped},
};
use crate::protocol::Value;

trait Leaf: PartialReflect + Sized {
    fn read(&self) -> Value;

    /// This value after an edit.
    fn edited(&self, value: &Value, axis: Option<usize>) -> Result<Self, Refusal>;
}

macro_rules! leaves {
    ($($type:ty),*) => {
        /// `None` for a value that is made of other values, or is unknown.
        pub(super) fn read(value: &dyn PartialReflect) -> Option<Value> {
            None$(.or_else(|| value.try_downcast_ref().map(<$type as Leaf>::read)))*
                .or_else(|| read_only(value))
        }

        /// What to apply to `old` for this edit.
        pub(super) fn edited(
            old: &dyn PartialReflect,
            value: &Value,
            axis: Option<usize>,
        ) -> Result<Box<dyn PartialReflect>, Refusal> {
            $(if let Some(old) = old.try_downcast_ref::<$type>() {
                return Ok(Box::new(old.edited(value, axis)?));
            })*
            other_variant(old, value)
        }
    };
}

leaves!(
    f32,
    f64,
    bool,
    i8,
    i16,
    i32,
    u8,
    u16,
    u32,
    i64,
    u64,
    isize,
    usize,
    i128,
    u128,
    String,
    Name,
    Cow<'static, str>,
    Duration,
    Vec2,
    Vec3,
    Vec3A,
    Vec4,
    Quat,
    Rot2
);

/// Relationships and directions would break if their parts were edited.
fn read_only(value: &dyn PartialReflect) -> Option<Value> {
    let entity = value.try_downcast_ref::<Entity>().map(shown);
    entity
        .or_else(|| value.try_downcast_ref::<Dir2>().map(|it| shown(**it)))
        .or_else(|| value.try_downcast_ref::<Dir3>().map(|it| shown(**it)))
}

pub(super) fn shown(value: impl Display) -> Value {
    Value::Shown(clipped(value, LONGEST))
}

pub(super) fn choice(value: &dyn Enum) -> Value {
    match value.get_represented_enum_info() {
        Some(info) => Value::Choice {
            variants: info.iter().map(|it| it.name().into()).collect(),
            chosen: value.variant_index(),
        },
        None => shown(value.variant_name()),
    }
}

fn other_variant(
    old: &dyn PartialReflect,
    value: &Value,
) -> Result<Box<dyn PartialReflect>, Refusal> {
    let (ReflectRef::Enum(old), &Value::Choice { chosen, .. }) = (old.reflect_ref(), value) else {
        return Err(Refusal::WrongType(old.reflect_short_type_path().into()));
    };
    let info = old.get_represented_enum_info();
    match info.and_then(|it| it.variant_at(chosen)) {
        Some(VariantInfo::Unit(unit)) => Ok(Box::new(DynamicEnum::new(
            unit.name(),
            DynamicVariant::Unit,
        ))),
        Some(other) => Err(Refusal::VariantHasFields(other.name())),
        None => Err(Refusal::OutOfRange(chosen.to_string(), "the enum".into())),
    }
}

fn from_text<T: From<String>>(text: &str) -> T {
    text.to_owned().into()
}

fn wrong_type<T>(old: &impl PartialReflect) -> Result<T, Refusal> {
    Err(Refusal::WrongType(old.reflect_short_type_path().into()))
}

fn out_of_range(value: impl Display, old: &impl PartialReflect) -> Refusal {
    Refusal::OutOfRange(
        clipped(value, 50),
        format!("`{}`", old.reflect_short_type_path()),
    )
}

macro_rules! leaf {
    ($($type:ty),*: |$old:ident| $read:expr, |$edit:pat_param, $axis:pat_param| $edited:expr) => {$(
        impl Leaf for $type {
            fn read(&self) -> Value {
                let $old = self;
                $read
            }

            fn edited(&self, value: &Value, axis: Option<usize>) -> Result<Self, Refusal> {
                let $old = self;
                match (value, axis) {
                    ($edit, $axis) => $edited,
                    _ => wrong_type($old),
                }
            }
        }
    )*};
}

leaf!(bool: |old| Value::Bool(*old), |&Value::Bool(new), None| Ok(new));

leaf!(i8, i16, i32, u8, u16, u32: |old| Value::Int((*old).into()), |&Value::Int(new), None| {
    new.try_into().map_err(|_| out_of_range(new, old))
});

leaf!(i64, u64, isize, usize, i128, u128: |old| Value::Digits(old.to_string()), |Value::Digits(new), None| {
    let digits = new.trim().strip_prefix('-').unwrap_or(new.trim());
    let is_number = !digits.is_empty() && digits.bytes().all(|it| it.is_ascii_digit());
    match new.trim().parse() {
        Ok(new) => Ok(new),
        Err(_) if is_number => Err(out_of_range(new, old)),
        Err(_) => wrong_type(old),
    }
});

// By way of text, so that an `f32` of 0.1 does not show as 0.10000000149.
leaf!(f32, f64: |old| Value::Float(old.to_string().parse().unwrap_or(f64::NAN)), |&Value::Float(new), None| {
    Some(new as Self).filter(|it| it.is_finite()).ok_or_else(|| out_of_range(format_args!("{new:?}"), old))
});

leaf!(String, Name, Cow<'static, str>: |old| match text::is_editable(old) {
    true => Value::Text(old.to_string()),
    false => shown(old),
}, |Value::Text(new), None| Ok(from_text(new)));

leaf!(Duration: |old| Value::Float(old.as_secs_f64()), |&Value::Float(new), None| {
    Self::try_from_secs_f64(new).map_err(|_| out_of_range(format_args!("{new:?}"), old))
});

// An edit of one axis leaves the others as the game has made them since they were shown.
leaf!(Vec2, Vec3, Vec3A, Vec4: |old| {
    Value::Vector(old.to_array().map(f64::from).into())
}, |Value::Vector(new), axis| {
    let mut parts = old.to_array();
    if new.len() != parts.len() {
        return wrong_type(old);
    }
    for index in (0..new.len()).filter(|&it| axis.is_none_or(|axis| it == axis)) {
        parts[index] = parts[index].edited(&Value::Float(new[index]), None)?;
    }
    Ok(Self::from_array(parts))
});

leaf!(Rot2: |old| Value::Float(old.as_degrees().into()), |value, None| {
    old.as_degrees().edited(value, None).map(Self::degrees)
});

// All three angles, because past a right angle about x, the same rotation reads as other angles.
leaf!(Quat: |old| Value::Rotation(degrees(*old).into()), |&Value::Rotation(new), _| {
    let angles = Some(new).filter(|it| DVec3::from(*it).is_finite());
    let [x, y, z] = angles.ok_or_else(|| out_of_range(format_args!("{new:?}"), old))?.map(f64::to_radians);
    Ok(DQuat::from_euler(EulerRot::YXZ, y, x, z).as_quat())
});

/// A quaternion that is no rotation counts as none, so that an edit can mend it.
fn degrees(rotation: Quat) -> DVec3 {
    let unit = Vec4::from(rotation).as_dvec4().try_normalize();
    let (y, x, z) = DQuat::from_vec4(unit.unwrap_or(DVec4::W)).to_euler(EulerRot::YXZ);
    DVec3::new(x, y, z).map(f64::to_degrees)
}
