## Does in the editor what a designer would, and prints what it finds. xtask's tests run it.
@tool
extends Node2D


func _ready() -> void:
	# A running app would have consumed the plate by then.
	await get_tree().create_timer(1.0).timeout
	var goblin := $Goblin
	print("defaults: %s %s %s" % [goblin.get("sight"), goblin.get("title"), goblin.get("health")])
	print("reverts to: ", ClassDB.class_get_property_default_value("Goblin", "sight"))
	var edits := {"sight": 250.0, "title": "Zog", "type": 7, "is_boss": 1, "mana": 5}
	for property in edits:
		goblin.set(property, edits[property])
	EditorInterface.save_scene_as(scene_file_path, false)

	var saved := ResourceLoader.load(scene_file_path, "", ResourceLoader.CACHE_MODE_IGNORE)
	var level: Node = saved.instantiate()
	var values := edits.keys().map(level.get_node("Goblin").get)
	values.append(level.get_node("Goblin/Plate").get("thickness"))
	print("reloaded: %s %s %s %s %s, with a plate of %s" % values)
	level.free()
	get_tree().quit()
