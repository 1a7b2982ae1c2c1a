//! Bevy's names for Godot's keys.

use std::iter::once;

use bevy_input::keyboard::{Key, KeyCode, NativeKey, NativeKeyCode};
use godot::{
    classes::InputEventKey,
    global::{Key as GodotKey, KeyLocation},
    obj::EngineEnum,
};

/// The key's place on the keyboard, and its meaning in the user's layout.
pub(crate) fn convert(event: &InputEventKey) -> (KeyCode, Key) {
    // An event that a script has made often has only one of the two.
    let either = |first, second| {
        if first == GodotKey::NONE {
            second
        } else {
            first
        }
    };
    let (physical, logical) = (event.get_physical_keycode(), event.get_keycode());
    let is_right = event.get_location() == KeyLocation::RIGHT;
    let (physical, logical) = (either(physical, logical), either(logical, physical));

    // Godot's code for a printable key is its character. Other codes are beyond Unicode.
    let character =
        || text(event).or_else(|| printable(logical.ord() as u32)?.to_lowercase().next());
    // Collected, because the string type depends on a feature of Bevy's.
    let key = named(logical).or_else(|| Some(Key::Character(once(character()?).collect())));
    (
        key_code(physical, is_right),
        key.unwrap_or(Key::Unidentified(NativeKey::Unidentified)),
    )
}

pub(crate) fn text(event: &InputEventKey) -> Option<char> {
    printable(event.get_unicode())
}

fn printable(code: u32) -> Option<char> {
    char::from_u32(code).filter(|it| !it.is_control())
}

macro_rules! keys {
    (
        printable { $($printable:ident $code:ident,)* }
        named { $($named:ident $name:ident,)* }
        paired { $($paired:ident $modifier:ident $left:ident $right:ident,)* }
    ) => {
        fn key_code(key: GodotKey, is_right: bool) -> KeyCode {
            match key {
                $(GodotKey::$printable => KeyCode::$code,)*
                $(GodotKey::$named => KeyCode::$name,)*
                $(GodotKey::$paired => if is_right { KeyCode::$right } else { KeyCode::$left },)*
                GodotKey::KP_ENTER => KeyCode::NumpadEnter,
                _ => KeyCode::Unidentified(NativeKeyCode::Unidentified),
            }
        }

        fn named(key: GodotKey) -> Option<Key> {
            match key {
                $(GodotKey::$named => Some(Key::$name),)*
                $(GodotKey::$paired => Some(Key::$modifier),)*
                GodotKey::KP_ENTER => Some(Key::Enter),
                _ => None,
            }
        }
    };
}

keys! {
    printable {
        A KeyA, B KeyB, C KeyC, D KeyD, E KeyE, F KeyF, G KeyG, H KeyH, I KeyI, J KeyJ, K KeyK,
        L KeyL, M KeyM, N KeyN, O KeyO, P KeyP, Q KeyQ, R KeyR, S KeyS, T KeyT, U KeyU, V KeyV,
        W KeyW, X KeyX, Y KeyY, Z KeyZ, KEY_0 Digit0, KEY_1 Digit1, KEY_2 Digit2, KEY_3 Digit3,
        KEY_4 Digit4, KEY_5 Digit5, KEY_6 Digit6, KEY_7 Digit7, KEY_8 Digit8, KEY_9 Digit9,
        KP_0 Numpad0, KP_1 Numpad1, KP_2 Numpad2, KP_3 Numpad3, KP_4 Numpad4, KP_5 Numpad5,
        KP_6 Numpad6, KP_7 Numpad7, KP_8 Numpad8, KP_9 Numpad9, KP_ADD NumpadAdd,
        KP_SUBTRACT NumpadSubtract, KP_MULTIPLY NumpadMultiply, KP_DIVIDE NumpadDivide,
        KP_PERIOD NumpadDecimal, MINUS Minus, EQUAL Equal, BRACKETLEFT BracketLeft,
        BRACKETRIGHT BracketRight, BACKSLASH Backslash, SEMICOLON Semicolon, APOSTROPHE Quote,
        QUOTELEFT Backquote, COMMA Comma, PERIOD Period, SLASH Slash, SECTION IntlBackslash,
        YEN IntlYen,
    }
    named {
        SPACE Space, ENTER Enter, ESCAPE Escape, TAB Tab, BACKSPACE Backspace, INSERT Insert,
        DELETE Delete, HOME Home, END End, PAGEUP PageUp, PAGEDOWN PageDown, LEFT ArrowLeft,
        RIGHT ArrowRight, UP ArrowUp, DOWN ArrowDown, CAPSLOCK CapsLock, NUMLOCK NumLock,
        SCROLLLOCK ScrollLock, PRINT PrintScreen, PAUSE Pause, MENU ContextMenu, HELP Help,
        BACK BrowserBack, FORWARD BrowserForward, VOLUMEUP AudioVolumeUp,
        VOLUMEDOWN AudioVolumeDown, VOLUMEMUTE AudioVolumeMute, MEDIAPLAY MediaPlayPause,
        MEDIASTOP MediaStop, MEDIANEXT MediaTrackNext, MEDIAPREVIOUS MediaTrackPrevious, F1 F1,
        F2 F2, F3 F3, F4 F4, F5 F5, F6 F6, F7 F7, F8 F8, F9 F9, F10 F10, F11 F11, F12 F12,
        F13 F13, F14 F14, F15 F15, F16 F16, F17 F17, F18 F18, F19 F19, F20 F20, F21 F21, F22 F22,
        F23 F23, F24 F24, F25 F25, F26 F26, F27 F27, F28 F28, F29 F29, F30 F30, F31 F31, F32 F32,
        F33 F33, F34 F34, F35 F35,
    }
    paired {
        SHIFT Shift ShiftLeft ShiftRight, CTRL Control ControlLeft ControlRight,
        ALT Alt AltLeft AltRight, META Super SuperLeft SuperRight,
    }
}
