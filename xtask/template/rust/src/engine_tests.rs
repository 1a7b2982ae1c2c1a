//! Tests that run inside Godot. `README.md` has the command.

use godot::prelude::*;
use godot_bevy_testkit::{TestContext, godot_test};

use crate::{ExampleArmor, ExampleDummy};

#[godot_test]
async fn armor_softens_a_hit(test: TestContext) {
    let mut dummy = test.add(ExampleDummy::new_alloc());
    dummy.add_child(&Gd::from_object(ExampleArmor { thickness: 4 }));

    let hit = "BevyAppSingleton.send_event_to(dummy, 'hit', 10)";
    test.run_script(hit, &[("dummy", dummy.to_variant())]);
    test.frame().await;
    assert_eq!(dummy.bind().get_health(), 94);
}
