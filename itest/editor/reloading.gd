## Replaces the game's library while the editor has unsaved values, and inspects a running game.
@tool
extends "driver.gd"


func drive() -> void:
	EditorInterface.open_scene_from_path("res://bevy/example.tscn")
	var scene: Node = await until("the scene is open", EditorInterface.get_edited_scene_root)
	EditorInterface.play_main_scene()
	await _inspect_the_dummy("health")

	var dummy := scene.get_node("Dummy")
	dummy.health = 55
	dummy.get_node("Armor").thickness = 9
	EditorInterface.edit_node(dummy)
	await until("the class has no mana yet", func(): return "mana" not in dummy)
	for library in DirAccess.get_files_at("res://rust/next"):
		DirAccess.rename_absolute("res://rust/next/" + library, "res://rust/target/debug/" + library)
	# Godot reloads every script too, which cancels whatever awaits.
	get_tree().create_timer(3.0).timeout.connect(Callable(self, &"_after_the_reload"))
	get_window().propagate_notification.call_deferred(NOTIFICATION_APPLICATION_FOCUS_IN)


func _after_the_reload() -> void:
	var dummy := EditorInterface.get_edited_scene_root().get_node("Dummy")
	await until("the class has its new property", func(): return "mana" in dummy)
	await until("the values are kept", func(): return dummy.health == 55 and dummy.get_node("Armor").thickness == 9)
	await until("there is one Bevy tab", func(): return tabs().size() == 1)
	await _inspect_the_dummy("health")

	EditorInterface.stop_playing_scene()
	EditorInterface.play_main_scene()
	await until("the old game's entities have gone", func(): return not field(tabs()[0], "health"))
	await _inspect_the_dummy("mana")
	finish()


func _inspect_the_dummy(label: String) -> void:
	await seconds(1.0)
	var tab: Control = tabs()[0]
	await reveal(tab)
	await type_into(part(tab, "Search"), "ExampleDummy")
	await click_item(tab, "Dummy")
	await until(label + " is shown", field.bind(tab, label))
