//! The animations of an `AnimatedSprite2D`, as functions of time.

use bevy_ecs::intern::Interned;
use godot::{
    classes::{AnimatedSprite2D, Texture2D},
    prelude::*,
};
use godot_bevy_core::report;

use super::{SpriteAnimation, intern};

pub(crate) struct Reel {
    clips: Vec<Clip>,
    /// The authored clip, where it starts, and whether it plays by itself.
    authored: usize,
    start: f64,
    autoplays: bool,
    speed: f64,
}

/// Its times are in frames of duration 1.
struct Clip {
    name: Interned<str>,
    /// How many frames the clips before it have.
    first_frame: usize,
    frames_per_second: f64,
    /// When each frame ends.
    ends: Vec<f64>,
    length: f64,
    laps_per_frame: f64,
    /// Whether every frame has the duration 1.
    is_even: bool,
    loops: bool,
}

/// Where an animation is.
pub(crate) struct Position {
    pub name: Interned<str>,
    pub frame: usize,
    pub progress: f32,
    pub is_playing: bool,
}

impl Reel {
    /// It comes with the textures of all its frames, clip after clip.
    pub fn new(sprite: &AnimatedSprite2D) -> Option<(Self, Vec<Option<Gd<Texture2D>>>)> {
        let frames = sprite.get_sprite_frames()?;
        let (mut clips, mut textures) = (Vec::new(), Vec::new());
        for name in frames.get_animation_names().as_slice() {
            let (name, first_frame) = (StringName::from(name), textures.len());
            let (mut ends, mut length) = (Vec::new(), 0.0);
            for frame in 0..frames.get_frame_count(&name) {
                textures.push(frames.get_frame_texture(&name, frame));
                length += f64::from(frames.get_frame_duration(&name, frame));
                ends.push(length);
            }
            if ends.is_empty() {
                textures.push(None);
                (ends, length) = (vec![1.0], 1.0);
            }
            clips.push(Clip {
                name: intern(&name.to_string()),
                first_frame,
                frames_per_second: frames.get_animation_speed(&name),
                is_even: ends
                    .iter()
                    .zip(1_u32..)
                    .all(|(&end, number)| end == f64::from(number)),
                ends,
                length,
                laps_per_frame: length.recip(),
                loops: frames.get_animation_loop(&name),
            });
        }
        let find = |name: String| clips.iter().position(|it| *it.name == name);
        let shown = find(sprite.get_animation().to_string());
        let autoplay = find(sprite.get_autoplay().to_string());
        let authored = autoplay.or(shown)?;
        let start = (shown == Some(authored)).then(|| clips[authored].time_in(sprite));
        let (start, speed) = (
            start.unwrap_or_default(),
            f64::from(sprite.get_speed_scale()),
        );
        let reel = Self {
            authored,
            start,
            autoplays: autoplay.is_some(),
            speed,
            clips,
        };
        Some((reel, textures))
    }

    /// What plays on from where `sprite` is, if that is playing.
    pub fn resume(&self, sprite: &AnimatedSprite2D) -> Option<SpriteAnimation> {
        let name = sprite
            .is_playing()
            .then(|| sprite.get_animation().to_string())?;
        let clip = self.clips.iter().find(|it| *it.name == name)?;
        let seconds = clip.time_in(sprite) / (self.speed * clip.frames_per_second);
        seconds.is_finite().then(|| SpriteAnimation {
            seconds,
            ..SpriteAnimation::new(&name)
        })
    }

    pub fn has(&self, name: Interned<str>) -> bool {
        self.clips.iter().any(|it| it.name == name)
    }

    /// The clip, how far it has got, and its speed.
    #[inline]
    fn clip(&self, animation: &SpriteAnimation) -> (&Clip, f64, f64) {
        let named = (animation.name).and_then(|name| self.clips.iter().find(|it| it.name == name));
        let (clip, start, speed) = match named {
            Some(clip) => (clip, 0.0, self.speed),
            None if self.autoplays => (&self.clips[self.authored], self.start, self.speed),
            None => (&self.clips[self.authored], self.start, 0.0),
        };
        let speed = speed * clip.frames_per_second;
        (clip, start + animation.seconds * speed, speed)
    }

    /// Whether it is running as `animation` has it, and whether it has ended `seconds` later.
    #[inline]
    pub fn outlook(&self, animation: &SpriteAnimation, seconds: f64) -> (bool, bool) {
        let (clip, time, speed) = self.clip(animation);
        if clip.loops {
            return (speed != 0.0, false);
        }
        let is_over = |time: f64| match speed * f64::from(animation.speed) < 0.0 {
            true => time < 0.0,
            false => time >= clip.length,
        };
        (
            speed != 0.0 && !is_over(time),
            is_over(time + seconds * speed),
        )
    }

    /// The frame among those of all clips. `held` is that of a `SpriteFrame`.
    #[inline]
    pub fn frame(&self, animation: &SpriteAnimation, held: Option<u32>) -> usize {
        let (clip, time, _) = self.clip(animation);
        let frame = held.map_or_else(|| clip.frame_at(clip.wrap(time)), |it| it as usize);
        clip.first_frame + frame.min(clip.ends.len() - 1)
    }

    pub fn position(&self, animation: &SpriteAnimation) -> Position {
        let (clip, time, _) = self.clip(animation);
        let time = clip.wrap(time);
        let frame = clip.frame_at(time).min(clip.ends.len() - 1);
        let begin = frame.checked_sub(1).map_or(0.0, |it| clip.ends[it]);
        Position {
            name: clip.name,
            frame,
            progress: ((time - begin) / (clip.ends[frame] - begin)).clamp(0.0, 1.0) as f32,
            is_playing: self.outlook(animation, 0.0).0,
        }
    }
}

impl Clip {
    /// How far a sprite that shows this clip has got.
    fn time_in(&self, sprite: &AnimatedSprite2D) -> f64 {
        let frame = (sprite.get_frame() as usize).min(self.ends.len() - 1);
        let begin = frame.checked_sub(1).map_or(0.0, |it| self.ends[it]);
        begin + f64::from(sprite.get_frame_progress()) * (self.ends[frame] - begin)
    }

    #[inline]
    fn wrap(&self, time: f64) -> f64 {
        if !self.loops {
            return time;
        }
        // `floor` and `%` are library calls on plain x86-64.
        let rest = time - (time * self.laps_per_frame) as i64 as f64 * self.length;
        if rest < 0.0 { rest + self.length } else { rest }
    }

    #[inline]
    fn frame_at(&self, time: f64) -> usize {
        match self.is_even {
            true => time as u32 as usize,
            false => self.ends.partition_point(|&end| end <= time),
        }
    }
}

#[cold]
pub(super) fn warn_unknown(name: &str) {
    report::warn(format_args!(
        "an entity is to play the animation `{name}`, but none of its sprites has one of that name"
    ));
}
