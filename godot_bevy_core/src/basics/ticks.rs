//! Looks at many change ticks at once, which is several times faster than `Changed`.

use bevy_ecs::{
    change_detection::Tick, prelude::*, query::ArchetypeFilter, system::SystemChangeTick,
};

/// The time since a system last looked at something.
#[derive(Debug, Clone, Copy)]
pub struct TickSpan {
    since: u32,
    now: u32,
    length: u32,
}

impl TickSpan {
    /// From after `since` until `now`.
    pub fn new(since: Tick, now: Tick) -> Self {
        Self {
            since: since.get(),
            now: now.get(),
            length: now.get().wrapping_sub(since.get()),
        }
    }

    /// Since the system last ran.
    pub fn of(system: &SystemChangeTick) -> Self {
        Self::new(system.last_run(), system.this_run())
    }

    /// Whether `tick` is in it.
    #[inline]
    pub fn contains(self, tick: Tick) -> bool {
        self.now.wrapping_sub(tick.get()) < self.length
    }

    /// Whether any of `ticks` is in it.
    pub fn contains_any(self, ticks: &[Tick]) -> bool {
        ticks.chunks(1024).any(|ticks| {
            // A new tick sets the sign, unless this is the first run. So does one that is days old.
            let signs = (ticks.iter()).fold(self.length, |any, it| {
                any | self.since.wrapping_sub(it.get())
            });
            signs.cast_signed() < 0 && ticks.iter().any(|&it| self.contains(it))
        })
    }

    /// Whether any `C` of the query may have changed in it.
    pub fn has_change<C: Component>(self, query: &Query<Ref<C>, impl ArchetypeFilter>) -> bool {
        let tables = query.contiguous_iter().ok();
        tables.is_none_or(|mut it| it.any(|table| self.contains_any(table.changed_ticks_slice())))
    }
}
