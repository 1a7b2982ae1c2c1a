use godot::classes::{ResourceLoader, ResourceUid};

use super::*;

#[godot_test]
async fn a_scene_is_loaded_once_and_can_be_preloaded_and_unloaded(test: TestContext) {
    start(&test);
    let id = with_scenes(&test, |scenes| scenes.preload(OGRE).unwrap().instance_id());
    for _ in 0..3 {
        let entity = spawn(&test, GodotScene::from_path(OGRE));
        test.frame().await;
        root_of(&test, entity).free();
        assert_eq!(load::<PackedScene>(OGRE).instance_id(), id);
    }
    with_scenes(&test, |scenes| scenes.unload(OGRE));
    assert!(!ResourceLoader::singleton().has_cached(OGRE));
}

#[godot_test]
async fn a_uid_or_a_handle_will_do(test: TestContext) {
    let (ready, _) = start(&test);
    let mut uids = ResourceUid::singleton();
    let uid = uids.create_id();
    uids.add_id(uid, OGRE);
    spawn(
        &test,
        GodotScene::from_path(uids.id_to_text(uid).to_string()),
    );
    spawn(
        &test,
        GodotScene::from_handle(load::<PackedScene>(OGRE).into()),
    );
    test.frame().await;
    uids.remove_id(uid);
    assert_eq!((ready.take().len(), test.root().get_child_count()), (2, 2));

    with_scenes(&test, |scenes| scenes.unload(OGRE));
    test.root().get_children().iter_shared().for_each(Gd::free);
    test.frames(2).await;
    assert!(!ResourceLoader::singleton().has_cached(OGRE));
}

#[godot_test]
async fn a_path_works_from_an_exported_pack(test: TestContext) {
    // An export replaces each text scene with a binary one, and a note that leads there.
    let mount_pack = r#"
        var folder := DirAccess.create_temp("pack")
        var at := folder.get_current_dir().path_join
        ResourceSaver.save(load(source), at.call("scene.scn"))
        FileAccess.open(at.call("remap"), FileAccess.WRITE).store_string('[remap]\npath="res://packed/scene.scn"\n')
        var packer := PCKPacker.new()
        packer.pck_start(at.call("game.pck"))
        packer.add_file("res://packed/scene.scn", at.call("scene.scn"))
        packer.add_file("res://packed/big ögre.tscn.remap", at.call("remap"))
        packer.flush()
        ProjectSettings.load_resource_pack(at.call("game.pck"))
        return folder
    "#;
    let _folder = test.run_script(mount_pack, &[("source", OGRE.to_variant())]);
    start(&test);
    let entity = spawn(&test, GodotScene::from_path("res://packed/big ögre.tscn"));
    test.frame().await;
    assert_eq!(test.component(&root_of(&test, entity)), Some(Armor(4)));
}
