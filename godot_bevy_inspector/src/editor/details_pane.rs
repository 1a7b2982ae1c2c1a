//! The selected entity's components.

use bevy_platform::collections::HashMap;
use godot::{
    classes::{
        Control, Label, ScrollContainer, VBoxContainer, control::SizeFlags,
        scroll_container::ScrollMode, text_server::OverrunBehavior,
    },
    prelude::*,
};

use super::{Gestures, field_editor::FieldEditor};
use crate::protocol::{Details, Place};

/// Controls are kept for as long as their field is there, because the user may be typing in one.
pub(super) struct DetailsPane {
    scroll: Gd<ScrollContainer>,
    list: Gd<VBoxContainer>,
    title: Gd<Label>,
    gestures: Gestures,
    entity: Option<u64>,
    headings: HashMap<usize, Gd<Label>>,
    editors: HashMap<Place, FieldEditor>,
}

impl DetailsPane {
    pub fn new(gestures: &Gestures) -> Self {
        let mut list = VBoxContainer::new_alloc();
        list.set_h_size_flags(SizeFlags::EXPAND_FILL);
        let title = label("HeaderMedium");
        list.add_child(&title);
        let mut scroll = ScrollContainer::new_alloc();
        scroll.set_name("Details");
        scroll.set_h_size_flags(SizeFlags::EXPAND_FILL);
        scroll.set_horizontal_scroll_mode(ScrollMode::DISABLED);
        scroll.add_child(&list);
        Self {
            scroll,
            list,
            title,
            gestures: gestures.clone(),
            entity: None,
            headings: HashMap::new(),
            editors: HashMap::new(),
        }
    }

    pub fn control(&self) -> &Gd<ScrollContainer> {
        &self.scroll
    }

    pub fn show(&mut self, selected: Option<u64>, details: Option<Details>) {
        let is_same_entity = std::mem::replace(&mut self.entity, selected) == selected;
        let title = match (&details, selected) {
            (Some(details), _) => details.title.as_str(),
            (None, Some(_)) => "This entity has gone.",
            (None, None) => "",
        };
        self.title.set_text(title);
        // The last values of an entity that has gone are often what the user is after.
        if details.is_none() && is_same_entity {
            return;
        }

        let (mut headings, mut editors) = (HashMap::new(), HashMap::new());
        let mut position = 0;
        let mut put = |control: &Gd<Control>| {
            position += 1;
            if control.get_parent().is_none() {
                self.list.add_child(control);
            }
            self.list.move_child(control, position);
        };
        let entity = selected.unwrap_or_default();
        for component in details.into_iter().flat_map(|it| it.components) {
            let known = self.headings.remove(&component.id);
            let mut heading = known.unwrap_or_else(|| label("HeaderSmall"));
            heading.set_text(&match component.note.as_str() {
                "" => component.name.clone(),
                note => format!("{} ({note})", component.name),
            });
            put(&heading.clone().upcast());
            headings.insert(component.id, heading);

            for field in component.fields {
                let place = Place {
                    entity,
                    component: component.id,
                    path: field.path,
                };
                let fits = |it: &FieldEditor| it.can_show(&field.value);
                let known = self.editors.get(&place).is_some_and(fits);
                let known = known.then(|| self.editors.remove(&place)).flatten();
                let mut editor = known.unwrap_or_else(|| {
                    FieldEditor::new(&place, &field.value, component.is_editable, &self.gestures)
                });
                put(editor.control());
                editor.show(&field.value);
                editors.insert(place, editor);
            }
        }
        let old_headings = std::mem::replace(&mut self.headings, headings);
        old_headings.into_values().for_each(Gd::free);
        let old_editors = std::mem::replace(&mut self.editors, editors);
        old_editors.into_values().for_each(FieldEditor::free);
    }
}

fn label(style: &str) -> Gd<Label> {
    let mut label = Label::new_alloc();
    label.set_theme_type_variation(style);
    label.set_text_overrun_behavior(OverrunBehavior::TRIM_ELLIPSIS);
    label
}
