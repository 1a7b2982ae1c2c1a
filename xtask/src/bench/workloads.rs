//! What is measured. Each has a function of its name in `bench/godot/workloads.gd`, or in
//! `crowds.gd` beside that.

pub struct Workload {
    pub name: &'static str,
    pub title: &'static str,
}

impl Workload {
    /// These create nodes, which is Godot's cost, so a run without an app is subtracted.
    pub fn is_net(&self) -> bool {
        self.name.starts_with("cycle") || ["startup", "memory"].contains(&self.name)
    }

    /// The peer takes many seconds for each cycle of a deep chain, and has nothing like some of our
    /// plugins without its addon.
    pub fn has_peer(&self) -> bool {
        let is_ours = self.name.starts_with("plugins") || self.name.starts_with("crowd");
        self.name.starts_with("crowd_game") || (self.name != "cycle_moved_chain" && !is_ours)
    }

    /// Without an app, the script does the same.
    pub fn has_gdscript(&self) -> bool {
        self.name.starts_with("game_loop")
            || self.name.starts_with("plugins_collisions")
            || self.name.starts_with("crowd_move")
            || self.name.starts_with("crowd_bullets")
            || ["crowd_game", "plugins_input"].contains(&self.name)
    }
}

macro_rules! workloads {
    ($($name:ident: $title:literal,)*) => {
        pub const WORKLOADS: &[Workload] = &[$(Workload { name: stringify!($name), title: $title }),*];
    };
}

workloads! {
    crowd_game: "A whole game with baked agents",
    crowd_game_3d: "The same in 3D",
    crowd_game_tenfold: "The same in 2D, with ten times the peer's agents",
    crowd_move: "Move ten times as many baked sprites",
    crowd_move_3d: "Move ten times as many baked meshes",
    crowd_bullets: "A fifth as many baked bullets among baked enemies",
    crowd_bullets_3d: "The same in 3D",
    crowd_bullets_in_level: "The same in 2D, among a thousand walls that they ignore",
    crowd_still: "Ten times as many that stand still",
    crowd_sorted: "Ten times as many that move, y-sorted",
    crowd_turning: "The same, each turned differently",
    crowd_parts: "The same, each of three sprites",
    crowd_interpolated: "The same, with physics interpolation",
    crowd_animated: "The same, animated out of step",
    crowd_tinted: "The same, each with a tint",
    crowd_kinds: "The same, of fifty scenes",
    crowd_kinds_3d: "The same, of fifty 3D scenes",
    crowd_materials: "The same, in one pile of two shader materials",
    crowd_neighbors: "The same, and a tenth ask two questions about neighbours",
    crowd_spawn: "Spawn ten times as many in one frame",
    crowd_memory: "Bytes for each of a million baked sprites",
    crowd_upload: "Fill and upload the buffers of ten times as many",
    crowd_upload_tinted: "The same, each with a tint",
    game_loop: "Agents that steer, die and respawn",
    game_loop_avoiding: "Agents that also avoid eight obstacles",
    idle: "Mirrored sprites, nothing changes",
    startup: "Start with a level of sprites",
    memory: "Bytes for each mirrored sprite",
    cycle_sprites: "Add, mirror and free sprites",
    cycle_generated: "Add, mirror and free a generated class",
    cycle_carriers: "Add, mirror and free sprites with carriers",
    cycle_moved_groups: "Add, reparent and free nodes",
    cycle_moved_siblings: "Add, reparent and free siblings",
    cycle_moved_chain: "Add, reparent and free a deep chain",
    cycle_spawn: "Spawn scenes of three nodes",
    sync_idle: "Two-way fields, unchanged",
    sync_script_few: "Two-way fields, a script changes 1%",
    sync_bevy_all: "Two-way fields, Bevy changes all",
    sync_strings: "Two-way strings, a script changes 1%",
    sync_converters: "Converted fields, a script changes 1%",
    sync_many_classes: "Eight classes of four fields, 2% change",
    sync_hand_written: "A hand-written class, a script changes 1%",
    sync_to_godot: "One-way fields, Bevy changes 10%",
    bind_few: "Bound native properties, 1% change",
    send_rust: "Ten times as many events from Rust",
    send_rust_bound: "The same, with one bind of the app",
    send_threads: "Ten times as many events from four threads",
    send_int: "Events from GDScript, an int",
    send_batch: "Events from GDScript, ints in one call",
    send_dictionary: "Events from GDScript, a dictionary",
    send_aimed: "Events from GDScript, aimed at nodes",
    signal_to_bevy: "Signal emissions, observed in Bevy",
    signal_to_script: "Bevy's events, heard by a script",
    try_get: "A getter on each node, through try_get",
    with_node: "A getter on each node, through with",
    move_2d: "Move 2D nodes, one-way",
    move_3d: "Move 3D nodes, one-way",
    move_2d_two_way: "Move 2D nodes, two-way",
    move_2d_defaults: "Move 2D nodes, each side's default mode",
    move_2d_scenes: "Move scenes of three nodes in a placed level, one-way",
    read_2d: "Read back 2D transforms, 1% change",
    read_2d_scenes: "Read back scenes of three nodes, 1% change",
    plugins_idle: "Every default plugin, nothing changes",
    plugins_input: "A tap, and questions about actions",
    plugins_collisions: "A tenth as many collisions start or end",
    plugins_collisions_still: "Detecting areas that stand still",
    plugins_collisions_still_fixed: "The same, with FixedScenery",
    plugins_collisions_moving: "A tenth as many that move",
    plugins_collisions_asleep: "A tenth as many rigid bodies that sleep",
    plugins_collisions_asleep_fixed: "The same, with FixedScenery",
    plugins_inspector_page: "The inspector lists a page of entities",
    plugins_inspector_search: "The inspector searches all entities",
}
