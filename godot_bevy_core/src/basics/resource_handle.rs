//! Godot resources that components can own.
//!
//! A `Gd` may not cross threads, so it stays in a main-thread table and a handle is a token for it.

use std::{
    cell::RefCell,
    fmt,
    marker::PhantomData,
    mem::ManuallyDrop,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicU64, Ordering},
    },
};

use bevy_platform::collections::HashMap;
use bevy_reflect::{Reflect, TypePath, utility::GenericTypePathCell};
use crossbeam_channel::{Receiver, Sender};
use godot::{init::is_main_thread, prelude::*};

/// Keeps a Godot resource alive, and is `Send + Sync` so that a component can hold it.
///
/// Clones share the resource. It is released on the main thread: at once if the last clone is
/// dropped there, and otherwise at the end of the frame.
///
/// ```
/// # use bevy_ecs::prelude::Component;
/// # use godot::classes::Curve;
/// # use godot_bevy_core::prelude::*;
/// #[derive(Component)]
/// struct Falloff(GodotResourceHandle<Curve>);
///
/// fn strength(falloff: &Falloff, distance: f32) -> f32 {
///     falloff.0.get().map_or(0.0, |curve| curve.sample(distance))
/// }
/// ```
#[derive(Reflect)]
#[reflect(opaque, type_path = false, Debug, Clone, PartialEq)]
pub struct GodotResourceHandle<T: Inherits<Resource> = Resource> {
    token: Arc<Token>,
    class: PhantomData<fn() -> T>,
}

impl<T: Inherits<Resource>> GodotResourceHandle<T> {
    /// Takes a share in `resource`.
    ///
    /// # Panics
    ///
    /// Off the main thread.
    pub fn new(resource: Gd<T>) -> Self {
        static NEXT_KEY: AtomicU64 = AtomicU64::new(0);
        assert!(
            is_main_thread(),
            "a GodotResourceHandle can only be made on the main thread"
        );
        let (key, id) = (
            NEXT_KEY.fetch_add(1, Ordering::Relaxed),
            resource.instance_id(),
        );
        OWNED.with(|owned| owned.borrow_mut().insert(key, resource.upcast()));
        Self {
            token: Arc::new(Token { key, id }),
            class: PhantomData,
        }
    }

    /// The resource, or `None` off the main thread and once Godot has quit.
    ///
    /// A system with a [`GodotAccess`](crate::GodotAccess) parameter is on the main thread.
    pub fn get(&self) -> Option<Gd<T>> {
        let resource = OWNED.with(|owned| owned.borrow().get(&self.token.key).cloned());
        resource.map(Gd::cast)
    }

    /// The resource's id.
    pub fn instance_id(&self) -> InstanceId {
        self.token.id
    }
}

impl<T: Inherits<Resource>> From<Gd<T>> for GodotResourceHandle<T> {
    fn from(resource: Gd<T>) -> Self {
        Self::new(resource)
    }
}

impl<T: Inherits<Resource>> Clone for GodotResourceHandle<T> {
    fn clone(&self) -> Self {
        Self {
            token: self.token.clone(),
            class: PhantomData,
        }
    }
}

impl<T: Inherits<Resource>> PartialEq for GodotResourceHandle<T> {
    fn eq(&self, other: &Self) -> bool {
        self.instance_id() == other.instance_id()
    }
}

impl<T: Inherits<Resource>> Eq for GodotResourceHandle<T> {}

impl<T: Inherits<Resource>> fmt::Debug for GodotResourceHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "GodotResourceHandle<{}>({})",
            T::class_id(),
            self.token.id
        )
    }
}

// By hand, because the derive would ask it of Godot's classes too.
impl<T: Inherits<Resource>> TypePath for GodotResourceHandle<T> {
    fn type_path() -> &'static str {
        static PATHS: GenericTypePathCell = GenericTypePathCell::new();
        PATHS.get_or_insert::<Self, _>(|| format!("godot_bevy_core::{}", Self::short_type_path()))
    }

    fn short_type_path() -> &'static str {
        static PATHS: GenericTypePathCell = GenericTypePathCell::new();
        PATHS.get_or_insert::<Self, _>(|| format!("GodotResourceHandle<{}>", T::class_id()))
    }
}

thread_local! {
    // A thread-local's destructor would run after Godot has unloaded the library.
    static OWNED: ManuallyDrop<RefCell<HashMap<u64, Gd<Resource>>>> =
        const { ManuallyDrop::new(RefCell::new(HashMap::new())) };
}

static DROPPED_ELSEWHERE: LazyLock<(Sender<u64>, Receiver<u64>)> =
    LazyLock::new(crossbeam_channel::unbounded);

struct Token {
    key: u64,
    id: InstanceId,
}

impl Drop for Token {
    fn drop(&mut self) {
        if !release(self.key) {
            let _ = DROPPED_ELSEWHERE.0.send(self.key);
        }
    }
}

/// Returns whether this thread owned the resource.
fn release(key: u64) -> bool {
    // The resource is dropped after the borrow has ended, because it may own handles itself.
    let resource = OWNED.with(|owned| owned.borrow_mut().remove(&key));
    resource.is_some()
}

/// Releases the resources whose last handle was dropped on another thread.
pub(crate) fn release_dropped() {
    for key in DROPPED_ELSEWHERE.1.try_iter() {
        release(key);
    }
}

/// Releases every resource, so that a handle in a `static` does not leak one when Godot quits.
pub(crate) fn release_all() {
    drop(OWNED.with(|owned| owned.take()));
}
