//! One field, in one of Godot's own property editors.

use std::{cell::RefCell, mem::discriminant, rc::Rc};

use godot::{
    classes::{Control, EditorInspector, EditorProperty, Input, LineEdit},
    global::MouseButton,
    prelude::*,
    register::info::{PropertyHint, PropertyUsageFlags},
};

use super::{Gesture, Gestures};
use crate::protocol::{Edit, Place, Value};

/// A property editor edits an object's property, and any object has its metadata as properties.
const META: &str = "value";
const PROPERTY: &str = "metadata/value";

pub(super) struct FieldEditor {
    editor: Gd<EditorProperty>,
    control: Gd<Control>,
    holder: Gd<RefCounted>,
    first_value: Value,
}

impl FieldEditor {
    pub fn new(place: &Place, value: &Value, is_editable: bool, gestures: &Gestures) -> Self {
        let (mut holder, variant) = (RefCounted::new_gd(), to_variant(value));
        holder.set_meta(META, &variant);
        let (hint, hint_text) = match value {
            Value::Choice { variants, .. } => (PropertyHint::ENUM, variants.join(",")),
            Value::Rotation(_) => (PropertyHint::NONE, "suffix:°".into()),
            _ => (PropertyHint::NONE, String::new()),
        };
        let (kind, usage) = (variant.get_type(), PropertyUsageFlags::EDITOR.ord() as u32);
        let mut editor = EditorInspector::instantiate_property_editor(
            &holder, kind, PROPERTY, hint, &hint_text, usage,
        )
        .expect("Godot has an editor for each of these types");
        let indent = "    ".repeat(place.path.len());
        let name = place.path.last().map(ToString::to_string);
        editor.set_label(&format!("{indent}{}", name.unwrap_or_default()));
        editor.set_object_and_property(&holder, PROPERTY);
        editor.set_selectable(false);
        editor.set_name_split_ratio(0.3);
        editor.set_read_only(!is_editable || matches!(value, Value::Shown(_)));

        let mut field = Self {
            control: editor.clone().upcast(),
            editor,
            holder,
            first_value: value.clone(),
        };
        field.listen(place.clone(), gestures);
        field
    }

    pub fn control(&self) -> &Gd<Control> {
        &self.control
    }

    pub fn can_show(&self, value: &Value) -> bool {
        match (&self.first_value, value) {
            (Value::Vector(first), Value::Vector(now)) => first.len() == now.len(),
            (Value::Choice { variants, .. }, Value::Choice { variants: now, .. }) => {
                variants == now
            }
            (first, now) => discriminant(first) == discriminant(now),
        }
    }

    pub fn show(&mut self, value: &Value) {
        if !self.is_in_use() {
            self.holder.set_meta(META, &to_variant(value));
            self.editor.update_property();
        }
    }

    pub fn free(self) {
        self.control.free();
    }

    /// Whether the user is typing in it or dragging it.
    fn is_in_use(&self) -> bool {
        let focused = self
            .editor
            .get_viewport()
            .and_then(|it| it.gui_get_focus_owner());
        focused.is_some_and(|focused| {
            let is_typing = || {
                focused
                    .clone()
                    .try_cast::<LineEdit>()
                    .is_ok_and(|it| it.is_editable() && it.is_editing())
            };
            self.editor.is_ancestor_of(&focused)
                && (is_typing() || Input::singleton().is_mouse_button_pressed(MouseButton::LEFT))
        })
    }

    fn listen(&mut self, place: Place, gestures: &Gestures) {
        let like = self.first_value.clone();
        let edit_of = move |arguments: &[&Variant]| {
            let [_property, value, axis, ..] = arguments else {
                return None;
            };
            let axis = ["x", "y", "z", "w"]
                .iter()
                .position(|it| axis.to_string() == *it);
            let (place, value) = (place.clone(), from_variant(&like, value, axis)?);
            Some(Gesture::Edited(Edit { place, axis, value }))
        };
        if !matches!(self.first_value, Value::Text(_) | Value::Digits(_)) {
            gestures.on(&mut self.editor, "property_changed", edit_of);
            return;
        }

        // Godot reports every keystroke, but half a number is not what the user means.
        let typed = Rc::new(RefCell::new(None));
        let keystrokes = typed.clone();
        gestures.on(&mut self.editor, "property_changed", move |arguments| {
            keystrokes.replace(edit_of(arguments));
            None
        });
        let lines = self
            .editor
            .find_children_ex("*")
            .type_("LineEdit")
            .owned(false);
        for mut line in lines.done().iter_shared() {
            for signal in ["text_submitted", "focus_exited"] {
                let typed = typed.clone();
                gestures.on(&mut line, signal, move |_| typed.take());
            }
        }
    }
}

fn to_variant(value: &Value) -> Variant {
    let vector = |parts: &[f64]| match *parts {
        [x, y] => Vector2::new(x as _, y as _).to_variant(),
        [x, y, z] => Vector3::new(x as _, y as _, z as _).to_variant(),
        [x, y, z, w] => Vector4::new(x as _, y as _, z as _, w as _).to_variant(),
        _ => format!("{parts:?}").to_variant(),
    };
    match value {
        Value::Bool(it) => it.to_variant(),
        Value::Int(it) => it.to_variant(),
        Value::Float(it) => it.to_variant(),
        Value::Digits(it) | Value::Text(it) | Value::Shown(it) => it.to_variant(),
        Value::Vector(parts) => vector(parts),
        Value::Rotation(parts) => vector(parts),
        Value::Choice { chosen, .. } => (*chosen as i64).to_variant(),
    }
}

fn from_variant(like: &Value, value: &Variant, axis: Option<usize>) -> Option<Value> {
    Some(match like {
        Value::Bool(_) => Value::Bool(value.try_to().ok()?),
        Value::Int(_) => Value::Int(value.try_to().ok()?),
        Value::Float(_) => Value::Float(value.try_to().ok()?),
        Value::Digits(_) => Value::Digits(value.try_to().ok()?),
        Value::Text(_) => Value::Text(value.try_to().ok()?),
        Value::Vector(_) | Value::Rotation(_) => {
            let parts = None
                .or_else(|| value.try_to().ok().map(|it: Vector2| vec![it.x, it.y]))
                .or_else(|| {
                    value
                        .try_to()
                        .ok()
                        .map(|it: Vector3| vec![it.x, it.y, it.z])
                })
                .or_else(|| {
                    value
                        .try_to()
                        .ok()
                        .map(|it: Vector4| vec![it.x, it.y, it.z, it.w])
                });
            Value::Float(*parts?.get(axis?)? as _)
        }
        Value::Choice { .. } => Value::Choice {
            variants: Vec::new(),
            chosen: value.try_to::<u32>().ok()? as usize,
        },
        Value::Shown(_) => return None,
    })
}
