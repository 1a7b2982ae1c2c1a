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

const UNBOUNDED: &str = "or_greater,or_less,hide_control";

pub(super) struct FieldEditor {
    editor: Gd<EditorProperty>,
    control: Gd<Control>,
    holder: Gd<RefCounted>,
    first_value: Value,
    /// Text that has not been confirmed yet.
    typed: Rc<RefCell<Option<Gesture>>>,
}

impl FieldEditor {
    pub fn new(place: &Place, value: &Value, is_editable: bool, gestures: &Gestures) -> Self {
        let (mut holder, variant) = (RefCounted::new_gd(), to_variant(value));
        holder.set_meta(META, &variant);
        let (hint, hint_text) = match value {
            Value::Choice { variants, .. } => (PropertyHint::ENUM, variants.join(",")),
            Value::Rotation(_) => (PropertyHint::NONE, "suffix:°".into()),
            // Godot rounds what it shows and what is typed to the step.
            Value::Float(_) => (PropertyHint::RANGE, format!("0,1,0.0000001,{UNBOUNDED}")),
            Value::Vector(_) => (PropertyHint::RANGE, format!("0,1,0.0001,{UNBOUNDED}")),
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
        editor.set_name_split_ratio(0.45);
        editor.set_read_only(!is_editable || matches!(value, Value::Shown(_) | Value::Heading));

        let mut field = Self {
            control: editor.clone().upcast(),
            editor,
            holder,
            first_value: value.clone(),
            typed: Rc::default(),
        };
        // A struct's heading has no value, and needs no box.
        if let (Value::Heading, Some(mut line)) = (value, field.line()) {
            line.set_modulate(Color::TRANSPARENT_WHITE);
        }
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
            // Escape has cancelled it.
            self.typed.take();
            self.holder.set_meta(META, &to_variant(value));
            self.editor.update_property();
        }
    }

    pub fn free(self) {
        self.control.free();
    }

    fn line(&self) -> Option<Gd<LineEdit>> {
        let lines = self.editor.find_children_ex("*").type_("LineEdit");
        lines.owned(false).done().front().map(Gd::cast)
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
            let (place, value) = (place.clone(), from_variant(&like, value));
            Some(Gesture::Edited(Edit { place, axis, value }))
        };
        if !matches!(self.first_value, Value::Text(_) | Value::Digits(_)) {
            gestures.on(&mut self.editor, "property_changed", edit_of);
            return;
        }

        let Some(mut line) = self.line() else {
            return;
        };
        for signal in ["text_submitted", "focus_exited"] {
            let typed = self.typed.clone();
            gestures.on(&mut line, signal, move |_| typed.take());
        }
        // Godot reports every keystroke, but half a number is not what the user means.
        let typed = self.typed.clone();
        gestures.on(&mut self.editor, "property_changed", move |arguments| {
            typed.replace(edit_of(arguments));
            (!line.is_editing()).then(|| typed.take())?
        });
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
        Value::Heading => "".to_variant(),
        Value::Vector(parts) => vector(parts),
        Value::Rotation(parts) => vector(parts),
        Value::Choice { chosen, .. } => (*chosen as i64).to_variant(),
    }
}

/// What is of the wrong type, as after a paste, goes to the game too, which gives the refusal.
fn from_variant(like: &Value, value: &Variant) -> Value {
    let parts = || {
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
        parts.map(|it| it.into_iter().map(|part| part as f64).collect::<Vec<_>>())
    };
    let converted = match like {
        Value::Bool(_) => value.try_to().ok().map(Value::Bool),
        Value::Int(_) => value.try_to().ok().map(Value::Int),
        Value::Float(_) => value.try_to().ok().map(Value::Float),
        Value::Digits(_) => Some(Value::Digits(value.to_string())),
        Value::Text(_) => value.try_to().ok().map(Value::Text),
        Value::Vector(_) => parts().map(Value::Vector),
        Value::Rotation(_) => parts()
            .and_then(|it| it.try_into().ok())
            .map(Value::Rotation),
        Value::Choice { .. } => value.try_to().ok().map(|chosen: u32| Value::Choice {
            variants: Vec::new(),
            chosen: chosen as usize,
        }),
        Value::Shown(_) | Value::Heading => None,
    };
    converted.unwrap_or(Value::Heading)
}
